// `npm start`, `npm run build`, `npm test` and `npm run test:heavy`. Each first installs whatever it lacks.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { HEAVY_TOOLS, chromiumOnPath, onPath } from "./programs.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const [task, ...extra] = process.argv.slice(2);
const windows = process.platform === "win32";
/** @param {string} name */
const tool = (name) => join(".venv", windows ? "Scripts" : "bin", name);
const python = tool("python");
const PLAYWRIGHT = "node_modules/@playwright/test/cli.js";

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

/** Says whether the packages could be installed, which takes Debian and root. @param {string[]} packages */
function installWithApt(...packages) {
  if (process.getuid?.() !== 0 || !existsSync("/etc/debian_version")) return false;
  return succeeds("apt-get", "update", "-qq") && succeeds("apt-get", "install", "-y", "-qq", ...packages);
}

function installChromium() {
  if (!chromiumOnPath()) installWithApt("chromium");
  if (!chromiumOnPath()) run("node", PLAYWRIGHT, "install", "chromium");
}

/** @param {string} advice @returns {never} */
function giveUp(advice) {
  console.error(advice);
  process.exit(1);
}

function debianInitdb(folder = "/usr/lib/postgresql") {
  const versions = existsSync(folder) ? readdirSync(folder) : [];
  return versions.map((version) => join(folder, version, "bin", "initdb")).find((path) => existsSync(path));
}

function installHeavyTools() {
  const installed = {
    "webkit2gtk-driver": onPath("WebKitWebDriver"),
    xvfb: onPath("xvfb-run"),
    xauth: onPath("xauth"),
    "firefox-esr": onPath("firefox", "firefox-esr"),
    // Debian keeps the server's programs off the path.
    postgresql: onPath("initdb") ?? debianInitdb(),
    "default-jre-headless": onPath("java"),
  };
  const missing = Object.entries(installed).filter(([, path]) => !path).map(([name]) => name);
  if (missing.length && !installWithApt(...missing)) giveUp(`Install these Debian packages, or their like: ${missing.join(" ")}`);
  // Debian has no geckodriver, and its mysqld is MariaDB's, whose dialect is another.
  if (!onPath("geckodriver")) installWithConda(HEAVY_TOOLS, "geckodriver", "geckodriver");
  installWithConda(process.env.MYSQL_PREFIX ?? join(".cache", "mysql"), "mysqld", "mysql-server", "mysql-client");
}

/** @param {string} prefix @param {string} program @param {string[]} packages */
function installWithConda(prefix, program, ...packages) {
  if (existsSync(join(prefix, "bin", program))) return;
  const conda = onPath("micromamba", "mamba", "conda") ?? giveUp(`Install micromamba, so that ${program} can be installed for you.`);
  run(conda, "create", "--yes", "--quiet", "--prefix", resolve(prefix), "--override-channels", "-c", "conda-forge", ...packages);
}

const requirements = { test: "requirements-test.txt", "test:heavy": "requirements-heavy.txt" }[task] ?? "requirements.txt";
if (!existsSync(join(".venv", "pyvenv.cfg"))) createEnvironment();
whenChanged(join(".venv", `${requirements}.installed`), [requirements, "requirements.txt", "requirements-test.txt"], () =>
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
  // The tests start the command hundreds of times, and some machines tell Python not to keep its bytecode.
  run(python, "-m", "compileall", "-q", "calib_core");
  run(python, "-m", "pytest", "-q", "-n", "2");
  installChromium();
  run("node", PLAYWRIGHT, "test");
}
if (task === "test:heavy") {
  installHeavyTools();
  run("node", PLAYWRIGHT, "test", "--config", "tests/heavy", ...extra);
  if (readdirSync("tests/heavy").some((name) => name.endsWith(".py"))) run(python, "-m", "pytest", "-q", "tests/heavy");
}
