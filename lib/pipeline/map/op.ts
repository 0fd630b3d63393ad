import type { ErrorKind } from '../../base/errors.ts';
import type { Row } from '../../base/values/value.ts';
import type { AttributeType } from '../../config/table-settings.ts';
import type { KeySchema } from '../../config/targets.ts';
import type { Template } from '../../config/template.ts';
import type { Ddl } from '../formats/event.ts';

/** An attribute that is made from others. */
export interface Computed {
  readonly name: string;
  readonly type: AttributeType;
  readonly template: Template;
}

/** All that an applier needs of one table's mapping. It is frozen in the plan, and names target attributes. */
export interface TableDescriptor {
  readonly source: string;
  readonly target: string;
  /** Which of the configuration's entries for this source and target it came from. */
  readonly entry: number;
  readonly keySchema: KeySchema;
  /** The attribute of each source column that is kept, of those seen so far. */
  readonly attributes: Readonly<Record<string, string>>;
  /** For a keyless table, every attribute but the LOBs. */
  readonly rowKey: readonly string[];
  readonly isKeyless: boolean;
  readonly computed: readonly Computed[];
}

/** Where an op came from. `table` and `segment` are places in the plan's lists, and are set as it is planned. */
interface Located {
  table: number;
  segment: number;
  readonly line: number;
}

/** A change of one row, in the target's terms. */
export interface RowOp extends Located {
  readonly op: 'insert' | 'update' | 'delete' | 'sequence';
  /** The item that holds the row, as `itemKeyOf` reads it. */
  readonly key: string;
  /** The item to which an update moves the row. */
  readonly to?: string;
  readonly before?: Row;
  readonly after?: Row;
  /** The item in which the row ends may hold duplicates: the table is keyless, or the key has a NULL. */
  readonly duplicates?: boolean;
  /** In place of the rule for a missing row, which a `where` filter may explain. `partial` inserts and is recorded. */
  readonly ifMissing?: 'ignore' | 'insert' | 'partial';
  /** The images are whole items, so an attribute that they lack is absent. */
  readonly whole?: boolean;
  /** For a sequence that counts down. */
  readonly falls?: boolean;
  /** The row may share its key for now: a row leaves that key `later` in the transaction, or `perhaps` does. */
  shares?: 'later' | 'perhaps';
  /** No further row leaves `key` in this transaction, so it must be back to one. */
  settles?: boolean;
}

/** A change of each item of one source table. `settle` finds the keys that a large transaction left doubled. */
export interface ScanOp extends Located {
  readonly op: 'truncate' | 'ddl' | 'settle';
  /** On attributes. DDL that changes no item has none, and only takes its place in order. */
  readonly ddl?: Ddl;
}

/** A change that the coordinator left out. An applier records it, so that it is recorded exactly once. */
export interface DiscardOp extends Located {
  readonly op: 'discard';
  readonly kind: ErrorKind | 'skipped';
  readonly message: string;
  readonly source?: string;
  /** The change as JSON, or the start of a record that could not be read. */
  readonly text: string;
}

/** Only moves a checkpoint, so that stopped threads all show one CSN. */
export interface MarkOp extends Located {
  readonly op: 'mark';
}

export type Op = RowOp | ScanOp | DiscardOp | MarkOp;

export function isRowOp(op: Op): op is RowOp {
  return 'key' in op;
}

export function isScanOp(op: Op): op is ScanOp {
  return op.op === 'truncate' || op.op === 'ddl' || op.op === 'settle';
}

/** Names an item among those of all targets. A target's name holds no space. */
export function itemId(target: string, key: string): string {
  return `${target} ${key}`;
}
