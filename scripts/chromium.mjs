import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Undefined if there is none, which tells Playwright to use its own. */
export const chromiumOnPath = () =>
  ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
