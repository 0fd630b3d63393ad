import { changedColumns, imageOf, keyNames, linesOf, SCHEMA, withNestedJson } from './images.ts';
import { sqlOf } from './sql.ts';

export function maxwell(random, traits) {
  traits.forbid('keyShifts', 'partitions', 'rollbacks', 'truncates');
  const namesKeys = random.chance(0.5);
  const recordsOf = ({ number, timeMs, changes }) =>
    changes.map((change, index) => {
      const { op, columns, before, after } = change;
      const head = { database: SCHEMA, table: change.table.name };
      if (op === 'ddl') return { ...head, type: 'table-alter', ts: timeMs, sql: sqlOf(random, change) };
      return {
        ...{ ...head, type: op, ts: timeMs / 1000, xid: number },
        ...(index === changes.length - 1 ? { commit: true } : { xoffset: index }),
        primary_key_columns: namesKeys ? keyNames(columns) : undefined,
        data: imageOf(columns, after ?? before, withNestedJson),
        old: op === 'update' ? imageOf(changedColumns(change), before, withNestedJson) : undefined,
      };
    });
  return {
    dialect: 'mysql',
    images: 'wholeImages',
    ddl: 'sqlDdl',
    mayRepeat: true,
    namesKeys,
    spell: withNestedJson,
    write: ({ transactions }) => linesOf(transactions, recordsOf),
  };
}
