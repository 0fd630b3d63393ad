import { isKey } from '../columns.ts';
import { asText, isoTime, SCHEMA } from './images.ts';

const field = (value) => (value === null ? '' : /^$|[",]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);

/** Each table has a folder of its own, and only key columns have before images. */
export function dms(_random, traits) {
  traits.forbid('keyShifts', 'partitions', 'rollbacks', 'truncates', 'keyless');
  const lineOf = (transaction, { op, table, columns, before, after }) => {
    const keys = columns.filter(isKey);
    const values = [
      ...columns.map((column) => (after ? after[column.id] : isKey(column) ? before[column.id] : null)),
      ...keys.map(({ id }) => (op === 'update' ? before[id] : null)),
    ];
    const time = isoTime(transaction).replace('T', ' ').replace('Z', '000');
    const names = ['Op', 'at', ...columns.map(({ name }) => name), ...keys.map(({ name }) => `BI_${name}`)];
    const fields = [op[0].toUpperCase(), time, ...values];
    return {
      transaction: transaction.number,
      folder: `${SCHEMA}/${table.name}/`,
      header: names.join(),
      text: fields.map((value) => field(asText(undefined, value))).join(),
      row: Object.fromEntries(names.map((name, index) => [name, fields[index]])),
    };
  };
  return {
    dialect: 'any',
    images: 'keyOnlyImages',
    ddl: 'silentDdl',
    mayRepeat: true,
    trailSettings: { dms: { timestampColumn: 'at', beforePrefix: 'BI_' } },
    spell: asText,
    write: ({ transactions }) =>
      transactions.flatMap((one) => one.changes.filter(({ op }) => op !== 'ddl').map((change) => lineOf(one, change))),
  };
}
