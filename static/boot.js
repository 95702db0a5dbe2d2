// Starts the worker and PyScript, and gives the page's Python the few things that only JavaScript can do.
import { asset, assetPath, isOneFile } from "./assets.js";
import { moveFocus, showData, updateField } from "./data_view.js";
import { onData, showChosen, useExample, useFile } from "./input.js";
import { lend, readFor } from "./lending.js";
import { showLicences } from "./licences.js";
import { saveOfflineCopy } from "./offline_copy.js";
import { save } from "./save.js";
import { unzipped } from "./unzip.js";

/** @param {string} id */
const element = (id) => /** @type {any} */ (document.getElementById(id));

/** @param {string} template @param {string} reason */
function complain(template, reason) {
  element("trouble").replaceChildren(element(template).content.cloneNode(true));
  element("trouble").querySelector(".reason").textContent = reason;
}

/** @param {Error | string} cause */
function failed(cause) {
  if (!element("trouble").querySelector(".error")) complain("failed", cause instanceof Error ? cause.message : cause);
  document.body.classList.remove("busy");
  document.body.dataset.state = "error";
}

/** @type {any[]} */
const unheard = [];
/** @type {(message: any) => unknown} */
let hear = (message) => unheard.push(message);

let pythonStarted = () => {};
/** Keeping the app for offline use would take the processor from Python's start, so it waits for this. */
const ready = new Promise((resolve) => (pythonStarted = () => resolve(undefined)));

// Only a worker made from a data: URL both starts from disk and inherits the page's security policy.
const STARTER = "data:text/javascript,onmessage=e=>new Function(e.data)()";

/** The worker takes longest to start, so its files go first. */
async function launch() {
  const started = new Worker(STARTER, { type: "module" });
  started.onmessage = ({ data }) => {
    if (data.kind === "ready") pythonStarted();
    if (data.kind === "file") save(data.name, data.content);
    else if (data.kind === "read") readFor(started, data);
    else hear(data);
  };
  started.onerror = (event) => hear({ kind: "died", reason: `${event.message ?? "the worker could not start"}.` });
  const code = asset("worker").then((zipped) => unzipped(zipped).text());
  const [text, python, library] = await Promise.all([code, asset("python"), asset("library")]);
  started.postMessage(text);
  started.postMessage({ python, library });
  return started;
}

/** @param {Worker} started */
async function supply(started) {
  started.postMessage({ packages: await asset("packages") });
  hear({ kind: "starting" });
  const [charts, style] = await Promise.all(["charts", "style"].map(asset));
  started.postMessage({ site: { [assetPath("charts")]: charts, [assetPath("style")]: style } });
  return started;
}

function restartWorker() {
  worker.then((old) => old.terminate());
  worker = launch().then(supply);
  worker.catch(failed);
}

/** The policy lists these scripts by their hashes. @param {string} name @param {string} type */
async function run(name, type) {
  const text = await unzipped(await asset(name)).text();
  document.head.append(Object.assign(document.createElement("script"), { type, text }));
}

function keepForOffline() {
  navigator.serviceWorker?.register("sw.js", { updateViaCache: "none" }).catch(() => {
    if (navigator.onLine && !navigator.serviceWorker.controller) complain("no-offline", "sw.js");
  });
}

const launched = launch();
let worker = launched.then(supply);
worker.catch(failed);
const micropython = launched.then(() => asset("micropython")).then((zipped) => unzipped(zipped, "application/wasm").blob());
const pyscript = launched.then(() => run("page", "module"));
// The page is idle while the worker's Python starts, so the charts are made ready meanwhile.
let pageStarted = () => {};
let drawing = new Promise((resolve) => (pageStarted = () => setTimeout(resolve)))
  .then(() => run("charts", ""))
  .then(() => rehearse());
drawing.catch(failed);

globalThis.host = {
  failed,
  restartWorker,
  onData,
  useExample,
  useFile,
  moveFocus,
  updateField,
  showChosen,
  micropython,
  /** @param {string} request @param {Record<string, File>} files */
  post: (request, files) => void worker.then((started) => started.postMessage({ request, files: lend(files) }), failed),
  /** @param {(message: any) => unknown} listener */
  onMessage(listener) {
    listening = true;
    pageStarted();
    queueMicrotask(() => unheard.splice(0).forEach((hear = (message) => listener(message))));
  },
  /** @param {HTMLElement} panel @param {{tab: string, panel: string}} view @param {() => boolean} isWanted @param {() => void} done */
  showResults(panel, view, isWanted, done) {
    const show = () => (view.tab === "data" ? showData : showResults)(panel, view.panel);
    drawing = drawing.then(() => (isWanted() ? show() : undefined)).then(done, failed);
  },
  /** @param {HTMLElement} root */
  drawCharts: (root) => void drawCharts(root),
  /** @param {number | undefined} earlier @param {() => void} act @param {number} delay */
  later: (earlier, act, delay) => (clearTimeout(earlier), setTimeout(act, delay)),
};

let listening = false;
const checkStarted = () => listening || failed("the page's Python did not start.");
Promise.all([pyscript, micropython]).then(() => setTimeout(checkStarted, 30_000), failed);

document.addEventListener("click", ({ target }) => {
  const opener = /** @type {HTMLElement} */ (target).closest("[data-open]");
  if (opener) element(opener.getAttribute("data-open") ?? "").showModal();
});

// On a narrow screen the results come between the data and the settings, for the keyboard as for the eye.
const isWide = matchMedia("(min-width: 1000px)");
const placeOptions = () => (isWide.matches ? element("data") : element("work")).after(element("options"));
isWide.addEventListener("change", placeOptions);
placeOptions();

element("show-licences").addEventListener("click", showLicences);

if (isOneFile()) element("one-file").remove();
else if (location.protocol !== "file:") {
  element("one-file").addEventListener("click", saveOfflineCopy);
  ready.then(keepForOffline);
}
