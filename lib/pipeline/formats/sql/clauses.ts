import { familyOf, readType } from './column-types.ts';
import { type Definition, readDefinition } from './columns.ts';
import { valueOfAdded } from './defaults.ts';
import { seesOtherThanColumn, skipTail } from './idle-clauses.ts';
import type { ColumnChange } from './model.ts';
import { phrases, type TokenReader } from './token-reader.ts';

/** What one clause of ALTER TABLE does. */
export interface Clause {
  readonly changes: ColumnChange[];
  /** Keywords for something that it also does, which may alter rows. */
  doubt?: string;
  /** The column whose default it sets or drops. */
  newDefaultOf?: string;
}

/** A reader returns false if the clause is not a form that it knows. */
type Reader = (cursor: TokenReader, clause: Clause) => boolean;

const DROP_OPTIONS = phrases('CASCADE CONSTRAINTS, CASCADE, RESTRICT, INVALIDATE, ONLINE');
const NOT_DROPPED_COLUMNS = phrases('PRIMARY KEY, SYSTEM VERSIONING, PERIOD FOR');
const DEFAULT_SETTINGS = phrases('SET DEFAULT, DROP DEFAULT');
const COLUMN_SETTINGS = phrases(`SET NOT NULL, DROP NOT NULL, SET VISIBLE, SET INVISIBLE, SET STATISTICS, SET STORAGE,
  SET COMPRESSION, SET (, RESET (, ADD GENERATED, SET GENERATED, DROP IDENTITY, DROP EXPRESSION, RESTART, SET INCREMENT,
  SET START, SET MINVALUE, SET MAXVALUE, SET CACHE, SET CYCLE, SET NO`);
const NEW_TYPE = phrases('SET DATA TYPE, TYPE');

export const READERS: ReadonlyMap<string, Reader> = new Map([
  ['ADD', readAdd],
  ['DROP', readDrop],
  ['SET', readSetUnused],
  ['RENAME', readRename],
  ['CHANGE', readChange],
  ['MODIFY', readModify],
  ['ALTER', readAlterColumn],
]);

/** Reads one item, or several in brackets. */
function readItems(cursor: TokenReader, readItem: () => boolean): boolean {
  if (!cursor.accept('(')) return readItem();
  do {
    if (!readItem()) return false;
  } while (cursor.accept(','));
  return cursor.accept(')');
}

function readAdd(cursor: TokenReader, clause: Clause): boolean {
  const isColumn = cursor.accept('COLUMN');
  const ifMissing = cursor.accept('IF', 'NOT', 'EXISTS');
  const readItem = (): boolean => {
    if (isColumn || !seesOtherThanColumn(cursor)) return addColumn(cursor, clause, ifMissing);
    skipTail(cursor);
    if (cursor.accept('PRIMARY', 'KEY')) {
      clause.doubt = 'ADD PRIMARY KEY';
      skipTail(cursor);
    }
    return true;
  };
  if (!readItems(cursor, readItem)) return false;
  // SQL Server says ADD once for a whole list.
  while (cursor.dialect === 'other' && !READERS.has(cursor.key(1)) && cursor.accept(',')) {
    if (!readItem()) return false;
  }
  return true;
}

function addColumn(cursor: TokenReader, clause: Clause, ifMissing: boolean): boolean {
  const column = cursor.name();
  const definition = readDefinition(cursor);
  if (column === undefined || definition === undefined) return false;
  if (definition.type === undefined && !definition.isComputed) return false;
  const value = valueOfAdded(definition, cursor.context);
  clause.changes.push({
    action: 'addColumn',
    column,
    ...(definition.type && { sqlType: definition.type.text }),
    ...(value === undefined && { isDefaultUnknown: true }),
    ...(value !== undefined && value !== null && { default: value }),
    ...(ifMissing && { ifMissing }),
  });
  if (definition.isPrimaryKey) clause.doubt = 'ADD PRIMARY KEY';
  return true;
}

function readDrop(cursor: TokenReader, clause: Clause): boolean {
  if (!cursor.accept('COLUMN')) {
    const needsKeyword = cursor.dialect === 'oracle' || cursor.dialect === 'other';
    if (needsKeyword && !cursor.sees('(')) return false;
    if (seesOtherThanColumn(cursor) || cursor.seesAny(NOT_DROPPED_COLUMNS)) return false;
  }
  return dropColumns(cursor, clause);
}

