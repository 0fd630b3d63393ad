import { readAlterTable } from './alter.ts';
import { seesKeyName } from './idle-clauses.ts';
import { HARMLESS, type SqlStatement, unknown } from './model.ts';
import { fallbackTable } from './names.ts';
import { readCreateTable, readDropTable, readRenameTable, readTruncate, readUnknownOfTables } from './tables.ts';
import { phrases, type TokenReader } from './token-reader.ts';

const HARMLESS_COMMANDS =
  phrases(`INSERT, UPDATE, DELETE, REPLACE, MERGE, SELECT, WITH, VALUES, LOAD DATA, LOAD XML, COPY,
  GRANT, REVOKE, DENY, COMMENT, ANALYZE, ANALYSE, OPTIMIZE, VACUUM, REINDEX, CLUSTER, CHECKPOINT, CHECK TABLE, CHECKSUM,
  SET, RESET, USE, SHOW, FLUSH, START TRANSACTION, COMMIT, ROLLBACK, SAVEPOINT, RELEASE, XA, LOCK, UNLOCK, AUDIT, NOAUDIT,
  PURGE, NOTIFY, SECURITY LABEL, REASSIGN OWNED, REFRESH MATERIALIZED VIEW, RENAME USER, INSTALL, UNINSTALL`);
const TRANSACTION_WORDS = phrases('WORK, TRANSACTION, TRAN, ISOLATION LEVEL, READ ONLY, READ WRITE');
const MODIFIERS =
  phrases(`UNIQUE, FULLTEXT, SPATIAL, VECTOR, BITMAP, CLUSTERED, NONCLUSTERED, COLUMNSTORE, MATERIALIZED,
  RECURSIVE, PUBLIC, GLOBAL, LOCAL, PRIVATE, UNLOGGED, EDITIONABLE, NONEDITIONABLE, EDITIONING, FORCE, NO FORCE, NOFORCE,
  AGGREGATE, CONSTRAINT, ONLINE, OFFLINE, OR ALTER, SQL SECURITY DEFINER, SQL SECURITY INVOKER, ALGORITHM = UNDEFINED,
  ALGORITHM = MERGE, ALGORITHM = TEMPTABLE`);
const TEMPORARY = phrases('TEMPORARY, TEMP');
const TABLE = phrases('TABLE, TABLES');
const SCHEMA = phrases('SCHEMA, DATABASE');
const AFTER_DEFINER = phrases('PROCEDURE, FUNCTION, AGGREGATE, TRIGGER, EVENT, PACKAGE, VIEW, SQL SECURITY');
/** No table's rows depend on these, even when they are dropped with CASCADE. */
const LOOSE_OBJECTS =
  phrases(`INDEX, VIEW, SEQUENCE, TRIGGER, EVENT, PROCEDURE, PROC, PACKAGE, USER, ROLE, GROUP, LOGIN,
  PROFILE, SYNONYM, POLICY, RULE, STATISTICS, PUBLICATION, DEFAULT PRIVILEGES, DATABASE LINK, DIRECTORY, SESSION, SYSTEM`);
/** Columns may depend on these, so that dropping one with CASCADE drops them. */
const BOUND_OBJECTS = phrases('FUNCTION, TYPE, DOMAIN, EXTENSION, COLLATION');
const TABLE_COMMANDS = phrases('FLASHBACK, REPAIR NO_WRITE_TO_BINLOG, REPAIR LOCAL, REPAIR');

export interface Modifiers {
  isReplace: boolean;
  isTemporary: boolean;
  isIgnore: boolean;
}

/** Reads the words between CREATE, ALTER or DROP and the kind of object. */
export function readModifiers(cursor: TokenReader): Modifiers {
  const modifiers: Modifiers = { isReplace: false, isTemporary: false, isIgnore: false };
  while (true) {
    if (cursor.accept('OR', 'REPLACE')) modifiers.isReplace = true;
    else if (cursor.acceptAny(TEMPORARY)) modifiers.isTemporary = true;
    else if (cursor.accept('IGNORE')) modifiers.isIgnore = true;
    else if (cursor.accept('DEFINER', '=')) {
      cursor.skip();
      cursor.skipItem(AFTER_DEFINER);
    } else if (!cursor.acceptAny(MODIFIERS)) return modifiers;
  }
}

/** Whether the first words alone show that the statement cannot alter a row, other than as DML does. */
export function seesHarmlessCommand(cursor: TokenReader): boolean {
  return cursor.seesAny(HARMLESS_COMMANDS) && !cursor.sees('SET', 'STATEMENT');
}

/** Reads one statement. */
export function readCommand(cursor: TokenReader): SqlStatement[] {
  // MariaDB can put settings in front of any statement.
  if (cursor.accept('SET', 'STATEMENT')) {
    while (!cursor.isDone && !cursor.accept('FOR')) cursor.skip();
  }
  const what = cursor.keywords().join(' ') || 'SQL';
  return readKnownCommand(cursor) ?? [unknown(fallbackTable(cursor.context), what)];
}

