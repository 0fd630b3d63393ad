import { asStored, asText, changedColumns, imageOf, keyNames, linesOf, SCHEMA } from './images.ts';
import { MYSQL_TYPES, sqlOf } from './sql.ts';

export function canal(random, traits) {
  traits.forbid('keyShifts', 'partitions', 'rollbacks');
  const ddl = traits.has('sqlDdl') ? 'sqlDdl' : 'silentDdl';
  // The filter that keeps DDL out of Canal's messages keeps truncates out too.
  if (ddl === 'silentDdl') traits.forbid('truncates');
  const recordsOf = ({ number, timeMs, changes }) =>
    changes.flatMap((change) => {
      const { op, table, columns, before, after } = change;
      const head = { id: number, database: SCHEMA, table: table.name, es: timeMs, ts: timeMs };
      if (op === 'ddl' || op === 'truncate') {
        const type = op === 'ddl' ? 'ALTER' : 'TRUNCATE';
        return ddl === 'sqlDdl' ? [{ ...head, type, isDdl: true, data: null, sql: sqlOf(random, change) }] : [];
      }
      return {
        ...{ ...head, type: op.toUpperCase(), isDdl: false, sql: '' },
        pkNames: table.isKeyless ? null : keyNames(columns),
        mysqlType: imageOf(columns, {}, ({ kind }) => MYSQL_TYPES[kind]),
        data: [imageOf(columns, after ?? before, asText)],
        old: op === 'update' ? [imageOf(changedColumns(change), before, asText)] : null,
      };
    });
  return {
    dialect: 'mysql',
    images: 'wholeImages',
    ddl,
    mayRepeat: true,
    namesKeys: true,
    // The messages hold text, but `mysqlType` says which of it is a number.
    spell: asStored,
    write: ({ transactions }) => linesOf(transactions, recordsOf),
  };
}
