import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";

export const SITE = resolve(".cache/site");
export const PYTHON = resolve(process.platform === "win32" ? ".venv/Scripts/python" : ".venv/bin/python");

export const calib = (...args: string[]) =>
  execFileSync(PYTHON, ["-m", "calib_core.cli", ...args], { encoding: "utf8", maxBuffer: 1e8, stdio: "pipe" });

export default function build() {
  rmSync(SITE, { recursive: true, force: true });
  calib("build", SITE);
}
