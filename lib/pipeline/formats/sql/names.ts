import type { SqlContext } from './model.ts';
import type { TokenReader } from './token-reader.ts';

/** Stands for the schema after a statement has changed it to one that cannot be told. */
export const ANY_SCHEMA = '*';

export interface TableName {
  readonly schema: string | undefined;
  readonly bare: string;
  readonly full: string;
}

export function qualify(schema: string | undefined, table: string): string {
  if (schema === ANY_SCHEMA) return '*';
  return schema ? `${schema}.${table}` : table;
}

/** The table to blame for a statement that names none. */
export function fallbackTable({ schema, table }: SqlContext): string {
  return qualify(schema, table || '*');
}

export function readTable(cursor: TokenReader, defaultSchema = cursor.context.schema): TableName | undefined {
  const parts = cursor.dottedName();
  const written = parts?.at(-1);
  const schema = parts?.at(-2) ?? defaultSchema;
  if (written === undefined || schema === ANY_SCHEMA) return undefined;
  const given = cursor.context.table;
  const bare = given?.toLowerCase() === written.toLowerCase() ? given : written;
  return { schema, bare, full: qualify(schema, bare) };
}

/** Reads a table's name with the marks by which PostgreSQL includes or leaves out its descendants. */
export function readRelation(cursor: TokenReader): TableName | undefined {
  const isOnly = cursor.dialect === 'postgresql' && cursor.accept('ONLY');
  const isEnclosed = isOnly && cursor.accept('(');
  const table = readTable(cursor);
  if (isEnclosed) cursor.accept(')');
  else if (cursor.dialect === 'postgresql') cursor.accept('*');
  return table;
}
