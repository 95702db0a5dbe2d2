import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./scripts/programs.mjs";

export default defineConfig({
  testDir: "tests/browser",
  globalSetup: "./tests/browser/build.ts",
  fullyParallel: true,
  workers: 2,
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: { actionTimeout: 60_000, viewport: { width: 1366, height: 768 }, launchOptions: chromiumOptions() },
});
