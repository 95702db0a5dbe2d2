// Updates the Data view and the settings in place, so that an open list, a caret or a scrolled table is not disturbed.

/** @param {string} html */
const parsed = (html) => Object.assign(document.createElement("div"), { innerHTML: html });

/** @param {Node} old @param {Node} fresh */
const isSameKind = (old, fresh) => old.nodeName === fresh.nodeName && /** @type {Element} */ (old).id === /** @type {Element} */ (fresh).id;

/** @param {Element} old @param {Element} fresh */
function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, k) => {
    const present = old.childNodes[k];
    if (!present) old.append(node);
    else if (!isSameKind(present, node)) present.replaceWith(node);
    else if (present instanceof Element) patch(present, /** @type {Element} */ (node));
    else if (present.nodeValue !== node.nodeValue) present.nodeValue = node.nodeValue;
  });
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
}

/** Text that is being typed is left as it is. @param {Element} old @param {Element} fresh */
function patch(old, fresh) {
  const { value, checked } = /** @type {HTMLInputElement} */ (fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value: text } of fresh.attributes) if (old.getAttribute(name) !== text) old.setAttribute(name, text);
  patchChildren(old, fresh);
  if (old instanceof HTMLSelectElement && old.value !== value) old.value = value;
  if (!(old instanceof HTMLInputElement)) return;
  if (old.type === "checkbox") old.checked = checked;
  else if (old.type !== "text" || old !== document.activeElement) old.value = value;
}

/** @param {HTMLElement} holder @param {string} html */
export function updateField(holder, html) {
  const focused = holder.contains(document.activeElement) ? document.activeElement?.id : null;
  patchChildren(holder, parsed(html));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

const target = () => /** @type {HTMLElement | null} */ (document.querySelector("td[data-target]") ?? document.querySelector("th[data-target]"));

/** Which columns are shown, and which is pointed at. */
const columnsShown = () => `${document.querySelector("#sheet select")?.id} ${document.querySelector("th[data-target]")?.textContent}`;

/** @param {HTMLElement} panel @param {string} html */
export async function showData(panel, html) {
  const before = columnsShown();
  if (panel.querySelector("#data-view")) updateField(panel, html);
  else await showResults(panel, html);
  const [sheet, cell] = [document.getElementById("sheet"), target()];
  if (sheet && columnsShown() !== before) sheet.scrollLeft = cell ? cell.offsetLeft + cell.offsetWidth / 2 - sheet.clientWidth / 2 : 0;
}

/** To the cell or column that was jumped to, or onward from a button that has gone. @param {string} where */
export function moveFocus(where) {
  /** @param {string} selector */
  const first = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector));
  const tab = first("[role=tab][aria-selected=true]");
  if (where === "onward" && document.activeElement === document.body) (first("#problem button") ?? tab)?.focus();
  if (where !== "target") return;
  const cell = /** @type {HTMLTableCellElement | null} */ (first("td[data-target]") ?? first("[aria-current] > th") ?? target());
  const isHeading = cell?.scope === "col";
  const next = isHeading ? first(`#sheet .roles > :nth-child(${cell.cellIndex + 1}) select`) : (cell ?? tab);
  if (next === cell) next?.setAttribute("tabindex", "-1");
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
