import { inSequence } from './change-order.ts';
import { type Clause, READERS } from './clauses.ts';
import { skipIdleClause } from './idle-clauses.ts';
import { type ColumnChange, type Dialect, HARMLESS, type SqlStatement, unknown } from './model.ts';
import { fallbackTable, qualify, readRelation, readTable, type TableName } from './names.ts';
import { phrases, type TokenReader } from './token-reader.ts';

const PARTITIONING = phrases('PARTITION BY, REMOVE PARTITIONING');
const TABLE_RENAMES = phrases('RENAME TO, RENAME AS, RENAME =');
const OTHER_TABLE_MARKS = phrases('WITH TABLE, TO TABLE, CONVERT TABLE');

/** Reads what follows ALTER TABLE. With MySQL's IGNORE, the statement deletes the rows that break a new constraint. */
export function readAlterTable(cursor: TokenReader, isIgnore: boolean): SqlStatement[] {
  cursor.accept('IF', 'EXISTS');
  const table = readRelation(cursor);
  if (table === undefined) return [unknown(fallbackTable(cursor.context), 'ALTER TABLE')];
  skipWait(cursor);
  const clauses: Clause[] = [];
  const doubts = new Map<string, string>();
  const doubt = (name: string, what: string): void => {
    if (!doubts.has(name)) doubts.set(name, what);
  };
  if (isIgnore) doubt(table.full, 'ALTER IGNORE TABLE');
  do {
    const start = cursor.at;
    const clause = readClause(cursor);
    if (clause === undefined) {
      cursor.at = start;
      const what = ['ALTER TABLE', ...cursor.keywords()].join(' ');
      doubt(table.full, what);
      for (const other of skipUnknownClause(cursor, table)) doubt(other, what);
    } else {
      clauses.push(clause);
      if (clause.doubt !== undefined) doubt(table.full, `ALTER TABLE ${clause.doubt}`);
    }
  } while (cursor.accept(',') || !cursor.isDone);
  const changes = changesOf(clauses, cursor.dialect);
  if (changes === undefined) doubt(table.full, 'ALTER TABLE');
  const statements = Array.from(doubts, ([name, what]) => unknown(name, what));
  if (changes?.length) statements.unshift({ kind: 'alter', table: table.full, changes });
  return statements.length > 0 ? statements : [HARMLESS];
}

/** Passes MariaDB's limit on the wait for a lock. */
export function skipWait(cursor: TokenReader): void {
  if (cursor.dialect !== 'mysql' || cursor.accept('NOWAIT')) return;
  if (cursor.accept('WAIT')) cursor.skip();
}

function readClause(cursor: TokenReader): Clause | undefined {
  const clause: Clause = { changes: [] };
  if (skipIdleClause(cursor)) return clause;
  const read = READERS.get(cursor.key());
  if (read === undefined || cursor.seesAny(TABLE_RENAMES)) return undefined;
  cursor.skip();
  if (!read(cursor, clause)) return undefined;
  const isWhole = cursor.isDone || cursor.sees(',') || cursor.seesAny(PARTITIONING) || cursor.dialect === 'oracle';
  return isWhole ? clause : undefined;
}

/** Passes a clause, and gives the other tables whose rows it may alter. */
function skipUnknownClause(cursor: TokenReader, table: TableName): string[] {
  const others: (string | undefined)[] = [];
  const canOmitTo = cursor.dialect === 'mysql' && cursor.key(1) !== 'COLUMN';
  if (cursor.acceptAny(TABLE_RENAMES) || (canOmitTo && cursor.accept('RENAME'))) {
    // Only MySQL moves a renamed table into the current schema.
    others.push(readTable(cursor, cursor.dialect === 'mysql' ? cursor.context.schema : table.schema)?.full);
  } else if (cursor.accept('SET', 'SCHEMA')) {
    const schema = cursor.name();
    others.push(schema && qualify(schema, table.bare));
  }
  const isSwitch = cursor.sees('SWITCH');
  // In SQL Server a comma goes on with the same clause, so no other can be found after it.
  const endsAtComma = cursor.dialect !== 'other';
  while (!cursor.isDone && !(endsAtComma && cursor.sees(','))) {
    if (cursor.acceptAny(OTHER_TABLE_MARKS) || (isSwitch && cursor.accept('TO'))) others.push(readTable(cursor)?.full);
    else cursor.skip();
  }
  return others.filter((name) => name !== undefined);
}

function changesOf(clauses: readonly Clause[], dialect: Dialect): ColumnChange[] | undefined {
  const changes = clauses.flatMap((clause) => clause.changes);
  if (dialect === 'postgresql') return inSequence(changes, (name) => name);
  if (dialect !== 'mysql') return changes;
  // MySQL may fill a new column from a default that another clause of the statement sets.
  const reset = new Set(clauses.map((clause) => clause.newDefaultOf?.toLowerCase()));
  const settled = changes.map((change): ColumnChange => {
    if (change.action !== 'addColumn' || !reset.has(change.column.toLowerCase())) return change;
    const { default: _, ...rest } = change;
    return { ...rest, isDefaultUnknown: true };
  });
  return inSequence(settled, (name) => name.toLowerCase());
}
