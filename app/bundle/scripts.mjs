// Bundles one entry of static/ to standard output. Standard input holds its constants, as JSON.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const entry = process.argv[2];
const constants = Object.entries(JSON.parse(readFileSync(0, "utf8")));
const isPyScript = entry.endsWith("pyscript.js");
// Without dynamic import, esbuild calls `require`, which hands PyScript its interpreter with no request.
// PyScript also opens a database that it never uses here; hiding IndexedDB keeps the browser's storage empty.
const BEFORE_PYSCRIPT = "const require = () => globalThis.bundledInterpreter, indexedDB = { open: () => ({}) };";

/** PyScript's plugins, and the runtimes' branches for Node, are never reached. @type {import("esbuild").Plugin} */
const leaveOutUnreached = {
  name: "leave-out-unreached",
  setup: (bundler) => bundler.onResolve({ filter: /./ }, ({ kind, path }) =>
    kind === "dynamic-import" || /^(node:|ws$)/.test(path) ? { path, external: true } : undefined),
};

const { outputFiles } = await build({
  entryPoints: [entry],
  bundle: true,
  minify: true,
  write: false,
  format: isPyScript ? "esm" : "iife",
  legalComments: "none",
  logLevel: "error",
  plugins: [leaveOutUnreached],
  define: Object.fromEntries([...constants, ["import.meta.url", "bundled://app/"]].map(([k, v]) => [k, JSON.stringify(v)])),
  supported: { "dynamic-import": !isPyScript },
  banner: { js: isPyScript ? BEFORE_PYSCRIPT : "" },
});
process.stdout.write(outputFiles[0].contents);
