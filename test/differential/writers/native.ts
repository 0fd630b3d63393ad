import { drawImages, imagesOf, isoTime, keyNames, loggedName, SCHEMA, sourceName, withNestedJson } from './images.ts';

const ACTIONS = { add: 'addColumn', drop: 'dropColumn', rename: 'renameColumn' };

export function native(random, traits) {
  const hasTableRecords = traits.uses('tableRecords');
  const listsColumns = hasTableRecords && traits.uses('tableColumns');
  const writer = {
    dialect: 'any',
    images: drawImages(traits, 'keyOnlyImages', 'compressedImages'),
    omitsOldLobs: random.chance(0.5),
    ddl: traits.has('ddlRecords') ? 'ddlRecords' : listsColumns && 'silentDdl',
    namesKeys: hasTableRecords,
    namesLobs: hasTableRecords,
    spell: withNestedJson,
    write,
  };

  function tableRecords(table, columns) {
    const record = {
      op: 'table',
      table: sourceName(table),
      primaryKey: keyNames(columns),
      lobs: columns.filter(({ kind }) => kind === 'lob').map(({ name }) => name),
      columns: listsColumns ? columns.map(({ name }) => name) : undefined,
    };
    return hasTableRecords ? [record] : [];
  }

  function recordsOfChange(change) {
    const [op, table] = [change.op, `${SCHEMA}.${loggedName(change)}`];
    if (op === 'truncate') return [{ op, table }];
    if (op !== 'ddl') return [{ op, table, ...imagesOf(writer, change) }];
    if (writer.ddl !== 'ddlRecords') return [];
    return change.actions.map(({ action, column, to, default: value }) => {
      return { op, table, action: ACTIONS[action], column: column.name, to, default: value ?? undefined };
    });
  }

  function recordsOf(transaction) {
    const { number, changes, isRolledBack } = transaction;
    const [xid, mark] = [`x${number}`, { csn: String(number), time: isoTime(transaction) }];
    const records = changes.flatMap(recordsOfChange);
    const declared = changes[0].op === 'ddl' ? tableRecords(changes[0].table, changes[0].columns) : [];
    if (records.length === 0) return declared;
    if (records.length === 1 && !isRolledBack && random.chance(0.5)) return [{ ...records[0], ...mark }, ...declared];
    const end = isRolledBack ? { op: 'rollback', xid } : { op: 'commit', xid, ...mark };
    return [...records.map((record) => ({ ...record, xid })), end, ...declared];
  }

  function write({ tables, transactions }) {
    const lineOf = (transaction) => (record) => ({ transaction, text: JSON.stringify(record) });
    const lines = tables.flatMap((table) => tableRecords(table, table.firstColumns)).map(lineOf(0));
    // No transaction is open across DDL or a truncate, since those lock the table.
    let floor = lines.length;
    for (const transaction of transactions) {
      const own = recordsOf(transaction).map(lineOf(transaction.number));
      const locks = transaction.changes.some(({ op }) => op === 'ddl' || op === 'truncate');
      const startsEarly = !locks && own.length > 1 && lines.length > floor && traits.uses('interleaving', 0.4);
      if (startsEarly) lines.splice(random.between(Math.max(floor, lines.length - 6), lines.length), 0, own.shift());
      lines.push(...own);
      if (locks) floor = lines.length;
    }
    return lines;
  }

  return writer;
}
