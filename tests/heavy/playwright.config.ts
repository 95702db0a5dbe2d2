import { defineConfig } from "@playwright/test";
import { delimiter, resolve } from "node:path";
import { HEAVY_TOOLS } from "../../scripts/programs.mjs";

process.env.PATH += delimiter + resolve(HEAVY_TOOLS, "bin");

export default defineConfig({
  globalSetup: "../browser/build.ts",
  outputDir: "../../test-results/heavy",
  workers: 1,
  timeout: 600_000,
  expect: { timeout: 30_000 },
  reporter: "list",
});
