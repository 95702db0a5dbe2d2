// WebKit cannot read a File in a worker made from a data: URL. So files stay on the page, and the worker asks for their bytes.
import { asset } from "./assets.js";

/** @typedef {{role: string, name: string, size: number, ticket: number}} Loan */
/** @type {Map<number, File>} */
const lent = new Map();
let tickets = 0;

/** @param {Record<string, File>} files @returns {Loan[]} */
export function lend(files) {
  return Object.entries(files).map(([role, file]) => {
    lent.set(++tickets, file);
    return { role, name: file.name, size: file.size, ticket: tickets };
  });
}

/** The bytes are moved, not copied. They are null if unwanted, or if the file has changed on disk.
 * A reader's bytes are copied, since a restarted worker needs them again.
 * @param {Worker} worker @param {{ticket: number, wanted: boolean, reader?: string}} request */
export async function readFor(worker, { ticket, wanted, reader }) {
  if (reader) return worker.postMessage({ bytes: await asset(reader).catch(() => null) });
  const file = lent.get(ticket);
  lent.delete(ticket);
  const bytes = wanted && file ? await file.arrayBuffer().catch(() => null) : null;
  worker.postMessage({ bytes }, bytes ? [bytes] : []);
}
