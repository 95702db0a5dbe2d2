// Assets are gzipped and named by their hash. The hosted page fetches them; the one-file edition holds them.

/** @type {Record<string, {path: string, integrity: string}>} */
const manifest = ASSETS;
/** @type {Record<string, Promise<ArrayBuffer>>} */
const loading = {};

export const isOneFile = () => document.getElementById(manifest.python.path) !== null;

/** @param {string} name */
async function load(name) {
  const { path, integrity } = manifest[name];
  const inlined = document.getElementById(path);
  if (inlined) return (await fetch(`data:;base64,${inlined.textContent}`)).arrayBuffer();
  if (location.protocol === "file:") {
    throw new Error(
      `index.html was opened from disk, where the browser will not let it load ${path}. ` +
        "Open calibration-calculator.html, which is beside it and needs no server, or run: calib serve.",
    );
  }
  try {
    return await (await fetch(path, { integrity })).arrayBuffer();
  } catch {
    delete loading[name];
    throw new Error(`${path} is missing, unreachable, or not the file that was built. Reload, or deploy the site again.`);
  }
}

/** @param {string} name */
export const asset = (name) => (loading[name] ??= load(name));

/** @param {string} name */
export const assetPath = (name) => manifest[name].path;
