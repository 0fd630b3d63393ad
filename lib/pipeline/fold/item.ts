import { TrailError } from '../../base/errors.ts';
import { DYNAMODB } from '../../base/limits.ts';
import type { ItemRef, Items, Write } from '../../base/ports.ts';
import { itemBytes } from '../../base/values/size.ts';
import type { Row } from '../../base/values/value.ts';
import type { TableDescriptor } from '../map/descriptor.ts';
import { itemId } from '../map/effect.ts';
import type { Facts } from '../map/facts.ts';
import { itemKeyOf, keyTextOf } from '../map/item-key.ts';
import { holderOf } from '../map/link-id.ts';
import type { Family } from '../relate/family.ts';
import { LINKS, linkItemId, linkKeyOf, WorkingLink } from '../relate/link.ts';
import type { ItemPosition } from './position.ts';
import { MOST_ID_BYTES, parsePosition } from './position.ts';
import { type ItemRow, rowsIn, type Stamp, stampOf, type Ties } from './stamp.ts';

/** Room for `_trail`, but for its source table, its marks and its other rows. */
const STAMP_BYTES = 140 + 2 * MOST_ID_BYTES;
const MARK_BYTES = 10;

/** Items as they were read, by `itemId`. Undefined is an item that is not there. */
export type ItemsRead = Map<string, Row | undefined>;

export type ItemKey = readonly [table: TableDescriptor, key: string];

/** The item in which a row is stored. For an embedded row that is a link. */
export function storedKeyOf(row: ItemKey): ItemKey {
  return row[0].isEmbedded ? [LINKS, linkKeyOf(holderOf(row[1]))] : row;
}

/** Adds to `read` the items that it lacks, and returns it. */
export async function readItems(
  items: Items,
  keys: Iterable<ItemKey>,
  read: ItemsRead = new Map(),
): Promise<ItemsRead> {
  const refs = new Map<string, ItemRef>();
  for (const row of keys) {
    const [{ target, keySchema }, key] = storedKeyOf(row);
    const id = itemId(target, key);
    if (!refs.has(id) && !read.has(id)) refs.set(id, { table: target, key: itemKeyOf(keySchema, key) });
  }
  const found = refs.size > 0 ? await items.get([...refs.values()]) : [];
  for (const [index, id] of [...refs.keys()].entries()) read.set(id, found[index]);
  return read;
}

/** One item during a fold: as it was read, and the rows that it now holds, oldest first. Each row has the item's key. */
export class WorkingItem {
  readonly id: string;
  readonly table: TableDescriptor;
  readonly key: Row;
  readonly keyText: string;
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
  ties: Ties | undefined;
  /** Set if it is to be brought into line with the links though its rows have not changed: in its `copies`, or in `all`. */
  visit: 'copies' | 'all' | undefined;
  /** An upper bound on the item's size, once it has been changed. */
  bytes = 0;
  /** The attributes on which the outcome depends, beside those that it writes. */
  watched: Set<string> | 'all' = new Set();
  readonly #change: { readonly position?: ItemPosition };

  /** `change` says where the change stands that is being folded. */
  constructor(
    table: TableDescriptor,
    key: string,
    stored: Row | undefined,
    change: { readonly position?: ItemPosition },
  ) {
    this.#change = change;
    this.id = itemId(table.target, key);
    this.table = table;
    this.key = itemKeyOf(table.keySchema, key);
    this.keyText = key;
    this.stored = stored;
    this.stamp = stampOf(stored);
    this.storedRows = stored ? rowsIn(stored, this.stamp) : [];
    this.rows = this.storedRows;
    this.ties = this.stamp?.r;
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

  /** What the source said of its last change, whichever deployment applied that. */
  get facts(): Facts | undefined {
    return this.position ?? parsePosition(this.stamp?.p, this.stamp?.p?.split(' ')[0]);
  }

  watch(names: Row | undefined): void {
    if (this.watched !== 'all') for (const name in names) this.watched.add(name);
  }

  /** The size that the item would have. Throws if DynamoDB could not hold it. */
  measure(rows: readonly ItemRow[]): number {
    const others = rows.length > 1 ? Buffer.byteLength(JSON.stringify(rows.slice(1))) : 0;
    const bytes =
      itemBytes(rows[0]?.values) +
      others +
      (this.ties ? Buffer.byteLength(JSON.stringify(this.ties)) : 0) +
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

  /** The same for rows that differ only in derived attributes. That is no change at the source, so the position stays. */
  amend(rows: readonly ItemRow[]): void {
    this.bytes = this.measure(rows);
    this.rows = rows;
  }
}

/** The items and links that a fold has touched. */
export class WorkingItems {
  /** Where the change stands that is being folded. The items that it fills take that position. */
  position: ItemPosition | undefined;
  /** Undefined where no relation has ever been configured. */
  readonly family: Family | undefined;
  readonly touched = new Map<string, WorkingItem>();
  readonly links = new Map<string, WorkingLink>();
  readonly rowLinks = new Map<string, Write>();
  readonly #read: ItemsRead;
  readonly #refused: ReadonlyMap<string, TrailError>;

  /** `refused` are items that turned out not to be writable, so that the change at fault can be found. */
  constructor(read: ItemsRead, family?: Family, refused: ReadonlyMap<string, TrailError> = new Map()) {
    this.family = family;
    this.#read = read;
    this.#refused = refused;
  }

  at(table: TableDescriptor, key: string): WorkingItem {
    const id = itemId(table.target, key);
    let item = this.touched.get(id);
    if (!item) {
      const refusal = this.#refused.get(id);
      if (refusal) throw new TrailError(refusal.kind, refusal.message);
      const holder = table.isEmbedded ? this.link(holderOf(key)) : undefined;
      if (holder) holder.relied = 'all';
      item = new WorkingItem(table, key, holder ? holder.rows.get(key) : this.#stored(id), this);
      this.touched.set(id, item);
    }
    return item;
  }

  link(id: string): WorkingLink {
    let link = this.links.get(id);
    if (!link) {
      link = new WorkingLink(id, this.#stored(linkItemId(id)), this.family?.generation);
      this.links.set(id, link);
    }
    return link;
  }

  addRowLink(write: Write): void {
    this.rowLinks.set(itemId(write.table, keyTextOf(LINKS.keySchema, write.key)), write);
  }

  #stored(id: string): Row | undefined {
    if (!this.#read.has(id)) throw new Error('a fold reached an item that was not read');
    return this.#read.get(id);
  }
}
