import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TrailError } from '../../lib/base/errors.ts';
import { toValue } from '../../lib/base/values/json.ts';
import { parseNumber } from '../../lib/base/values/number.ts';
import { Converter } from '../../lib/pipeline/formats/typed/converter.ts';
import { printTimestamp } from '../../lib/pipeline/formats/typed/moments.ts';
import { position } from '../../lib/state/stored/position.ts';
import { entriesOf, segmentOf } from '../kit/segments.ts';
import { AVRO_CODECS, avroFile, avroRecord, BYTES, INT64, list, parquetFile, struct, TEXT } from '../kit/typed.ts';

const EXPORT = { trails: [{ table: 's.t' }] };
const RUNS = { seed: 13, numRuns: 40 };

const text = fc.string({ unit: 'grapheme', maxLength: 5 });
const long = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
const rows = fc.array(
  fc.record({
    id: long,
    note: fc.option(fc.oneof(text, fc.constant('again'))),
    photo: fc.option(fc.uint8Array({ maxLength: 5 }).map((bytes) => Buffer.from(bytes))),
    lines: fc.option(
      fc.array(fc.option(fc.record({ tags: fc.array(fc.option(text), { maxLength: 3 }) })), { maxLength: 4 }),
    ),
  }),
  { minLength: 1, maxLength: 20, size: 'max' },
);

function storedOf(value) {
  if (typeof value === 'bigint') return parseNumber(String(value));
  if (value === null || typeof value === 'string') return value;
  if (Buffer.isBuffer(value)) return { B: value.toString('base64') };
  if (Array.isArray(value)) return { L: value.map(storedOf) };
  return { M: Object.fromEntries(Object.entries(value).map(([name, member]) => [name, storedOf(member)])) };
}

const orNull = (type) => ['null', type];
const arrayOf = (items) => ({ type: 'array', items: orNull(items) });
const lines = orNull(arrayOf(avroRecord('Line', { tags: arrayOf('string') })));
const SCHEMA = avroRecord('Row', { id: 'long', note: orNull('string'), photo: orNull('bytes'), lines });

const WRITERS = {
  Parquet: fc
    .record({
      codec: fc.constantFrom('UNCOMPRESSED', 'SNAPPY', 'GZIP', 'ZSTD'),
      rowGroupSize: fc.integer({ min: 3, max: 20 }),
      pageSize: fc.constantFrom(8, 40, 1000),
      ids: fc.constantFrom('PLAIN', 'DELTA_BINARY_PACKED', 'BYTE_STREAM_SPLIT'),
      notes: fc.constantFrom('PLAIN', 'RLE_DICTIONARY', 'DELTA_BYTE_ARRAY', 'DELTA_LENGTH_BYTE_ARRAY'),
    })
    .map(({ ids, notes, ...options }) => (all) => {
      const [id, note] = [
        { ...INT64, encoding: ids },
        { ...TEXT, encoding: notes },
      ];
      return parquetFile({ id, note, photo: BYTES, lines: list(struct({ tags: list(TEXT) })) }, all, options);
    }),
  Avro: fc
    .record({ codec: fc.constantFrom(...Object.keys(AVRO_CODECS)), blockRecords: fc.integer({ min: 1, max: 20 }) })
    .map((options) => (all) => avroFile(SCHEMA, all, options)),
};

const read = async (file, ...from) => entriesOf(await segmentOf('x', file, EXPORT), ...from);
const rowsIn = (entries) => entries.map(({ events }) => events[0].change.after);
const stored = ({ end }) => position.parse(JSON.parse(JSON.stringify(end)));

describe.each(Object.entries(WRITERS))('%s', (name, writers) => {
  test('gives back its rows, from the start or from any stored position', async () => {
    const property = fc.asyncProperty(rows, writers, fc.nat(), async (all, write, at) => {
      const [file, cut] = [write(all), at % all.length];
      const entries = await read(file);

      expect(rowsIn(entries)).toEqual(all.map((row) => storedOf(row).M));
      expect(await read(file, stored(entries[cut]))).toEqual(entries.slice(cut + 1));
    });
    await fc.assert(property, RUNS);
  });

  test('goes on in a replacement only if that starts with the same rows', async () => {
    const property = fc.asyncProperty(rows, rows, writers, writers, async (first, more, write, rewrite) => {
      const end = stored((await read(write(first))).at(-1));
      const altered = first.with(0, { ...first[0], id: first[0].id ^ 1n });

      expect(rowsIn(await read(rewrite([...first, ...more]), end, 'old'))).toEqual(more.map((row) => storedOf(row).M));
      await expect(read(rewrite([...altered, ...more]), end, 'old')).rejects.toThrow(/changed after it was read/);
    });
    await fc.assert(property, { ...RUNS, numRuns: 15 });
  });

  test('abends when it is cut off', async () => {
    const property = fc.asyncProperty(rows, writers, fc.nat(), async (all, write, at) => {
      const file = write(all);
      const cut = file.subarray(0, 4 + (at % (file.length - 4)));
      // An Avro file that ends with a block is a whole file.
      fc.pre(!cut.toString('latin1').endsWith('0123456789abcdef'));

      await expect(read(cut)).rejects.toMatchObject({
        kind: 'unreadableSegment',
        message: expect.stringContaining(`${name} data is cut off`),
      });
    });
    await fc.assert(property, RUNS);
  });

  test('abends, or gives as many rows, when it is damaged', async () => {
    const blots = fc.array(fc.tuple(fc.nat(), fc.uint8Array({ minLength: 1, maxLength: 5 })), {
      minLength: 12,
      maxLength: 12,
    });
    const property = fc.asyncProperty(rows, writers, blots, async (all, write, damage) => {
      const whole = write(all);
      for (const [at, bytes] of damage) {
        const file = Buffer.from(whole);
        Buffer.from(bytes).copy(file, 5 + (at % (file.length - 5)));
        const outcome = await read(file).catch((error) => error);

        if (outcome instanceof TrailError) expect(outcome.kind).toBe('unreadableSegment');
        else expect(outcome).toHaveLength(all.length);
      }
    });
    await fc.assert(property, RUNS);
  });
});

describe('on both sides of what a double holds', () => {
  const nearBounds = fc.oneof(
    long,
    fc.bigInt({ min: -(10n ** 15n) - 9n, max: 10n ** 15n + 9n }),
    fc.bigInt({ min: -(2n ** 53n) - 9n, max: 2n ** 53n + 9n }),
  );
  const MANY = { ...RUNS, numRuns: 2000 };

  test('a decimal is the number that its text spells', () => {
    const property = fc.property(nearBounds, fc.integer({ min: -3, max: 30 }), (whole, scale) => {
      const converter = new Converter({ kind: 'decimal', scale });
      const bytes = Buffer.from(BigInt.asUintN(128, whole).toString(16).padStart(32, '0'), 'hex');
      for (const raw of [whole, bytes])
        expect(toValue(converter.convert(raw))).toEqual(parseNumber(`${whole}e${-scale}`));
    });
    fc.assert(property, MANY);
  });

  test('a timestamp is the one that Date gives, with the digits that Date lacks', () => {
    const timeMs = fc.integer({ min: -2e13, max: 2e13 });
    const property = fc.property(timeMs, fc.integer({ min: 100, max: 999 }), (ms, micros) => {
      const printed = printTimestamp(BigInt(ms) * 1000n + BigInt(micros), 6);
      expect(printed).toBe(new Date(ms).toISOString().replace('Z', `${micros}Z`));
    });
    fc.assert(property, MANY);
  });
});
