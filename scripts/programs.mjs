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
