import type { Fault } from './errors.ts';
import type { BarrierCause, ConflictKind, Count, Gauge } from './metrics.ts';
import { columnOf, overlay, type Row, sameValue } from './values/value.ts';

export interface ObjectInfo {
  readonly key: string;
  /** Differs whenever the content does. It may also differ when the content does not. */
  readonly etag: string;
  readonly bytes: number;
  readonly modifiedMs: number;
}

export interface ObjectPage {
  readonly objects: ObjectInfo[];
  /** True if more keys follow the last of `objects`, which is then not empty. */
  readonly more: boolean;
}

export interface ReadRange {
  readonly start?: number;
  /** The byte after the last one wanted. */
  readonly end?: number;
  readonly etag?: string;
}

/** Objects that others write. Reads and lists see every write that has returned. */
export interface ReadableObjects {
  /** One page of the keys that start with `prefix` and follow `after`, in the order of their UTF-8 bytes. */
  list(prefix: string, after?: string): Promise<ObjectPage>;
  head(key: string): Promise<ObjectInfo | undefined>;
  /**
   * The bytes in the range; none if it starts at or past the end. Undefined if the object is missing, or no longer has
   * `etag`. The caller may pause for minutes between chunks, and ends the iteration to let go of the object.
   */
  read(key: string, range?: ReadRange): Promise<AsyncIterable<Buffer> | undefined>;
}

export interface Objects extends ReadableObjects {
  /** Writes the whole object durably, or nothing. False if the key is taken, perhaps by this very call's first try. */
  create(key: string, body: Buffer): Promise<boolean>;
  /** A missing key is no error. */
  delete(keys: readonly string[]): Promise<void>;
}

/** Wake-ups. They hold no truth, so they may be lost, doubled, late or out of order. */
export interface Queue {
  /** With `afterSeconds`, a whole number, no function runs or is billed until then. */
  wakeCoordinator(afterSeconds?: number): Promise<void>;
  wakeThreads(threads: readonly number[]): Promise<void>;
}

/** The name by which `Items` knows the state table. Its one key is the string `id`. No target can have this name. */
export const STATE_TABLE = '#state';

/** The same for the table that relations keep. Its keys are the strings `id` and `member`. */
export const LINKS_TABLE = '#links';

export interface ItemRef {
  /** A target's name in the configuration, `STATE_TABLE` or `LINKS_TABLE`. */
  readonly table: string;
  /** The key attributes. */
  readonly key: Row;
}

/** What must hold of an item for a commit to go through. */
export interface Condition {
  readonly exists: boolean;
  /** Attributes of an existing item, and the values that they must have. `null` means absent. */
  readonly equal?: Row;
}

export type Write = ItemRef & { readonly condition?: Condition } & (
    | { readonly action: 'put'; readonly item: Row }
    /** Only with a condition that the item exists. `null` removes an attribute. */
    | { readonly action: 'update'; readonly set: Row }
    | { readonly action: 'delete' }
    /** Only with a condition. */
    | { readonly action: 'check' }
  );

/** True if the item, as it is, meets the write's condition. */
export function allows({ condition }: Write, item: Row | undefined): boolean {
  if (!condition) return true;
  if (condition.exists !== (item !== undefined)) return false;
  for (const name in condition.equal) if (!sameValue(columnOf(item, name), condition.equal[name])) return false;
  return true;
}

/** The item as the write leaves it. */
export function written(write: Write, item: Row | undefined): Row | undefined {
  if (write.action === 'update') return overlay(item, write.set);
  if (write.action === 'put') return write.item;
  return write.action === 'check' ? item : undefined;
}

export type CommitResult =
  | { readonly outcome: 'committed' }
  /** A condition failed, perhaps because an earlier try of this very call went through. Read again. */
  | { readonly outcome: 'stale' }
  /** A table had no capacity for it, and nothing was written. */
  | { readonly outcome: 'throttled' }
  /** The store will never take these writes. `index` is the write at fault, if the store says. */
  | { readonly outcome: 'rejected'; readonly reason: string; readonly index?: number };

export interface PlainResults {
  /** In the order of the writes. */
  readonly results: readonly CommitResult[];
  /** True if a try went unanswered, so that it may yet take effect. The same holds after a throw. */
  readonly mayLandLate: boolean;
}

/** A stretch of time that is wanted on a calendar which many callers share. */
export interface Booking {
  /** The item's attribute `version` must be this. */
  readonly version: number;
  /** The bounds of its start. */
  readonly earliestMs: number;
  readonly latestMs: number;
  readonly lengthMs: number;
}

export type ScanPart = readonly [index: number, count: number];

export interface ItemPage {
  readonly items: Row[];
  /** The key to go on after. Undefined at the end of the table. */
  readonly next?: Row;
}

