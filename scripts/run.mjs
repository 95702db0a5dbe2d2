// `npm start`, `npm run build` and `npm test`. Each first installs whatever it lacks.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromiumOnPath } from "./chromium.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const [task, ...extra] = process.argv.slice(2);
const windows = process.platform === "win32";
/** @param {string} name */
const tool = (name) => join(".venv", windows ? "Scripts" : "bin", name);
const python = tool("python");

/** @param {string} command @param {string[]} args */
const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "inherit", shell: windows && command === "npm" }).status === 0;

/** @param {string} command @param {string[]} args */
function run(command, ...args) {
  console.log(`> ${command} ${args.join(" ")}`);
  if (!succeeds(command, ...args)) process.exit(1);
}

/** @param {string} stamp @param {string[]} inputs @param {() => void} install */
function whenChanged(stamp, inputs, install) {
  const digest = createHash("sha256").update(inputs.map((path) => readFileSync(path)).join()).digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  install();
  writeFileSync(stamp, digest);
}

function createEnvironment() {
  const recent = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
  const found = ["python3", "python", "py"].find((name) => spawnSync(name, recent).status === 0);
  if (!found) throw new Error("Python 3.11 or later is needed, and was not found.");
  run(found, "-m", "venv", ".venv");
}

function installChromium() {
  if (chromiumOnPath()) return;
  const canUseApt = process.getuid?.() === 0 && existsSync("/etc/debian_version");
  if (canUseApt && succeeds("apt-get", "update", "-qq")) succeeds("apt-get", "install", "-y", "-qq", "chromium");
  if (!chromiumOnPath()) run("node", "node_modules/@playwright/test/cli.js", "install", "chromium");
}

const requirements = task === "test" ? "requirements-test.txt" : "requirements.txt";
if (!existsSync(join(".venv", "pyvenv.cfg"))) createEnvironment();
whenChanged(join(".venv", `${requirements}.installed`), [requirements, "requirements.txt"], () =>
  run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", requirements),
);
whenChanged(join("node_modules", ".installed"), ["package-lock.json"], () =>
  run("npm", "ci", "--include=dev", "--no-audit", "--no-fund"),
);
run(python, "-m", "app.bundle.site");

if (task === "start") run(python, "-m", "calib_core.cli", "serve", ...extra);
if (task === "test") {
  run(tool("ruff"), "check");
  run(tool("ruff"), "format", "--check");
  run(tool("mypy"));
  run(tool("lint-imports"));
  run("node", "node_modules/typescript/bin/tsc", "--noEmit");
  run(python, "-m", "pytest", "-q", "-n", "2");
  installChromium();
  run("node", "node_modules/@playwright/test/cli.js", "test");
}
