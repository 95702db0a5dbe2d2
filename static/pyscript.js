// PyScript would fetch MicroPython by URL. It is bundled here instead, and the build sends PyScript's import to it.
import { loadMicroPython } from "@micropython/micropython-webassembly-pyscript/micropython.mjs";
import "@pyscript/core/js";

globalThis.bundledInterpreter = {
  // PyScript asks this of its error plugin even when that is switched off.
  notOnDOM() {},
  /** @param {object} options */
  async loadMicroPython(options) {
    const interpreter = await loadMicroPython({ ...options, url: URL.createObjectURL(await host.micropython) });
    interpreter.FS.mkdir("/page");
    for (const [name, source] of Object.entries(PAGE_SOURCES)) interpreter.FS.writeFile(`/page/${name}`, source);
    return interpreter;
  },
};
