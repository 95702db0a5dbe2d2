/** @param {Blob} blob @param {string} [type] */
export const unzipped = (blob, type = "text/plain") =>
  new Response(blob.stream().pipeThrough(new DecompressionStream("gzip")), { headers: { "Content-Type": type } });
