const HOME = "/home/pyodide/";
let lastFolder = "";

/** @param {any} files Pyodide's file system @param {string} name @param {Uint8Array} content */
export function write(files, name, content) {
  const folder = HOME + name.slice(0, name.lastIndexOf("/") + 1);
  // Making a folder that exists throws inside Pyodide, which is slow. Archives list a folder's files together.
  if (folder !== lastFolder) files.mkdirTree((lastFolder = folder));
  files.writeFile(HOME + name, content, { canOwn: true });
}

/** An archive is a line of JSON with each file's name and size, then the files. @param {any} files @param {Uint8Array} bytes */
export function unpack(files, bytes) {
  let at = bytes.indexOf(10) + 1;
  for (const [name, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)))) {
    write(files, name, bytes.subarray(at, (at += size)));
  }
}
