import type { Row } from '../../base/values/value.ts';
import { findName, sameName } from '../../config/names.ts';
import type { TableSettings } from '../../config/table-settings.ts';
import type { Ddl, TableSchema } from '../formats/event.ts';

/** What the trails have shown of one source table. It is saved with each plan, and never changed in place. */
export interface TableState {
  /** The name as it was first spelt. Items are keyed and stamped with it. */
  readonly source: string;
  readonly schema?: TableSchema;
  /** Each column as it was first spelt. */
  readonly columns: readonly string[];
  /** The earlier names of each renamed column, oldest first, by which the configuration may still know it. */
  readonly formerNames: Readonly<Record<string, readonly string[]>>;
  /** The mappings under which rows have been planned. */
  readonly filled: readonly Filling[];
}

export interface Filling {
  readonly target: string;
  /** Differs if the same row would go to another item, or get other computed attributes. */
  readonly fingerprint: string;
  readonly isKeyless: boolean;
}

const NO_SCHEMA: TableSchema = { primaryKey: [], uniqueKeys: [], notNull: [], lobs: [], foreignKeys: [] };

export function newTableState(source: string): TableState {
  return { source, columns: [], formerNames: {}, filled: [] };
}

/** The row key's columns: none for a keyless table, and undefined if nothing says. */
export function rowKeyOf(entry: TableSettings, { schema }: TableState): readonly string[] | undefined {
  if (entry.key !== undefined) return entry.key === 'none' ? [] : entry.key;
  if (schema && schema.primaryKey.length > 0) return schema.primaryKey;
  const unique = [...(entry.uniqueKeys ?? []), ...(schema?.uniqueKeys ?? [])].sort((a, b) => a.length - b.length);
  const hasNotNull = (key: readonly string[]): boolean => key.some((name) => findName(schema?.notNull ?? [], name));
  return unique.find(hasNotNull) ?? unique[0] ?? (schema && []);
}

export function withPrimaryKey(state: TableState, primaryKey: readonly string[]): TableState {
  const known = state.schema?.primaryKey;
  const isKnown =
    known?.length === primaryKey.length && known.every((name, at) => sameName(name, primaryKey[at] ?? ''));
  return isKnown ? state : { ...state, schema: { ...(state.schema ?? NO_SCHEMA), primaryKey } };
}

/** Learns an image's new columns. One that differs from a known one only in case is that one, unless both are there. */
export function withColumnsOf(state: TableState, image: Row): TableState {
  const spelt = new Set(state.columns);
  const elsewhere = new Set(state.columns.filter((name) => !Object.hasOwn(image, name)).map(lowerCase));
  const added = Object.keys(image).filter((name) => !spelt.has(name) && !elsewhere.delete(lowerCase(name)));
  return added.length === 0 ? state : { ...state, columns: [...state.columns, ...added] };
}

export function withDdl(state: TableState, ddl: Ddl): TableState {
  const column = findName(state.columns, ddl.column) ?? ddl.column;
  if (ddl.action === 'addColumn') return withColumnsOf(state, { [column]: null });
  const others = state.columns.filter((name) => name !== column);
  const formerNames = Object.fromEntries(Object.entries(state.formerNames).filter(([name]) => name !== column));
  if (ddl.action === 'dropColumn') return { ...state, columns: others, formerNames };
  const former = Object.entries(state.formerNames).find(([name]) => name === column)?.[1] ?? [];
  return {
    ...state,
    columns: [...others.filter((name) => name !== ddl.to), ddl.to],
    formerNames: { ...formerNames, [ddl.to]: [...former, column] },
  };
}

function lowerCase(name: string): string {
  return name.toLowerCase();
}
