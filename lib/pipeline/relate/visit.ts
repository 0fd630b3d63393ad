import type { ItemKey, WorkingItems } from '../fold/items.ts';
import type { Family } from './family.ts';
import { type RowLink, rowLinkWrite } from './link.ts';
import { tiesOf } from './ties.ts';

/** The row that a row link leads to. Undefined if no entry keeps its rows in that way any more. */
export function keyOfRow(family: Family | undefined, { layout, key }: RowLink): ItemKey | undefined {
  const table = family?.withLayout(layout);
  return table && [table, key];
}

/** Has the row take its parent's present values. If it no longer copies from that link, the row link is removed. */
export function visitRow(items: WorkingItems, link: string, row: RowLink): void {
  const { family } = items;
  const key = keyOfRow(family, row);
  const item = key && items.at(...key);
  if (family && item && tiesOf(family, item, item.rows).ties?.l?.includes(link)) item.visit ??= 'copies';
  else items.addWrite(rowLinkWrite(link, row.member));
}
