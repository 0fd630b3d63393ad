import { isKey } from '../columns.ts';
import { asStored, drawImages, isoTime, keyNames, linesOf, loggedColumns, loggedName, SCHEMA } from './images.ts';

const TYPES = { key: 'integer', number: 'numeric', text: 'text', secret: 'text', json: 'jsonb', lob: 'text' };

const lsnOf = ({ number }) => `0/${(number * 256).toString(16).toUpperCase()}`;
const timestampOf = (transaction) => isoTime(transaction).replace('T', ' ').replace('Z', '+00');
const loggedChanges = ({ changes }) => changes.filter(({ op }) => op !== 'ddl');

function wal2json(random, traits, recordsOf) {
  const images = drawImages(traits, 'keyOnlyImages');
  if (images !== 'wholeImages') traits.forbid('keyShifts');
  traits.forbid('rollbacks');
  const writer = {
    dialect: 'postgres',
    images,
    hasToast: traits.uses('toast'),
    ddl: 'silentDdl',
    namesKeys: random.chance(0.5),
    spell: asStored,
    write: ({ transactions }) => linesOf(transactions, (transaction) => recordsOf(writer, transaction)),
  };
  return writer;
}

export function wal2json1(random, traits) {
  traits.forbid('truncates');
  const lists = (stem, columns, row) => ({
    [`${stem}names`]: columns.map(({ name }) => name),
    [`${stem}types`]: columns.map(({ kind }) => TYPES[kind]),
    [`${stem}values`]: columns.map(({ id }) => row[id]),
  });
  return wal2json(random, traits, (writer, transaction) => {
    const change = loggedChanges(transaction).map((one) => {
      const { before, after } = loggedColumns(writer, one);
      return {
        ...{ kind: one.op, schema: SCHEMA, table: loggedName(one) },
        ...(one.after && lists('column', after, one.after)),
        pk: writer.namesKeys ? { pknames: keyNames(one.columns) } : undefined,
        oldkeys: one.before && lists('key', before, one.before),
      };
    });
    return [{ xid: transaction.number, nextlsn: lsnOf(transaction), timestamp: timestampOf(transaction), change }];
  });
}

export function wal2json2(random, traits) {
  const list = (columns, row) =>
    row && columns.map(({ id, name, kind }) => ({ name, type: TYPES[kind], value: row[id] }));
  return wal2json(random, traits, (writer, transaction) => {
    const mark = { xid: transaction.number, timestamp: timestampOf(transaction) };
    const records = loggedChanges(transaction).map((change) => {
      const head = { action: change.op[0].toUpperCase(), ...mark, schema: SCHEMA, table: loggedName(change) };
      if (change.op === 'truncate') return head;
      const { before, after } = loggedColumns(writer, change);
      const pk = writer.namesKeys ? list(change.columns.filter(isKey), {}) : undefined;
      return { ...head, columns: list(after, change.after), identity: list(before, change.before), pk };
    });
    return [{ action: 'B', ...mark }, ...records, { action: 'C', ...mark, lsn: lsnOf(transaction) }];
  });
}
