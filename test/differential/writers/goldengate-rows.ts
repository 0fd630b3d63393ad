import { goldengate } from './goldengate.ts';
import { keyNames } from './images.ts';

/** The row formatter with `pkUpdateHandling=delete-insert`, which needs every column of the new row. */
export function goldengateRows(random, traits) {
  traits.forbid('keyless', 'keyShifts', 'compressedImages');
  const writer = goldengate(random, traits);
  const rowsOf = ({ before, after, ...meta }, key) => {
    if (!before || !after || key.every((name) => before[name] === after[name]))
      return [{ ...meta, ...(after ?? before) }];
    const [first, last] = { W: 'BE', B: 'BM', M: 'MM', E: 'ME' }[meta.txind] ?? [];
    return [
      { ...meta, op_type: 'D', txind: first, ...before },
      { ...meta, op_type: 'I', txind: last, ...after },
    ];
  };
  const write = (source) =>
    writer.write(source).flatMap(({ transaction, text }) => {
      const record = JSON.parse(text);
      const table = source.tables.find(({ name }) => record.table.endsWith(`.${name}`));
      return rowsOf(record, keyNames(table.firstColumns)).map((row) => ({ transaction, text: JSON.stringify(row) }));
    });
  return { ...writer, images: 'keyOnlyImages', write };
}
