import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { TrailError } from '../../base/errors.ts';
import { SEGMENT } from '../../base/limits.ts';

type Chunks = AsyncIterable<Buffer>;

const MAGIC_BYTES = 16;
const INFLATED_CHUNK_BYTES = 256 * 1024;

/** Formats that are not read, by their first bytes as Latin-1. */
const REFUSED: readonly (readonly [start: string, name: string])[] = [
  ['PAR1\x15', 'Parquet'],
  ['Obj\x01', 'Avro'],
  ['ORC\n', 'ORC'],
  ['PK\x03\x04', 'a zip archive or a workbook'],
  ['\x28\xb5\x2f\xfd', 'compressed with Zstandard'],
  ['BZh91AY', 'compressed with bzip2'],
  ['\xfd7zXZ', 'compressed with xz'],
  ['\xff\x06\x00\x00sNaPpY', 'compressed with Snappy'],
  ['\x82SNAPPY', 'compressed with Snappy'],
  ['\xfebin', 'a MySQL binary log'],
  ['F\x00', 'a GoldenGate binary trail'],
  ['\xff\xfe\x00\x00', 'UTF-32'],
  ['\x00\x00\xfe\xff', 'UTF-32'],
];

/** A segment's bytes as UTF-8, whatever its compression and encoding. `seekable` if they are the bytes stored. */
export async function openText(stored: Chunks, encoding?: string): Promise<{ chunks: Chunks; seekable: boolean }> {
  const outer = await peek(stored);
  const isGzip = outer.start.startsWith('\x1f\x8b');
  const { start, chunks } = isGzip ? await peek(inflate(outer.chunks)) : outer;
  const label = encodingOf(start, encoding);
  const refusal = label?.startsWith('utf-16') && !start.startsWith('\xff\xfe\x00\x00') ? undefined : refusalOf(start);
  if (refusal) {
    await chunks.return(undefined);
    throw new TrailError('unreadableSegment', `it is ${refusal}, which is not read`, {
      remedy: 'Have the capture tool write JSON or CSV, plain or gzip; docs/sources.md gives the settings.',
    });
  }
  if (label) return { chunks: bounded(transcode(chunks, label)), seekable: false };
  return isGzip ? { chunks: bounded(chunks), seekable: false } : { chunks, seekable: true };
}

function encodingOf(start: string, stated: string | undefined): string | undefined {
  if (start.startsWith('\xff\xfe')) return 'utf-16le';
  if (start.startsWith('\xfe\xff')) return 'utf-16be';
  const label = stated && new TextDecoder(stated).encoding;
  return label === 'utf-8' || start.startsWith('\xef\xbb\xbf') ? undefined : label;
}

function refusalOf(start: string): string | undefined {
  if (start.length >= 8 && /^(?:[^\0]\0)+$|^(?:\0[^\0])+$/.test(start.slice(0, 8))) {
    return 'UTF-16 with no byte order mark';
  }
  const known = REFUSED.find(([magic]) => start.startsWith(magic))?.[1];
  if (known) return known;
  if (start.startsWith('PAR1\0')) return 'Parquet';
  return start.includes('\0') ? 'a binary file, such as a binary trail' : undefined;
}

async function peek(source: Chunks): Promise<{ start: string; chunks: AsyncGenerator<Buffer> }> {
  const iterator = source[Symbol.asyncIterator]();
  let first: Buffer = Buffer.alloc(0);
  let done = false;
  while (!done && first.length < MAGIC_BYTES) {
    const next = await iterator.next();
    if (next.done) done = true;
    else first = first.length === 0 ? next.value : Buffer.concat([first, next.value]);
  }
  async function* resume(): AsyncGenerator<Buffer> {
    try {
      // A generator runs its `finally` only once it has started, so `peek` takes this empty chunk.
      yield Buffer.alloc(0);
      yield first;
      if (!done) yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  const chunks = resume();
  await chunks.next();
  return { start: first.toString('latin1', 0, MAGIC_BYTES), chunks };
}

async function* inflate(chunks: Chunks): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: INFLATED_CHUNK_BYTES });
  try {
    // An error of either stream comes out of the iteration.
    yield* pipeline(Readable.from(chunks, { objectMode: false }), gunzip, () => {});
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code ?? '';
    if (!code.startsWith('Z_')) throw error;
    throw new TrailError('unreadableSegment', `its gzip data is ${code === 'Z_BUF_ERROR' ? 'cut off' : 'damaged'}`);
  }
}

async function* transcode(chunks: Chunks, label: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(label, { fatal: true });
  const decode = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new TrailError('unreadableSegment', `it is not valid ${label} text`);
    }
  };
  for await (const chunk of chunks) yield decode(chunk);
  yield decode();
}

async function* bounded(chunks: Chunks): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > SEGMENT.inflatedBytes) {
      throw new TrailError('unreadableSegment', 'it unpacks to more than the limit of 2 GiB', {
        remedy: 'Replace it with the same records as plain UTF-8, which has no limit, and write smaller segments.',
      });
    }
    yield chunk;
  }
}

export async function* skipBytes(chunks: Chunks, count: number): AsyncGenerator<Buffer> {
  let left = count;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}
