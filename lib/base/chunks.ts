/** `buffer` of node:stream/consumers does the same, but in Node 20 it holds more copies of the bytes at once. */
export async function concatenated(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}