function readKnownCommand(cursor: TokenReader): SqlStatement[] | undefined {
  if (seesHarmlessCommand(cursor)) return [HARMLESS];
  if (cursor.accept('BEGIN') || cursor.accept('END')) {
    return cursor.isDone || cursor.seesAny(TRANSACTION_WORDS) ? [HARMLESS] : undefined;
  }
  if (cursor.accept('TRUNCATE')) return readTruncate(cursor);
  if (cursor.accept('CREATE')) return readCreate(cursor);
  if (cursor.accept('ALTER')) return readAlter(cursor);
  if (cursor.accept('DROP')) return readDrop(cursor);
  if (cursor.accept('RENAME')) {
    return cursor.acceptAny(TABLE) || cursor.dialect === 'oracle' ? readRenameTable(cursor) : undefined;
  }
  const verb = cursor.key();
  if (cursor.acceptAny(TABLE_COMMANDS) && cursor.acceptAny(TABLE)) return readUnknownOfTables(cursor, `${verb} TABLE`);
  return undefined;
}

function readCreate(cursor: TokenReader): SqlStatement[] | undefined {
  const { isReplace, isTemporary } = readModifiers(cursor);
  if (cursor.accept('TABLE')) return isTemporary ? [HARMLESS] : readCreateTable(cursor, isReplace);
  if (cursor.seesAny(LOOSE_OBJECTS) || cursor.seesAny(BOUND_OBJECTS) || cursor.sees('TABLESPACE')) return [HARMLESS];
  if (!cursor.acceptAny(SCHEMA)) return undefined;
  if (!isReplace) return [HARMLESS];
  // MariaDB replaces a database by dropping it first.
  const schema = cursor.name();
  return schema === undefined ? undefined : [{ kind: 'dropSchema', schema }];
}

function readAlter(cursor: TokenReader): SqlStatement[] | undefined {
  const { isIgnore } = readModifiers(cursor);
  if (cursor.accept('TABLE')) return readAlterTable(cursor, isIgnore);
  if (cursor.seesAny(LOOSE_OBJECTS) || cursor.sees('FUNCTION')) return [HARMLESS];
  if (cursor.acceptAny(SCHEMA)) {
    if (!cursor.seesLater('RENAME', 'TO')) return [HARMLESS];
    const names = [cursor.name(), cursor.accept('RENAME', 'TO') ? cursor.name() : undefined];
    return names.map((name) => unknown(name === undefined ? '*' : `${name}.*`, 'ALTER SCHEMA RENAME'));
  }
  // Other changes to a type, such as RENAME VALUE, show in every row that uses it.
  const isIdle = cursor.seesLater('ADD', 'VALUE') || cursor.seesLater('OWNER', 'TO');
  return cursor.seesAny(BOUND_OBJECTS) && isIdle ? [HARMLESS] : undefined;
}

function readDrop(cursor: TokenReader): SqlStatement[] | undefined {
  const { isTemporary } = readModifiers(cursor);
  if (cursor.acceptAny(TABLE)) return isTemporary ? [HARMLESS] : readDropTable(cursor);
  const isCascade = cursor.seesLater('CASCADE') || cursor.seesLater('FORCE');
  // An Oracle user is a schema.
  if (cursor.dialect === 'oracle' && isCascade && cursor.accept('USER')) return readDropSchema(cursor);
  if (cursor.dialect === 'mysql' && cursor.accept('INDEX')) return readDropIndex(cursor);
  if (cursor.seesAny(LOOSE_OBJECTS)) return [HARMLESS];
  if (cursor.seesAny(BOUND_OBJECTS)) return isCascade ? undefined : [HARMLESS];
  // Only in MySQL is a database a schema.
  if (cursor.accept('SCHEMA') || (cursor.dialect === 'mysql' && cursor.accept('DATABASE')))
    return readDropSchema(cursor);
  return undefined;
}

function readDropIndex(cursor: TokenReader): SqlStatement[] | undefined {
  cursor.accept('IF', 'EXISTS');
  if (!seesKeyName(cursor)) return [HARMLESS];
  cursor.skip();
  return cursor.accept('ON') ? readUnknownOfTables(cursor, 'DROP PRIMARY KEY') : undefined;
}

function readDropSchema(cursor: TokenReader): SqlStatement[] | undefined {
  const statements: SqlStatement[] = [];
  cursor.accept('IF', 'EXISTS');
  do {
    const schema = cursor.name();
    if (schema === undefined) return undefined;
    statements.push({ kind: 'dropSchema', schema });
  } while (cursor.accept(','));
  if (!cursor.accept('CASCADE')) cursor.accept('RESTRICT');
  return cursor.isDone ? statements : undefined;
}
