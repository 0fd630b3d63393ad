import { type Items, LINKS_TABLE } from '../base/ports.ts';
import type { Row } from '../base/values/value.ts';
import { DEFAULT_KEY } from '../config/targets.ts';
import { isItemOf } from '../pipeline/fold/scan-fold.ts';
import { rowsIn } from '../pipeline/fold/stamp.ts';
import type { TableDescriptor } from '../pipeline/map/descriptor.ts';
import { partsOf } from '../pipeline/map/link-id.ts';
import { embeddedIn } from '../pipeline/relate/link.ts';

const PAGE_ITEMS = 1000;

export async function* scanAll(items: Items, table: string): AsyncGenerator<Row[]> {
  let after: Row | undefined;
  do {
    const page = await items.scan(table, PAGE_ITEMS, after);
    yield page.items;
    after = page.next;
  } while (after);
}

/** The items that an entry has made, or may have, a page at a time. Its embedded rows come as the items that they would be. */
export async function* itemsOf(items: Items, table: TableDescriptor): AsyncGenerator<Row[]> {
  const isOwn = (row: Row): boolean => partsOf(String(row[DEFAULT_KEY]))[0] === table.owner;
  for await (const page of scanAll(items, table.isEmbedded ? LINKS_TABLE : table.target)) {
    yield table.isEmbedded ? page.flatMap(embeddedIn).filter(isOwn) : page.filter((item) => isItemOf(table, item));
  }
}

/** A target's rows without the bookkeeping, a page at a time. */
export async function* dumpRows(items: Items, target: string): AsyncGenerator<Row[]> {
  for await (const page of scanAll(items, target)) {
    yield page.flatMap(rowsOf).map(({ [DEFAULT_KEY]: _, ...row }) => row);
  }
}

/** Each row that an item holds, duplicates as often as they occur. */
export function rowsOf(item: Row): Row[] {
  return rowsIn(item).flatMap(({ values, count }) => new Array<Row>(count).fill(values));
}
