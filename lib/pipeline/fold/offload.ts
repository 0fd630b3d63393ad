// `largeValues: s3`. A fold works on whole values, and these functions then move out of each item what it cannot hold.
// An object belongs to one item and is never written twice, so it can be deleted once that item lets go of it.
import { DYNAMODB } from '../../base/limits.ts';
import { LINKS_TABLE, type Write } from '../../base/ports.ts';
import { objectOf, pointerIn } from '../../base/values/pointer.ts';
import { itemBytes, valueBytes } from '../../base/values/size.ts';
import { overlay, type Row, sameValue, type Value } from '../../base/values/value.ts';
import { FORMAT_VERSION } from '../../base/version.ts';
import { entriesFor } from '../../config/names.ts';
import type { Config } from '../../config/schema.ts';
import { placeholdersOf } from '../../config/template.ts';
import { derivedAttributesOf, inputAttributesOf, type TableDescriptor } from '../map/descriptor.ts';
import type { WorkingItem } from './item.ts';
import type { WorkingItems } from './items.ts';
import type { ItemRow } from './stamp.ts';

/** More than a pointer and its note in `_trail` take. A smaller value would gain nothing by moving. */
const POINTER_BYTES = 320;

/** The partition of the links table that lists the objects to which no item points. */
export const LOOSE_VALUES = '#loose';

/** What a fold needs in order to keep values in a bucket. */
export interface Offloading {
  readonly config: Config;
  readonly bucket: string | undefined;
  /** The values that have been read back, by their objects' keys. */
  readonly loaded: ReadonlyMap<string, Value>;
  freshName(): string;
  nowMs(): number;
}

export function hasLargeValues({ tables }: Config): boolean {
  return tables.some(({ largeValues }) => largeValues === 's3');
}

/** The setting is not frozen in a plan, so that it can be the remedy for a step that has abended. */
export function offloads({ tables }: Config, { source, target, isEmbedded = false }: TableDescriptor): boolean {
  return entriesFor(tables, source).some(
    (entry) => entry.largeValues === 's3' && entry.target === target && (entry.embed !== undefined) === isEmbedded,
  );
}

/** How much smaller the rows would be with every value that can go in the bucket. */
export function savableBytes(item: WorkingItem, rows: readonly ItemRow[]): number {
  return candidatesIn(item, rows).reduce((sum, { bytes }) => sum + bytes - POINTER_BYTES, 0);
}

/** Leaves the item as it is to be stored. A value that is still what was read back keeps its object. */
export function offload(items: WorkingItems, item: WorkingItem): void {
  const pointers = item.forgetWholeValues();
  if (item.rows === item.storedRows) return;
  if (pointers.length > 0) {
    const pointerFor = (value: Value): Value => pointers.find(([, whole]) => sameValue(whole, value))?.[0] ?? value;
    const replace = (values: Row): Row =>
      Object.fromEntries(Object.entries(values).map(([name, value]) => [name, pointerFor(value)]));
    item.rows = item.rows.map((row) => ({ ...row, values: replace(row.values) }));
    item.bytes = item.sizeOf(item.rows);
  }
  for (const candidate of item.bytes > DYNAMODB.itemBytes ? candidatesIn(item, item.rows) : []) {
    if (item.bytes > DYNAMODB.itemBytes) moveOut(items, item, candidate);
  }
}

/** Moves the largest values of one parent's embedded rows out, until those rows take no more than `roomBytes`. */
export function offloadTogether(items: WorkingItems, rows: readonly WorkingItem[], roomBytes: number): void {
  let bytes = rows.reduce((sum, item) => sum + item.rows.reduce((own, row) => own + itemBytes(row.values), 0), 0);
  const candidates = rows.flatMap((item) => candidatesIn(item, item.rows).map((candidate) => ({ item, candidate })));
  for (const { item, candidate } of candidates.sort((a, b) => b.candidate.bytes - a.candidate.bytes)) {
    if (bytes <= roomBytes) break;
    moveOut(items, item, candidate);
    bytes -= candidate.bytes - POINTER_BYTES;
  }
}

/** Notes which objects these items now point to. A row's own map may look like a pointer, so only known objects count. */
export function notePointers({ uploads, touched }: WorkingItems, some: readonly WorkingItem[]): void {
  const known = new Set([...uploads.keys(), ...[...touched.values()].flatMap(({ stamp }) => stamp?.x ?? [])]);
  for (const item of known.size > 0 ? some.filter(({ rows, storedRows }) => rows !== storedRows) : []) {
    const keys = item.rows.flatMap(({ values }) =>
      Object.values(values).flatMap((value) => pointerIn(value)?.key ?? []),
    );
    const own = [...new Set(keys.filter((key) => known.has(key)))];
    item.objects = own.length > 0 ? own : undefined;
  }
}

/** Lists the objects that the commit lets go of, and takes those that it adopts off that list. */
export function noteLooseValues(items: WorkingItems): void {
  const all = [...items.touched.values()];
  const held = new Set(all.flatMap(({ objects = [] }) => objects));
  for (const key of all.flatMap(({ stamp }) => stamp?.x ?? []).filter((one) => !held.has(one)))
    items.addWrite(looseValue(key, (items.offloading as Offloading).nowMs(), 'released'));
  // The condition fails if the upload was so long ago that it has been collected.
  for (const member of items.uploads.keys())
    items.addWrite({
      table: LINKS_TABLE,
      key: { id: LOOSE_VALUES, member },
      action: 'delete',
      condition: { exists: true },
    });
}

export function looseValue(member: string, sinceMs: number, cause: 'uploaded' | 'released'): Write {
  const key = { id: LOOSE_VALUES, member };
  return { table: LINKS_TABLE, key, action: 'put', item: { ...key, format: FORMAT_VERSION, sinceMs, cause } };
}

interface Candidate {
  readonly row: number;
  readonly name: string;
  readonly bytes: number;
}

/** Largest first. Scans and spreads read no object, so whatever keys, templates and relations use has to stay. */
function candidatesIn(item: WorkingItem, rows: readonly ItemRow[]): Candidate[] {
  const table = item.offloadingEntry(rows);
  if (!table) return [];
  const large = rows.flatMap(({ values }, row) =>
    Object.entries(values).flatMap(([name, value]) => {
      const bytes = valueBytes(value);
      return bytes > POINTER_BYTES ? [{ row, name, bytes }] : [];
    }),
  );
  const { keySchema, computed, rowKey, isKeyless } = table;
  const staying = [
    ...[...keySchema, ...computed, ...item.indexKeys].map(({ name }) => name),
    ...computed.flatMap(({ template }) => placeholdersOf(template).map(({ column }) => column)),
    ...(isKeyless ? [] : rowKey),
    ...inputAttributesOf(table),
    ...derivedAttributesOf(table),
  ];
  return large.filter(({ name }) => !staying.includes(name)).sort((a, b) => b.bytes - a.bytes);
}

function moveOut(items: WorkingItems, item: WorkingItem, { row, name }: Candidate): void {
  const { freshName, bucket } = items.offloading as Offloading;
  const old = item.rows[row] as ItemRow;
  const { key, body, pointer } = objectOf(old.values[name] as Value, freshName(), bucket);
  items.uploads.set(key, body);
  item.rows = item.rows.with(row, { ...old, values: overlay(old.values, { [name]: pointer }) });
  item.objects = [...(item.objects ?? []), key];
  item.bytes = item.sizeOf(item.rows);
}
