import { readModifiers } from './commands.ts';
import { phrases, type TokenReader } from './token-reader.ts';

/** A routine or block whose body may go on past the semicolon. */
export interface Body {
  /** Another body may hold this one, so it does not show that the other has ended. */
  readonly canNest: boolean;
  /** An END is still to come. */
  readonly isOpen: boolean;
}

const ROUTINES = phrases('PROCEDURE, PROC, FUNCTION, TRIGGER, EVENT, PACKAGE, TYPE BODY');
const BLOCK_WORDS = ['BEGIN', 'THEN', 'LOOP', 'REPEAT', 'WHILE'];

/** The body that a statement starts, if it starts one. */
export function readBodyStart(cursor: TokenReader): Body | undefined {
  const { dialect } = cursor;
  const isOracleBlock = dialect === 'oracle' && (cursor.sees('DECLARE') || cursor.sees('BEGIN'));
  if (isOracleBlock && cursor.tokens.length === 1) return undefined;
  if (isOracleBlock || cursor.sees('BEGIN', 'NOT', 'ATOMIC')) return { canNest: true, isOpen: true };
  if (!cursor.accept('CREATE') && !cursor.accept('ALTER')) return undefined;
  const isCreate = cursor.tokens[cursor.at - 1]?.key === 'CREATE';
  readModifiers(cursor);
  if (!cursor.seesAny(ROUTINES)) return undefined;
  const isEnded = cursor.tokens.at(-1)?.key === 'END';
  // PostgreSQL's other bodies are string literals.
  if (dialect === 'postgresql') {
    const isAtomic = cursor.seesLater('BEGIN', 'ATOMIC') && !cursor.seesLater('ATOMIC', 'END');
    return isAtomic ? { canNest: false, isOpen: true } : undefined;
  }
  if (dialect !== 'mysql') return isCreate || dialect === 'other' ? { canNest: false, isOpen: true } : undefined;
  if (!isCreate && !cursor.seesLater('DO')) return undefined;
  return { canNest: cursor.sees('EVENT'), isOpen: !isEnded && BLOCK_WORDS.some((word) => cursor.seesLater(word)) };
}

/**
 * Every block ends in a semicolon and END, or UNTIL for a loop, and no statement outside a body starts so.
 * A body therefore runs to the last such piece. Counting BEGIN and END would be less sure, as both can name a column.
 */
export function seesBlockEnd(cursor: TokenReader): boolean {
  return cursor.sees('END') || cursor.sees('UNTIL');
}
