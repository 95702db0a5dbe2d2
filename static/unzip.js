/** Not by way of a Blob, whose bytes would make a slow round trip to the browser's main process.
 * @param {ArrayBuffer} zipped @param {string} [type] */
export function unzipped(zipped, type = "text/plain") {
  const { readable, writable } = new DecompressionStream("gzip");
  const writer = writable.getWriter();
  writer.write(zipped);
  writer.close();
  return new Response(readable, { headers: { "Content-Type": type } });
}
