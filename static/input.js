// Turns a paste, a drop or a chosen file into a File, so that large data never passes through the page's Python.

const LONGEST_SHOWN = 300_000;
const box = /** @type {HTMLTextAreaElement} */ (document.getElementById("paste"));
const invitation = box.placeholder;

/** @typedef {[file: File | null, isNew: boolean, isTyped: boolean]} Delivery */
/** @type {Delivery[]} */
const early = [];
/** @type {(...delivery: Delivery) => unknown} */
let deliver = (...delivery) => early.push(delivery);
/** @type {string | null} */
let header = null;
let example = "";

/** @param {typeof deliver} listener */
export function onData(listener) {
  deliver = listener;
  for (const delivery of early.splice(0)) listener(...delivery);
}

/** An edit under the same header keeps the choice of columns. @param {string} text @param {boolean} isNew */
function useText(text, isNew, { name = "pasted text", isTyped = false } = {}) {
  const first = text.slice(0, 5000).split("\n", 1)[0];
  box.classList.remove("unused");
  box.placeholder = invitation;
  deliver(/\S/.test(text) ? new File([text], name) : null, isNew || first !== header, isTyped);
  header = first;
}

/** @param {File} file */
function useFile(file) {
  if (!file.name.toLowerCase().endsWith(".json")) {
    if (box.value === example) box.value = "";
    box.classList.toggle("unused", box.value !== "");
    box.placeholder = `Using ${file.name}. Paste or drop other data here.`;
    header = null;
  }
  deliver(file, true, false);
}

/** @param {{name: string, text: string}} chosen */
export function useExample({ name, text }) {
  if (box.value === example || !/\S/.test(box.value)) box.value = example = text;
  for (const scrolled of [window, document.getElementById("side")]) scrolled?.scrollTo(0, 0);
  useText(text, true, { name: `${name} example (simulated)` });
  box.classList.toggle("unused", box.value !== text);
}

/** A chooser that held the real file would send no event when that file was edited and chosen again.
 * @param {HTMLInputElement} chooser @param {string} name */
export function showChosen(chooser, name) {
  const standIn = new DataTransfer();
  standIn.items.add(new File([], name));
  chooser.files = standIn.files;
}

/** Laying out megabytes of text would freeze the page. @param {Event} event @param {string} added */
function divertIfHuge(event, added) {
  if (added.length <= LONGEST_SHOWN) return;
  event.preventDefault();
  const text = box.value.slice(0, box.selectionStart) + added + box.value.slice(box.selectionEnd);
  box.value = "";
  useText(text, true);
  header = null;
  const start = text.slice(0, 400).split("\n").slice(0, 3).join("\n");
  box.placeholder = `Using ${(text.length / 1e6).toFixed(1)} MB of pasted text, too long to show:\n${start}\n…`;
}

box.addEventListener("paste", (event) => divertIfHuge(event, event.clipboardData?.getData("text/plain") ?? ""));
box.addEventListener("beforeinput", (event) => divertIfHuge(event, event.data ?? ""));
box.addEventListener("input", (event) => {
  const { inputType, data } = /** @type {InputEvent} */ (event);
  // Some keyboards paste by typing a line at a time, with an event for each.
  const isTyped = Boolean(inputType) && !inputType.startsWith("insertFrom");
  useText(box.value, !isTyped || (data?.length ?? 0) > 3, { isTyped });
});

for (const chooser of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("#file, #saved"))) {
  chooser.addEventListener("change", () => {
    if (chooser.files?.length) useFile(chooser.files[0]);
    // Otherwise choosing the same file again, after editing it, would do nothing.
    chooser.value = "";
  });
}

/** @param {DragEvent} event */
const dropsData = (event) =>
  event.dataTransfer?.types.includes("Files") && !(/** @type {Element} */ (event.target).closest("dialog, #settings"));

document.addEventListener("dragover", (event) => {
  if (!dropsData(event)) return;
  event.preventDefault();
  box.classList.add("dropping");
});
document.addEventListener("dragleave", () => box.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  box.classList.remove("dropping");
  if (!dropsData(event) || !event.dataTransfer?.files.length) return;
  event.preventDefault();
  useFile(event.dataTransfer.files[0]);
});

if (box.value) useText(box.value, true);
