import { asStored, drawImages, imagesOf, isoTime, keyNames, linesOf, sourceName } from './images.ts';

export function goldengate(random, traits) {
  const marksTransactions = !traits.uses('noTransactions');
  traits.forbid('partitions', 'rollbacks', ...(marksTransactions ? [] : ['keyShifts']));
  const recordsOf = (transaction) =>
    transaction.changes.map((change, index, { length }) => ({
      table: sourceName(change.table),
      op_type: change.op[0].toUpperCase(),
      op_ts: isoTime(transaction).replace('T', ' ').replace('Z', '000'),
      primary_keys: writer.namesKeys ? keyNames(change.columns) : undefined,
      ...(marksTransactions && {
        xid: `1.2.${transaction.number}`,
        csn: String(transaction.number),
        txind: length === 1 ? 'W' : index === 0 ? 'B' : index === length - 1 ? 'E' : 'M',
      }),
      ...(change.op !== 'truncate' && imagesOf(writer, change)),
    }));
  const writer = {
    dialect: 'oracle',
    images: drawImages(traits, 'compressedImages'),
    omitsOldLobs: true,
    namesKeys: random.chance(0.5),
    spell: asStored,
    write: ({ transactions }) => linesOf(transactions, recordsOf),
  };
  return writer;
}
