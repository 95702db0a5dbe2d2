// Turns a paste, a drop or a chosen file into a File, so that large data never passes through the page's Python.

const LONGEST_SHOWN = 300_000;
const box = /** @type {HTMLTextAreaElement} */ (document.getElementById("paste"));
const invitation = box.placeholder;

/**
 * Data is `new` or an edit of what was there, and either may be `typed`, with more keystrokes to come.
 * A `json` file is a report or a map; one that is `unsorted` may be data too.
 * @typedef {"new" | "typed_new" | "edited" | "typed" | "json" | "unsorted" | "cleared"} How
 * @typedef {[file: File | null, how: How]} Delivery
 */
/** @type {Delivery[]} */
const early = [];
/** @type {(...delivery: Delivery) => unknown} */
let deliver = (...delivery) => early.push(delivery);
/** Whether the text in the box is the data in use, and whether it is an example, even an edited one. */
let [isInUse, isExample] = [false, false];
/** The example that was last put in the box. */
let example = "";
/** Whether the change that is under way replaces all the text. */
let replacesAll = false;
/** The words of the first line before that change. @type {string[]} */
let namesBefore = [];
const columnNames = () => box.value.slice(0, 5000).trim().split("\n", 1)[0].split(/[\s,;|]+/);

/** @param {typeof deliver} listener */
export function onData(listener) {
  deliver = listener;
  for (const delivery of early.splice(0)) listener(...delivery);
}

/** @param {boolean} inUse @param {string} [placeholder] */
function showBox(inUse, placeholder = invitation) {
  isInUse = inUse;
  box.classList.toggle("unused", !inUse && box.value !== "");
  box.placeholder = placeholder;
  document.body.classList.toggle("in-box", inUse);
}

/** @param {string} text @param {How} how */
function useText(text, how, name = "pasted text") {
  const hasText = /\S/.test(text);
  showBox(hasText && text === box.value);
  deliver(hasText ? new File([text], name) : null, how);
}

/** @param {File} file */
export function useFile(file) {
  if (box.value === example) box.value = "";
  showBox(false, `Using ${file.name}. Paste or drop other data here.`);
  deliver(file, "new");
}

/** @param {File} file */
function sortFile(file) {
  if (file.name.toLowerCase().endsWith(".json")) deliver(file, "unsorted");
  else useFile(file);
}

/** Text of the user's own is never overwritten. @param {{name: string, text: string}} chosen */
export function useExample({ name, text }) {
  if (box.value === example || !/\S/.test(box.value)) [box.value, example, isExample] = [text, text, true];
  for (const scrolled of [window, document.getElementById("side")]) scrolled?.scrollTo(0, 0);
  useText(text, "new", `${name} example (simulated)`);
}

function clear() {
  [box.value, isExample] = ["", false];
  showBox(false);
  for (const chooser of document.querySelectorAll("input")) if (chooser.type === "file") chooser.value = "";
  deliver(null, "cleared");
  box.focus();
}

/** @param {number} line */
function selectLine(line) {
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  box.scrollTo(0, (box.scrollHeight * (line - 0.5)) / lines.length - box.clientHeight / 2);
}

/** A chooser that held the real file would send no event when that file was edited and chosen again.
 * @param {HTMLInputElement} chooser @param {string} name */
export function showChosen(chooser, name) {
  const standIn = new DataTransfer();
  standIn.items.add(new File([], name));
  chooser.files = standIn.files;
}

/** Several lines are other data, and are not to be mixed with an example or with text that is no longer in use.
 * @param {string} added */
const startsAfresh = (added) => (isExample || !isInUse) && added.trim().includes("\n");

/** Laying out megabytes of text would freeze the page. @param {Event} event @param {string} added */
function divertIfHuge(event, added) {
  if (added.length <= LONGEST_SHOWN) return;
  event.preventDefault();
  const text = box.value.slice(0, box.selectionStart) + added + box.value.slice(box.selectionEnd);
  [box.value, isExample] = ["", false];
  useText(text, "new");
  const start = text.slice(0, 400).split("\n").slice(0, 3).join("\n");
  box.placeholder = `Using ${(text.length / 1e6).toFixed(1)} MB of pasted text, too long to show:\n${start}\n…`;
}

/** Selecting the old text, and not deleting it, lets Undo bring it back. @param {Event} event @param {string} added */
function beforeChange(event, added) {
  if (startsAfresh(added)) box.select();
  namesBefore = columnNames();
  replacesAll = !/\S/.test(box.value.slice(0, box.selectionStart) + box.value.slice(box.selectionEnd));
  divertIfHuge(event, added);
}

box.addEventListener("paste", (event) => beforeChange(event, event.clipboardData?.getData("text/plain") ?? ""));
box.addEventListener("beforeinput", (event) => beforeChange(event, event.data ?? ""));
box.addEventListener("input", (event) => {
  const { inputType } = /** @type {InputEvent} */ (event);
  // Some keyboards paste by typing a line at a time, with an event for each.
  const isTyped = Boolean(inputType) && !inputType.startsWith("insertFrom");
  // Undo, too, can bring in a different table.
  const isNew = replacesAll || !isInUse || !columnNames().some((name) => namesBefore.includes(name));
  if (replacesAll || !box.value) isExample = false;
  replacesAll = false;
  if (isNew) useText(box.value, isTyped ? "typed_new" : "new");
  else useText(box.value, isTyped ? "typed" : "edited");
});

for (const chooser of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("#file, #saved"))) {
  chooser.addEventListener("change", () => {
    const [file] = chooser.files ?? [];
    if (file && chooser.id === "saved") deliver(file, "json");
    else if (file) sortFile(file);
    // Otherwise choosing the same file again, after editing it, would do nothing.
    chooser.value = "";
  });
}

document.addEventListener("click", ({ target }) => {
  const button = /** @type {Element} */ (target).closest("button");
  if (button?.id === "clear") clear();
  if (button?.dataset.line) selectLine(Number(button.dataset.line));
});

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
  sortFile(event.dataTransfer.files[0]);
});

if (box.value) useText(box.value, "new");
