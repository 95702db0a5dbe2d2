// Turns a paste, a drop or a chosen file into a File, so that large data never passes through the page's Python.

const LONGEST_SHOWN = 300_000;
const TYPING_PAUSE_MS = 500;
const box = /** @type {HTMLTextAreaElement} */ (document.getElementById("paste"));
const invitation = box.placeholder;

/** @type {[File | null, boolean][]} */
const early = [];
/** @type {(file: File | null, isNew: boolean) => unknown} */
let deliver = (file) => early.push([file, true]);
/** @type {string | null} */
let header = null;
let example = "";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;

/** @param {typeof deliver} listener */
export function onData(listener) {
  deliver = listener;
  for (const [file, isNew] of early.splice(0)) listener(file, isNew);
}

/** An edit under the same header keeps the choice of columns. @param {string} text @param {boolean} isNew */
function useText(text, isNew, name = "pasted text") {
  clearTimeout(typing);
  const first = text.slice(0, 5000).split("\n", 1)[0];
  box.classList.remove("unused");
  box.placeholder = invitation;
  deliver(/\S/.test(text) ? new File([text], name) : null, isNew || first !== header);
  header = first;
}

/** @param {File} file */
function useFile(file) {
  clearTimeout(typing);
  if (!file.name.toLowerCase().endsWith(".json")) {
    if (box.value === example) box.value = "";
    box.classList.toggle("unused", box.value !== "");
    box.placeholder = `Using ${file.name}. Paste or drop other data here.`;
    header = null;
  }
  deliver(file, true);
}

/** @param {{name: string, text: string}} chosen */
export function useExample({ name, text }) {
  if (box.value === example || !/\S/.test(box.value)) box.value = example = text;
  for (const scrolled of [window, document.getElementById("side")]) scrolled?.scrollTo(0, 0);
  setTimeout(() => {
    useText(text, true, `${name} example (simulated)`);
    box.classList.toggle("unused", box.value !== text);
  });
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
  clearTimeout(typing);
  if (!inputType || inputType.startsWith("insertFrom") || (data?.length ?? 0) > 3) useText(box.value, true);
  else typing = setTimeout(() => useText(box.value, false), TYPING_PAUSE_MS);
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