/**
 * Tables of items. Throttles and clashes between transactions are retried inside, and end in a `TrailError` of kind
 * `unavailable`. A table that does not exist is one of kind `targetMissing`.
 */
export interface Items {
  /** Consistent reads of distinct items, in the order asked. Together they may show half of a transaction. */
  get(refs: readonly ItemRef[]): Promise<(Row | undefined)[]>;
  /** The same for as many items as one commit takes, at a moment when no transaction is writing any of them. */
  getSettled(refs: readonly ItemRef[]): Promise<(Row | undefined)[]>;
  /**
   * All of the writes or none, on distinct items and within DynamoDB's limits. After a throw, either may be so. Only a
   * caller that paces itself is told of a throttle, which is then not retried.
   */
  commit(writes: readonly Write[], options?: { readonly isPaced: boolean }): Promise<CommitResult>;
  /**
   * Puts and updates of distinct items, side by side and each by itself, at half the price of a transaction's. A throttle
   * is not retried. A store whose `lateWriteMs` is 0 makes none unless the check `fence` holds, and others ignore that.
   */
  writeEach(writes: readonly Write[], fence?: Write): Promise<PlainResults>;
  /**
   * Takes the first free stretch of the calendar in the item's attribute `freeMs`, and gives its start. Undefined if that
   * would be too late, or the item has another version. A stretch can be lost, and is never given to two callers.
   */
  book(ref: ItemRef, booking: Booking): Promise<number | undefined>;
  /**
   * A consistent page of at most `limit` items. `after` is the key of any item once seen, deleted since or not. The parts
   * of one count hold each item once between them, in any shares.
   */
  scan(table: string, limit: number, after?: Row, part?: ScanPart): Promise<ItemPage>;
  /** A consistent page of at most `limit` of the links table's items with this `id`, from the `member` after `after`. */
  members(id: string, limit: number, after?: string): Promise<ItemPage>;
  /** Differs once the table has been replaced by another, such as a restored copy. It may be a minute old. */
  identity(table: string): Promise<string>;
}

export interface StreamRecord {
  readonly sequence: string;
  readonly timeMs?: number;
  readonly key: Row;
  /** Whole items. */
  readonly before?: Row;
  readonly after?: Row;
}

export interface Shard {
  readonly id: string;
  /** Its records come after all of its parent's. The parent may have expired. */
  readonly parent?: string;
  /** True once it takes no more writes. */
  readonly isClosed: boolean;
}

export interface ShardPage {
  readonly shards: readonly Shard[];
  /** When the stream began. */
  readonly createdMs?: number;
  /** The shard to go on after. Undefined at the end of the list. */
  readonly next?: string;
}

export interface RecordPage {
  /** None does not mean that there are no more, since a quiet stretch of a shard gives empty pages. */
  readonly records: readonly StreamRecord[];
  /** The iterator to go on with. Undefined at the end of a closed shard. */
  readonly next?: string;
}

/**
 * The targets' streams: each write once, in order for each item, for 24 hours. A call throws `streamLost` if what it
 * asks for is gone, and `unavailable` if it is throttled.
 */
export interface Streams {
  /** Differs once the target's stream has been replaced by another. */
  streamOf(target: string): Promise<string>;
  list(stream: string, after?: string): Promise<ShardPage>;
  /** An iterator at the record that follows `after`, or at the oldest. Undefined if the shard has ended there. */
  open(stream: string, shard: string, after?: string): Promise<string | undefined>;
  read(stream: string, iterator: string): Promise<RecordPage | 'expired'>;
}

/** Time, chance and fresh names, which the simulator makes repeatable. */
export interface Runtime {
  nowMs(): number;
  sleep(ms: number): Promise<void>;
  /** From 0 up to 1. */
  random(): number;
  /** Letters, digits and hyphens that were never returned before. */
  freshName(): string;
}

/** Logs and metrics. No row's value is ever passed to it. */
export interface Telemetry {
  count(metric: Count, amount: number, kind?: ConflictKind | BarrierCause): void;
  /** The changes of one source table that were read. They are no metric, since there may be thousands of tables. */
  countTable?(table: string, changes: number): void;
  gauge(metric: Gauge, value: number): void;
  warn(message: string): void;
  abend(fault: Fault): void;
}

export interface Ports {
  /** Where the trails are. */
  readonly segments: ReadableObjects;
  /** Plans, spills and conflict records: `plans/`, `spills/` and `conflicts/`. */
  readonly work: Objects;
  readonly queue: Queue;
  readonly items: Items;
  readonly runtime: Runtime;
  readonly telemetry: Telemetry;
}

/** One call of a function. */
export interface Invocation {
  /** True once it should start nothing new, wake its successor and end. */
  isEnding(): boolean;
  /** True if the call before it failed or died. */
  readonly isRetry?: boolean;
}
