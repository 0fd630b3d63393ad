// Seeded properties of every reader: on any chunking, from any place, and on damaged input.
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TrailError } from '../../lib/base/errors.ts';
import { jsonLines } from '../kit/records.ts';
import { changesOf, entriesOf, segmentOf } from '../kit/segments.ts';

const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const lines = (make) => (rows) => jsonLines(rows.map(make));
const csv = (start) => (rows) => rows.map(({ id, v }) => `${start}${id},${quoted(v)}\r\n`).join('');

/** For each format: a key, and how its tool would write inserts of these rows. */
const WRITERS = {
  native: ['a.jsonl', lines((after) => ({ op: 'insert', table: 's.t', after }))],
  'native, pretty-printed in an array': [
    'a.json',
    (rows) =>
      JSON.stringify(
        rows.map((after) => ({ op: 'insert', table: 's.t', after })),
        null,
        2,
      ),
  ],
  'wal2json 2': [
    'a.json',
    lines((row) => ({
      action: 'I',
      schema: 's',
      table: 't',
      columns: Object.entries(row).map(([name, value]) => ({ name, value })),
    })),
  ],
  'wal2json 1': [
    'a.json',
    lines((row) => ({
      change: [{ kind: 'insert', schema: 's', table: 't', columnnames: ['id', 'v'], columnvalues: [row.id, row.v] }],
    })),
  ],
  'goldengate, joined': [
    'a.txt',
    (rows) => rows.map((after) => JSON.stringify({ table: 's.t', op_type: 'I', after })).join(''),
  ],
  debezium: [
    'a.json',
    lines((after) => ({ schema: null, payload: { op: 'c', after, source: { schema: 's', table: 't' } } })),
  ],
  maxwell: ['a.json', lines((data) => ({ database: 's', table: 't', type: 'insert', data }))],
  canal: ['a.json', lines((row) => ({ database: 's', table: 't', type: 'INSERT', isDdl: false, data: [row] }))],
  'dms load': ['s/t/LOAD00000001.csv', (rows) => `id,v\n${csv('')(rows)}`],
  'dms changes': ['s/t/20240101-000000000.csv', csv('I,')],
  'dms transactions': ['CDC_TXN-20240101000000000.csv', csv('I,t,s,')],
};

const CONFIG = { tables: [{ source: 's.t', target: 't', key: ['id'], header: ['id', 'v'] }] };
const text = fc.string({ unit: fc.constantFrom(...'a,;"\\{}[]:\n\r\t é😀\uFFFD') });
const rows = fc.array(fc.record({ id: fc.nat().map(String), v: text }, { noNullPrototype: true }), {
  minLength: 1,
  maxLength: 12,
});
const chunkBytes = fc.integer({ min: 1, max: 300 });
const packings = {
  plain: (body) => Buffer.from(body),
  gzip: (body) => gzipSync(body),
  marked: (body) => Buffer.from(`\uFEFF${body}`),
  'utf-16le': (body) => Buffer.from(`\uFEFF${body}`, 'utf16le'),
  'utf-16be, gzip': (body) => gzipSync(Buffer.from(`\uFEFF${body}`, 'utf16le').swap16()),
};
const packing = fc.constantFrom(...Object.values(packings));
const check = (property) => fc.assert(property, { seed: 1, numRuns: 60 });

describe.each(Object.entries(WRITERS))('%s', (_, [key, write]) => {
  test('gives the rows that were written, however they are packed and chunked', () =>
    check(
      fc.asyncProperty(rows, packing, chunkBytes, async (written, pack, size) => {
        const changes = await changesOf(key, pack(write(written)), CONFIG, size);

        expect(changes.map(({ after }) => after)).toEqual(written);
      }),
    ));

  test('goes on from any record, in the same object or in a longer one packed otherwise', () =>
    check(
      fc.asyncProperty(
        rows,
        rows,
        packing,
        packing,
        chunkBytes,
        fc.nat(),
        async (first, more, pack, repack, size, choice) => {
          const segment = await segmentOf(key, pack(write(first)), CONFIG, size);
          const longer = await segmentOf(key, repack(write([...first, ...more])), CONFIG, size);
          const [all, allLonger] = [await entriesOf(segment), await entriesOf(longer)];
          const index = choice % all.length;
          const stored = JSON.parse(JSON.stringify(all[index].end));

          expect(await entriesOf(segment, stored)).toEqual(all.slice(index + 1));
          expect(await entriesOf(longer, stored, 'another')).toEqual(allLonger.slice(index + 1));
        },
      ),
    ));

  test('meets damage with a clear error, at the same place on any chunking', () =>
    check(
      fc.asyncProperty(
        rows,
        fc.nat(),
        fc.uint8Array({ maxLength: 3 }),
        fc.nat(30),
        chunkBytes,
        async (written, place, junk, cut, size) => {
          const whole = Buffer.from(write(written));
          const at = place % whole.length;
          const damaged = Buffer.concat([whole.subarray(0, at), junk, whole.subarray(at + cut)]);
          const read = (bytes) =>
            changesOf(key, damaged, CONFIG, bytes).catch((error) => {
              expect(error).toBeInstanceOf(TrailError);
              return error.toFault();
            });

          expect(await read(size)).toEqual(await read(65_536));
        },
      ),
    ));
});

test('past the first 64 KB, records and their lines are the same on any chunking', async () => {
  const records = Array.from({ length: 900 }, (_, id) =>
    JSON.stringify({ op: 'insert', table: 's.t', after: { id, v: 'é'.repeat(id % 90) } }, null, id % 7 === 0 ? 1 : 0),
  );
  const body = records.map((record, id) => (id % 100 === 50 ? `${record.slice(0, 25)}\n` : `${record}\n`)).join('');
  const read = async (size) => entriesOf(await segmentOf('a.json', body, {}, size));

  const whole = await read(1e6);

  expect(whole.filter(({ events }) => events[0].type === 'change')).toHaveLength(891);
  for (const size of [7, 997]) expect(await read(size)).toEqual(whole);
});
