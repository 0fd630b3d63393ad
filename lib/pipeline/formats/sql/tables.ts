import { skipWait } from './alter.ts';
import { readNameAndType } from './columns.ts';
import { seesOtherThanColumn } from './idle-clauses.ts';
import { type SqlStatement, unknown } from './model.ts';
import { fallbackTable, readRelation, readTable } from './names.ts';
import { phrases, type TokenReader } from './token-reader.ts';

const TRUNCATE_OPTIONS = phrases(`RESTART IDENTITY, CONTINUE IDENTITY, RESTRICT, PRESERVE MATERIALIZED VIEW LOG,
  PURGE MATERIALIZED VIEW LOG, PRESERVE SNAPSHOT LOG, PURGE SNAPSHOT LOG, DROP ALL STORAGE, DROP STORAGE, REUSE STORAGE,
  IMMEDIATE`);
const DROP_OPTIONS = phrases('CASCADE CONSTRAINTS, CASCADE CONSTRAINT, CASCADE, RESTRICT, PURGE');

/** Reads names with commas between them. If one is missing, the table to blame takes its place. */
function readTables(cursor: TokenReader): { tables: string[]; isWhole: boolean } {
  const tables: string[] = [];
  do {
    const table = readRelation(cursor);
    if (table === undefined)
      return { tables: [...new Set([...tables, fallbackTable(cursor.context)])], isWhole: false };
    tables.push(table.full);
  } while (cursor.accept(','));
  skipWait(cursor);
  return { tables, isWhole: true };
}

export function readTruncate(cursor: TokenReader): SqlStatement[] {
  // Without the word TABLE, Oracle truncates a cluster of tables.
  const isTable = cursor.accept('TABLE') || cursor.dialect !== 'oracle';
  if (!isTable) return [unknown(fallbackTable(cursor.context), 'TRUNCATE')];
  const { tables, isWhole } = readTables(cursor);
  cursor.acceptAll(TRUNCATE_OPTIONS);
  const isCascade = cursor.accept('CASCADE');
  if (!isWhole || !cursor.isDone) return tables.map((table) => unknown(table, 'TRUNCATE TABLE'));
  const truncates = tables.map((table): SqlStatement => ({ kind: 'truncate', table }));
  return isCascade ? [...truncates, ...tables.map((table) => unknown(table, 'TRUNCATE CASCADE'))] : truncates;
}

export function readDropTable(cursor: TokenReader): SqlStatement[] {
  cursor.accept('IF', 'EXISTS');
  const { tables, isWhole } = readTables(cursor);
  cursor.acceptAll(DROP_OPTIONS);
  // Oracle's log gives the name that the table has in the recycle bin.
  const isBinNameMissing = cursor.accept('AS') && cursor.name() === undefined;
  cursor.acceptAll(DROP_OPTIONS);
  if (!isWhole || isBinNameMissing || !cursor.isDone) return tables.map((table) => unknown(table, 'DROP TABLE'));
  return tables.map((table) => ({ kind: 'dropTable', table }));
}

export function readRenameTable(cursor: TokenReader): SqlStatement[] {
  const tables = new Set<string>();
  cursor.accept('IF', 'EXISTS');
  do {
    tables.add(readTable(cursor)?.full ?? fallbackTable(cursor.context));
    skipWait(cursor);
  } while (cursor.accept('TO') || cursor.accept(','));
  if (!cursor.isDone) tables.add(fallbackTable(cursor.context));
  return Array.from(tables, (table) => unknown(table, 'RENAME TABLE'));
}

/** Reads a statement such as REPAIR TABLE, of which only the tables can be told. */
export function readUnknownOfTables(cursor: TokenReader, what: string): SqlStatement[] {
  const { tables } = readTables(cursor);
  const renamed = cursor.accept('TO', 'BEFORE', 'DROP', 'RENAME', 'TO') ? readTable(cursor) : undefined;
  if (renamed !== undefined) tables.push(renamed.full);
  return tables.map((table) => unknown(table, what));
}

export function readCreateTable(cursor: TokenReader, isReplace: boolean): SqlStatement[] {
  cursor.accept('IF', 'NOT', 'EXISTS');
  const table = readTable(cursor)?.full;
  if (table === undefined) return [unknown(fallbackTable(cursor.context), 'CREATE TABLE')];
  const created: SqlStatement = { kind: 'createTable', table, columns: readColumns(cursor) };
  return isReplace ? [{ kind: 'dropTable', table }, created] : [created];
}

function readColumns(cursor: TokenReader): (readonly [name: string, sqlType: string])[] {
  const columns: (readonly [name: string, sqlType: string])[] = [];
  if (cursor.seesLater('SELECT') || !cursor.accept('(')) return [];
  do {
    if (cursor.sees('LIKE')) return [];
    const column = seesOtherThanColumn(cursor) ? undefined : readNameAndType(cursor);
    if (column !== undefined) columns.push(column);
    cursor.skipItem();
  } while (cursor.accept(','));
  return columns;
}
