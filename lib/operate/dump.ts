import type { Items } from '../base/ports.ts';
import type { Row } from '../base/values/value.ts';
import { DEFAULT_KEY } from '../config/targets.ts';
import { rowsIn } from '../pipeline/fold/stamp.ts';

const PAGE_ITEMS = 1000;

export async function* scanAll(items: Items, table: string): AsyncGenerator<Row[]> {
  let after: Row | undefined;
  do {
    const page = await items.scan(table, PAGE_ITEMS, after);
    yield page.items;
    after = page.next;
  } while (after);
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
