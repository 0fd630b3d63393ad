import { crc32 } from 'node:zlib';
import { columnOf, difference, type Row, spellValue } from '../../base/values/value.ts';
import { checkFormat } from '../../base/version.ts';
import { TRAIL_ATTRIBUTE } from '../../config/targets.ts';

/** Users have deployed an `isReplicated` that throws on any other version, so `_trail` only ever gains fields. */
export const STAMP_VERSION = 1;

/** One of the rows that an item holds, and how many times it does. */
export interface ItemRow {
  readonly values: Row;
  readonly count: number;
}

/** What `_trail` holds, as JSON. Its names are short because every item pays for them. */
export interface Stamp {
  /** The format version. */
  readonly v: number;
  /** The thread, and the version of its checkpoint, that wrote the item. */
  readonly id: string;
  /** The source table. */
  readonly src: string;
  /** `hashOfWrite` of that write. */
  readonly h: number;
  /** The item may hold duplicates, and has `n` of its own row. */
  readonly dup?: 1;
  readonly n?: number;
  /** The item's other rows, each with its count. */
  readonly more?: readonly (readonly [row: Row, count: number])[];
  /** An applier is about to delete the item. It is the hash of that delete, so any other write makes it void. */
  readonly gone?: number;
}

/** Undefined for an item that no applier has written. */
export function stampOf(item: Row | undefined): Stamp | undefined {
  const text = item?.[TRAIL_ATTRIBUTE];
  if (typeof text !== 'string' || !text.startsWith('{"v":')) return undefined;
  let stamp: Stamp;
  try {
    stamp = JSON.parse(text);
  } catch {
    return undefined;
  }
  checkFormat(stamp.v, `the ${TRAIL_ATTRIBUTE} of an item`, STAMP_VERSION);
  return stamp;
}

export function withoutStamp(item: Row): Row {
  const row: Row = {};
  for (const name in item) if (name !== TRAIL_ATTRIBUTE) row[name] = item[name] ?? null;
  return row;
}

/** A hash of the old and new values of the attributes that a write changes. `changed` has `null` for one removed. */
export function hashOfWrite(old: Row | undefined, changed: Row): number {
  let text = '';
  for (const name of Object.keys(changed).sort()) {
    text += `${name}\0${spellValue(columnOf(old, name) ?? null)}\0${spellValue(changed[name] ?? null)}\0`;
  }
  return crc32(text);
}

export function hashOfDelete(row: Row | undefined): number {
  return hashOfWrite(row, difference(row, undefined));
}

export function rowsIn(item: Row, stamp = stampOf(item)): ItemRow[] {
  const more = (stamp?.more ?? []).map(([values, count]) => ({ values, count }));
  return [{ values: withoutStamp(item), count: stamp?.n ?? 1 }, ...more];
}
