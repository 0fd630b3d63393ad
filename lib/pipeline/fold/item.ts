import { TrailError } from '../../base/errors.ts';
import { DYNAMODB } from '../../base/limits.ts';
import type { ItemRef, Items } from '../../base/ports.ts';
import { itemBytes } from '../../base/values/size.ts';
import type { Row } from '../../base/values/value.ts';
import type { IndexKey } from '../../config/indexes.ts';
import type { TableDescriptor } from '../map/descriptor.ts';
import { itemId } from '../map/effect.ts';
import { itemKeyOf } from '../map/item-key.ts';
import { checkIndexKeys } from './index-keys.ts';
import type { ItemPosition } from './position.ts';
import { MOST_ID_BYTES, parsePosition } from './position.ts';
import { type ItemRow, rowsIn, type Stamp, stampOf } from './stamp.ts';

/** Room for `_trail`, but for its source table, its marks and its other rows. */
const STAMP_BYTES = 140 + 2 * MOST_ID_BYTES;
const MARK_BYTES = 10;

/** Items as they were read, by `itemId`. Undefined is an item that is not there. */
export type ItemsRead = ReadonlyMap<string, Row | undefined>;

export type ItemKey = readonly [table: TableDescriptor, key: string];

export async function readItems(items: Items, keys: Iterable<ItemKey>): Promise<ItemsRead> {
  const refs = new Map<string, ItemRef>();
  for (const [{ target, keySchema }, key] of keys) {
    const id = itemId(target, key);
    if (!refs.has(id)) refs.set(id, { table: target, key: itemKeyOf(keySchema, key) });
  }
  const found = refs.size > 0 ? await items.get([...refs.values()]) : [];
  return new Map([...refs.keys()].map((id, index) => [id, found[index]]));
}

/** What the items of one fold have in common. */
interface Surroundings {
  /** Where the change stands that is being folded. */
  readonly position?: ItemPosition;
  /** By target. They are today's and not the plan's, as DynamoDB's own are. */
  readonly indexKeys?: ReadonlyMap<string, readonly IndexKey[]>;
}

/** One item during a fold: as it was read, and the rows that it now holds, oldest first. Each row has the item's key. */
export class WorkingItem {
  readonly id: string;
  readonly table: TableDescriptor;
  readonly key: Row;
  readonly stored: Row | undefined;
  readonly stamp: Stamp | undefined;
  readonly storedRows: readonly ItemRow[];
  rows: readonly ItemRow[];
  /** True if it may keep several rows for good. */
  duplicates: boolean;
  source: string;
  /** Where the last change that was folded onto it stands. */
  position: ItemPosition | undefined;
  /** True once a row has come to it, which may be a new one with the values of the old. */
  hasArrival = false;
  /** An upper bound on the item's size, once it has been changed. */
  bytes = 0;
  /** The attributes on which the outcome depends, beside those that it writes. */
  watched: Set<string> | 'all' = new Set();
  readonly #change: Surroundings;

  constructor(table: TableDescriptor, key: string, stored: Row | undefined, change: Surroundings) {
    this.#change = change;
    this.id = itemId(table.target, key);
    this.table = table;
    this.key = itemKeyOf(table.keySchema, key);
    this.stored = stored;
    this.stamp = stampOf(stored);
    this.storedRows = stored ? rowsIn(stored, this.stamp) : [];
    this.rows = this.storedRows;
    this.duplicates = this.stamp?.dup === 1;
    this.source = this.stamp?.src ?? table.source;
  }

  /** How the number of doubled keys has changed here. */
  get doubled(): number {
    const was = this.stamp?.dup !== 1 && this.storedRows.length > 1;
    return Number(!this.duplicates && this.rows.length > 1) - Number(was);
  }

  /** True if a change of the transaction that is being folded has been applied to it. */
  get isChangedInTransaction(): boolean {
    const { position } = this.#change;
    return position !== undefined && this.lastPosition?.id === position.id;
  }

  /** Where its last change stands, whether that was folded here or before the item was read. */
  get lastPosition(): ItemPosition | undefined {
    return this.position ?? parsePosition(this.stamp?.p, this.#change.position?.deployment);
  }

  watch(names: Row | undefined): void {
    if (this.watched !== 'all') for (const name in names) this.watched.add(name);
  }

  /** The size that the item would have. Throws if DynamoDB could not hold it. */
  measure(rows: readonly ItemRow[]): number {
    const indexKeys = this.#change.indexKeys?.get(this.table.target);
    if (indexKeys) for (const { values } of rows) checkIndexKeys(this.table, indexKeys, values, this.stored);
    const others = rows.length > 1 ? Buffer.byteLength(JSON.stringify(rows.slice(1))) : 0;
    const bytes =
      itemBytes(rows[0]?.values) +
      others +
      STAMP_BYTES +
      this.table.source.length * 3 +
      this.table.marks.length * MARK_BYTES;
    if (bytes <= DYNAMODB.itemBytes) return bytes;
    const what = `an item of ${this.table.source} would be ${Math.ceil(bytes / 1024)} KB`;
    throw new TrailError('itemTooLarge', `${what}, and DynamoDB holds at most 400 KB`);
  }

  /**
   * Gives it these rows, unless it would be too large. With `keepsAge`, it keeps the source's time, CSN and XID of its
   * last change, by which a late truncate tells whether to take it.
   */
  fill(rows: readonly ItemRow[], keepsAge = false): void {
    const { position } = this.#change;
    this.bytes = this.measure(rows);
    this.rows = rows;
    if (keepsAge && position) {
      const { timeMs, csn, xid } = this.lastPosition ?? {};
      this.position = { ...position, timeMs, csn, xid };
    } else this.position = position;
  }
}

/** The items that a fold has touched. */
export class WorkingItems {
  /** Where the change stands that is being folded. The items that it fills take that position. */
  position: ItemPosition | undefined;
  readonly indexKeys: Surroundings['indexKeys'];
  readonly touched = new Map<string, WorkingItem>();
  readonly #read: ItemsRead;
  readonly #refused: ReadonlyMap<string, TrailError>;

  /** `refused` are items that turned out not to be writable, so that the change at fault can be found. */
  constructor(
    read: ItemsRead,
    refused: ReadonlyMap<string, TrailError> = new Map(),
    indexKeys?: Surroundings['indexKeys'],
  ) {
    this.indexKeys = indexKeys;
    this.#read = read;
    this.#refused = refused;
  }

  at(table: TableDescriptor, key: string): WorkingItem {
    const id = itemId(table.target, key);
    let item = this.touched.get(id);
    if (!item) {
      const refusal = this.#refused.get(id);
      if (refusal) throw new TrailError(refusal.kind, refusal.message);
      if (!this.#read.has(id)) throw new Error('a fold reached an item that was not read');
      item = new WorkingItem(table, key, this.#read.get(id), this);
      this.touched.set(id, item);
    }
    return item;
  }
}
