import type { TrailError } from '../../base/errors.ts';
import type { Numeric } from '../../base/values/number.ts';
import type { Row } from '../../base/values/value.ts';
import type { ColumnChange } from './sql/model.ts';

export type { ColumnChange };

/** What a source says of a commit. */
export interface CommitMark {
  /** Decimal digits with no leading zero, unless the source has another form. `csn.ts` compares them all. */
  readonly csn?: string;
  /** True if it is only the place of a change, whose commit came at some later place. */
  readonly csnIsEarly?: boolean;
  /** True if the CSN only ever rises in this format, so that a lower one is the producer's replay. */
  readonly csnRises?: boolean;
  readonly timeMs?: number;
  readonly origin?: string;
}

export interface InDatabase {
  /** The table's database, where its name leaves that out. */
  readonly database?: string;
}

export interface RowChange extends InDatabase {
  readonly op: 'insert' | 'update' | 'delete';
  /** `schema.table`, as the trail spells it. */
  readonly table: string;
  /** The old values that the source logged. A filler or a placeholder is left out. */
  readonly before?: Row;
  /** In an update, a column left out is unchanged. */
  readonly after?: Row;
  /** The columns that the record names, and whose values it leaves out. */
  readonly unlogged?: readonly string[];
  readonly isSnapshot?: boolean;
  /** The partition of `table` that holds the row. */
  readonly partition?: string;
  /** Its values are as the schema of a Parquet or Avro file gives them. */
  readonly isTyped?: boolean;
  /** The primary key, if the record names it. Empty if it says that the table has none. */
  readonly primaryKey?: readonly string[];
  /** For a delete whose `before` may hold fillers: only its key columns are certain to be values. */
  readonly keyOnly?: boolean;
  /** It is no conflict if the row is not there: this update may be an insert, or this delete may follow another. */
  readonly mayBeMissing?: boolean;
  /** This insert may be a later state of a row that has come before. */
  readonly mayReplace?: boolean;
  /** The row was too large for its producer, which left out all but the key. */
  readonly isKeyAlone?: boolean;
  /** The columns that hold the position of an ENUM or SET value whose label is not known. */
  readonly unlabelled?: readonly string[];
  /** The columns of a `keyOnly` delete that hold their default, which a producer may write as a filler. */
  readonly defaulted?: readonly string[];
  /** The record may have left the schema out of `table`, or given the database in its place. */
  readonly mayLackSchema?: boolean;
  /** The values that the first release read otherwise, as it read them. */
  readonly formerly?: { readonly before?: Row; readonly after?: Row };
  /** The `change` hook made it for another table, where it outlives the logged row and has columns of its own. */
  readonly isAside?: boolean;
  /** The `change` hook made it, so a column that it leaves out is unchanged even where the format leaves NULLs out. */
  readonly statesNulls?: boolean;
  /** The columns of which the `change` hook says just that. */
  readonly unchanged?: readonly string[];
  /** The columns of a `keyOnly` delete that the `change` hook made with no filler in sight. They show nothing of the others. */
  readonly certain?: readonly string[];
  /** Set for a write captured at another site: `table` is then a target, and the images are whole items. */
  readonly itemKey?: Row;
}

export interface DdlChange extends InDatabase {
  readonly op: 'ddl';
  /** For a statement that may touch any table of a schema, it ends in `*`. */
  readonly table: string;
  /** To be made one after another. */
  readonly changes: readonly ColumnChange[];
  /** A few words for what else the statement does, if that is not understood. */
  readonly unknown?: string;
  /** What is not understood is sure to leave items wrong, so it abends whatever `onSchemaChange` says. */
  readonly mustAsk?: boolean;
  /** True if it came as SQL text, as the DDL of every table does, mapped or not. */
  readonly isText?: boolean;
}

export interface TruncateChange extends InDatabase {
  readonly op: 'truncate';
  readonly table: string;
  /** Only this partition of the table is emptied. */
  readonly partition?: string;
  readonly isDrop?: boolean;
  /** All the rows are about to come again, so it also holds for an entry that ignores truncates. */
  readonly isBeforeLoad?: boolean;
  /** Nobody asked for that load, so rows that an entry has kept by `ignore` go only if an operator accepts it. */
  readonly mustAsk?: boolean;
}