function readSetUnused(cursor: TokenReader, clause: Clause): boolean {
  if (!cursor.accept('UNUSED')) return false;
  return (cursor.accept('COLUMN') || cursor.sees('(')) && dropColumns(cursor, clause);
}

function dropColumns(cursor: TokenReader, clause: Clause): boolean {
  const readItem = (): boolean => {
    cursor.accept('IF', 'EXISTS');
    const column = cursor.name();
    if (column !== undefined) clause.changes.push({ action: 'dropColumn', column });
    return column !== undefined;
  };
  if (!readItems(cursor, readItem)) return false;
  while (cursor.dialect === 'other' && !READERS.has(cursor.key(1)) && cursor.accept(',')) {
    cursor.accept('COLUMN');
    if (!readItem()) return false;
  }
  cursor.acceptAll(DROP_OPTIONS);
  if (cursor.accept('CHECKPOINT') && cursor.peek()?.type === 'number') cursor.skip();
  return true;
}

function readRename(cursor: TokenReader, clause: Clause): boolean {
  cursor.accept('COLUMN');
  cursor.accept('IF', 'EXISTS');
  const column = cursor.name();
  const to = cursor.accept('TO') ? cursor.name() : undefined;
  if (column === undefined || to === undefined) return false;
  if (column !== to) clause.changes.push({ action: 'renameColumn', column, to });
  return true;
}

function readChange(cursor: TokenReader, clause: Clause): boolean {
  cursor.accept('COLUMN');
  cursor.accept('IF', 'EXISTS');
  const column = cursor.name();
  const to = cursor.name();
  const definition = readDefinition(cursor);
  if (column === undefined || to === undefined || definition?.type === undefined) return false;
  if (column !== to) clause.changes.push({ action: 'renameColumn', column, to });
  restate(clause, to, definition, column !== to);
  return true;
}

function readModify(cursor: TokenReader, clause: Clause): boolean {
  cursor.accept('COLUMN');
  cursor.accept('IF', 'EXISTS');
  return readItems(cursor, () => !seesOtherThanColumn(cursor) && modifyColumn(cursor, clause, cursor.name()));
}

function modifyColumn(cursor: TokenReader, clause: Clause, column: string | undefined): boolean {
  const definition = readDefinition(cursor);
  if (column === undefined || definition === undefined) return false;
  // Oracle has many other forms of MODIFY, whose words must not be taken for a column and its type.
  if (definition.type !== undefined && familyOf(definition.type.name) === undefined) return false;
  if (definition.type === undefined && cursor.dialect !== 'oracle') return false;
  restate(clause, column, definition, false);
  return true;
}

function restate(clause: Clause, column: string, definition: Definition, isRenamed: boolean): void {
  const sqlType = definition.type?.text;
  if (sqlType) clause.changes.push({ action: 'restateType', column, sqlType, ...(isRenamed && { isRenamed }) });
  // A new expression rewrites every row, and a new AUTO_INCREMENT numbers the rows that hold 0 or NULL.
  if (definition.isComputed) clause.doubt = 'MODIFY GENERATED or AUTO_INCREMENT';
  if (definition.isPrimaryKey) clause.doubt = 'ADD PRIMARY KEY';
}

function readAlterColumn(cursor: TokenReader, clause: Clause): boolean {
  cursor.accept('COLUMN');
  const column = cursor.name();
  if (column === undefined) return false;
  if (cursor.seesAny(DEFAULT_SETTINGS)) clause.newDefaultOf = column;
  if (cursor.seesAny(DEFAULT_SETTINGS) || cursor.seesAny(COLUMN_SETTINGS)) {
    cursor.skipItem();
    return true;
  }
  if (!cursor.acceptAny(NEW_TYPE)) return cursor.dialect === 'other' && modifyColumn(cursor, clause, column);
  const type = readType(cursor);
  if (type === undefined || (cursor.accept('COLLATE') && cursor.dottedName() === undefined)) return false;
  restate(clause, column, { type }, false);
  if (cursor.accept('USING')) {
    clause.doubt = 'ALTER COLUMN TYPE USING';
    cursor.skipItem();
  }
  return true;
}
