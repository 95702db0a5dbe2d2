// Finds the programs that the tests run.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Where `npm run test:heavy` puts what it takes from conda-forge. */
export const HEAVY_TOOLS = join(".cache", "heavy-tools");

/** The first of these programs that is installed. @param {string[]} names */
export const onPath = (...names) =>
  names
    .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
    .find((path) => existsSync(path));

/** Undefined if there is none, which tells Playwright to use its own. */
export const chromiumOnPath = () => onPath("chromium", "chromium-browser", "google-chrome");

// Each new window would load the address bar's own web pages, which takes half a second of processor time from ours.
const OWN_PAGES = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI", "InitialWebUI"];
// Chromium reads one such list only, so ours repeats those of Playwright's that keep it quiet and predictable.
const OFF_IN_PLAYWRIGHT = [
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding", "HttpsUpgrades"],
  ...["AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"],
];

/** How the tests and the benchmarks launch it. */
export const chromiumOptions = () => ({
  executablePath: chromiumOnPath(),
  args: [`--disable-features=${[...OWN_PAGES, ...OFF_IN_PLAYWRIGHT].join()}`],
});
