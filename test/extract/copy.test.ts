import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../lib/config/parse.ts';
import { CopyPrinter } from '../../lib/extract/copy-printer.ts';
import { RowPrinter } from '../../lib/extract/rows.ts';

const ESCAPES = { '\\': '\\\\', '\b': '\\b', '\f': '\\f', '\n': '\\n', '\r': '\\r', '\t': '\\t', '\v': '\\v' };
const copied = (field) => (field === null ? '\\N' : [...field].map((one) => ESCAPES[one] ?? one).join(''));

test("a load's records are the very bytes that the stream would write for its rows", () => {
  const unit = fc.constantFrom(...'aN\\"\t\n\r\b\f\v\x01\x7f é😀\u2028');
  const text = fc.tuple(fc.string({ unit }), fc.constantFrom(1, 1, 1, 9000)).map(([one, times]) => one.repeat(times));
  const values = [text, fc.bigInt().map(String), fc.constantFrom('t', 'f'), text];
  const columns = [25, 20, 16, 1043].map((base, index) => ({
    name: `"é${index}`,
    form: { base, depth: 0, delimiter: ',' },
    isInBefore: false,
    isInAfter: true,
  }));
  const printer = new RowPrinter(
    { config: parseConfig({}), moneyDigits: 2 },
    { name: 's.t', isPartitioned: true },
    7,
    columns,
  );

  fc.assert(
    fc.property(fc.array(fc.tuple(...values.map((one) => fc.option(one)))), (rows) => {
      const copy = new CopyPrinter(printer, 'insert', '"csn":"1",');
      const pieces = [
        ...rows.flatMap((row) => copy.take(Buffer.from(`${row.map(copied).join('\t')}\n`)) ?? []),
        copy.cut(),
      ];

      const streamed = rows.map((after) => `${printer.print({ kind: 'insert', after }, '"csn":"1",')}\n`).join('');
      expect(Buffer.concat(pieces.map(({ bytes }) => bytes)).equals(Buffer.from(streamed))).toBe(true);
      expect(pieces.reduce((sum, piece) => sum + piece.rows, 0)).toBe(rows.length);
    }),
  );
});
