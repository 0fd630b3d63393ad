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
export function readAlterTable(input: TokenReader, isIgnore: boolean): SqlStatement[] {
  input.accept('IF', 'EXISTS');
  const table = readRelation(input);
  if (table === undefined) return [unknown(fallbackTable(input.context), 'ALTER TABLE')];
  skipWait(input);
  const clauses: Clause[] = [];
  const doubts = new Map<string, string>();
  const doubt = (name: string, what: string): void => {
    if (!doubts.has(name)) doubts.set(name, what);
  };
  if (isIgnore) doubt(table.full, 'ALTER IGNORE TABLE');
  do {
    const start = input.at;
    const clause = readClause(input);
    if (clause === undefined) {
      input.at = start;
      const what = ['ALTER TABLE', ...input.keywords()].join(' ');
      doubt(table.full, what);
      for (const other of skipUnknownClause(input, table)) doubt(other, what);
    } else {
      clauses.push(clause);
      if (clause.doubt !== undefined) doubt(table.full, `ALTER TABLE ${clause.doubt}`);
    }
  } while (input.accept(',') || !input.isDone);
  const changes = changesOf(clauses, input.dialect);
  if (changes === undefined) doubt(table.full, 'ALTER TABLE');
  const statements = Array.from(doubts, ([name, what]) => unknown(name, what));
  if (changes?.length) statements.unshift({ kind: 'alter', table: table.full, changes });
  return statements.length > 0 ? statements : [HARMLESS];
}

/** Passes MariaDB's limit on the wait for a lock. */
export function skipWait(input: TokenReader): void {
  if (input.dialect !== 'mysql' || input.accept('NOWAIT')) return;
  if (input.accept('WAIT')) input.skip();
}

function readClause(input: TokenReader): Clause | undefined {
  const clause: Clause = { changes: [] };
  if (skipIdleClause(input)) return clause;
  const read = READERS.get(input.key());
  if (read === undefined || input.seesAny(TABLE_RENAMES)) return undefined;
  input.skip();
  if (!read(input, clause)) return undefined;
  const isWhole = input.isDone || input.sees(',') || input.seesAny(PARTITIONING) || input.dialect === 'oracle';
  return isWhole ? clause : undefined;
}

/** Passes a clause, and gives the other tables whose rows it may alter. */
function skipUnknownClause(input: TokenReader, table: TableName): string[] {
  const others: (string | undefined)[] = [];
  const canOmitTo = input.dialect === 'mysql' && input.key(1) !== 'COLUMN';
  if (input.acceptAny(TABLE_RENAMES) || (canOmitTo && input.accept('RENAME'))) {
    // Only MySQL moves a renamed table into the current schema.
    others.push(readTable(input, input.dialect === 'mysql' ? input.context.schema : table.schema)?.full);
  } else if (input.accept('SET', 'SCHEMA')) {
    const schema = input.name();
    others.push(schema && qualify(schema, table.bare));
  }
  const isSwitch = input.sees('SWITCH');
  // In SQL Server a comma goes on with the same clause, so no other can be found after it.
  const endsAtComma = input.dialect !== 'other';
  while (!input.isDone && !(endsAtComma && input.sees(','))) {
    if (input.acceptAny(OTHER_TABLE_MARKS) || (isSwitch && input.accept('TO'))) others.push(readTable(input)?.full);
    else input.skip();
  }
  return others.filter((name) => name !== undefined);
}

function changesOf(clauses: readonly Clause[], dialect: Dialect): ColumnChange[] | undefined {
  const changes = clauses.flatMap((clause) => clause.changes);
  if (dialect === 'postgresql') return inSequence(changes, (name) => name);
  if (dialect !== 'mysql') return changes;
  // MySQL may fill a new column from a default that another clause of the statement sets.
  const reset = new Set(clauses.map((clause) => clause.newDefaultOf?.toLowerCase()));
  const completed = changes.map((change): ColumnChange => {
    if (change.action !== 'addColumn' || !reset.has(change.column.toLowerCase())) return change;
    const { default: _, ...rest } = change;
    return { ...rest, isDefaultUnknown: true };
  });
  return inSequence(completed, (name) => name.toLowerCase());
}