/** What a table is like from this place in its transaction on. */
export interface ColumnsChange extends InDatabase {
  readonly op: 'columns';
  readonly table: string;
  /** All the columns that it has. */
  readonly columns?: readonly string[];
  readonly schema?: TableSchema;
}

export function isRowChange(change: Change): change is RowChange {
  return change.op === 'insert' || change.op === 'update' || change.op === 'delete';
}

/** A place in the source's own log. Two can be compared only if their clocks are the same. */
export interface SourcePosition {
  readonly clock: string;
  /** Of two, the longer is the later, and then the one that sorts last. */
  readonly at: string;
}

/** A change is plain JSON data, so that it can wait in a plan or a spill. */
export type Change =
  | RowChange
  | TruncateChange
  | DdlChange
  | ColumnsChange
  | {
      readonly op: 'sequence';
      readonly database?: string;
      readonly table: string;
      readonly value: Numeric;
      readonly increment: Numeric;
      readonly cache: Numeric;
    };

export interface ForeignKey {
  readonly columns: readonly string[];
  readonly references: string;
  readonly referencedColumns?: readonly string[];
}

/** A native `table` record. With no primary key and no unique key, it says that the table has no key. */
export interface TableSchema {
  readonly primaryKey: readonly string[];
  readonly uniqueKeys: readonly (readonly string[])[];
  readonly notNull: readonly string[];
  readonly lobs: readonly string[];
  readonly foreignKeys: readonly ForeignKey[];
  /** They hold for the columns to which an entry's own `types` gives none. */
  readonly types?: readonly (readonly [column: string, type: string])[];
}

/** Some formats write a key change as a delete and then a create. Each of those may be half of one. */
export interface Half {
  readonly side: 'old' | 'new';
  /** Equal for the two halves of one key change. */
  readonly pair: string;
}

/** The name under which the end of a transaction counts all its events, if it lists no tables. */
export const ANY_TABLE = '*';

/** Where a row stands among those that the end of its transaction counts. */
export interface Counted {
  /** Its table, with every part of the name that the record gives. */
  readonly collection: string;
  /** From 1, in the transaction and among its events of that table. */
  readonly order?: number;
  readonly collectionOrder?: number;
  /** It never falls from one commit to the next, as a position may. */
  readonly rank?: SourcePosition;
}

/** What every format is decoded to. A format that marks transactions but gives no id uses the XID `''`. */
export type TrailEvent =
  | {
      readonly type: 'change';
      readonly change: Change;
      /** Without an XID the change commits by itself, with `mark`. */
      readonly xid?: string;
      /** The change joins `xid` only if a `begin` opened it, and otherwise commits by itself. */
      readonly ifBegun?: boolean;
      /** Transactions never interleave in this format, so one that is still open has lost its end, and commits. */
      readonly endsOthers?: boolean;
      readonly mark?: CommitMark;
      readonly position?: SourcePosition;
      readonly half?: Half;
      readonly counted?: Counted;
    }
  /** Opens the transaction, and drops what an earlier try at it left. */
  | { readonly type: 'begin'; readonly xid: string; readonly mark?: CommitMark }
  | {
      readonly type: 'commit';
      readonly xid: string;
      readonly mark: CommitMark;
      /** How many events it has of each table. Such a record has no CSN of its own unless it states one. */
      readonly counts?: readonly (readonly [collection: string, count: number])[];
      /** It rises from one commit to the next. */
      readonly rank?: SourcePosition;
    }
  /** With `endsTrail` it drops every open transaction, since a dump goes on to another trail here. */
  | { readonly type: 'rollback'; readonly xid: string; readonly endsTrail?: boolean }
  | ({ readonly type: 'table'; readonly table: string; readonly schema: TableSchema } & InDatabase)
  | { readonly type: 'heartbeat'; readonly timeMs: number }
  /** SQL text that cannot alter a row. It is counted, and a table that it creates shows the types of its columns. */
  | {
      readonly type: 'skippedDdl';
      readonly database?: string;
      readonly created?: {
        readonly table: string;
        readonly sqlTypes: readonly (readonly [column: string, sqlType: string])[];
      };
    }
  /** A record that cannot be read, after which the next one can. `text` is its start, for the discard record. */
  | { readonly type: 'unreadable'; readonly error: TrailError; readonly text: string; readonly table?: string };
