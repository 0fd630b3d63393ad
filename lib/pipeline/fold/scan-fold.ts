import { columnOf, overlay, type Row } from '../../base/values/value.ts';
import type { Ddl } from '../formats/event.ts';
import type { TableDescriptor } from '../map/descriptor.ts';
import type { ScanEffect } from '../map/effect.ts';
import { hasDefaultKey, keylessKey, keyTextOf, recompute } from '../map/item-key.ts';
import type { FoldContext } from './context.ts';
import type { WorkingItem } from './item.ts';
import { addDuplicate, collapse } from './multiset.ts';
import type { Finding } from './record.ts';
import type { ItemRow } from './stamp.ts';
import { rowsIn, stampOf, withoutStamp } from './stamp.ts';

/** True if the scan has something to do to this item. Those of other sources and of the application are left alone. */
export function concerns(effect: ScanEffect, table: TableDescriptor, item: Row): boolean {
  const stamp = stampOf(item);
  if (stamp?.src !== table.source) return false;
  if (effect.type === 'collapse') return stamp.dup !== 1 && stamp.more !== undefined;
  if (effect.type === 'truncate') return true;
  const { ddl } = effect;
  return rowsIn(item, stamp).some(
    ({ values }) => ddl && (columnOf(values, ddl.column) === undefined) === (ddl.action === 'addColumn'),
  );
}

/** The item to which DDL moves this one's rows: a keyless row's key is its columns. */
export function destinationOf(effect: ScanEffect, table: TableDescriptor, item: Row): string {
  if (effect.type !== 'alter' || !effect.ddl || !table.isKeyless || !hasDefaultKey(table.keySchema))
    return keyTextOf(table.keySchema, item);
  return keylessKey(table.source, table.rowKey, reshape(withoutStamp(item), effect.ddl, table));
}

/** Applies a scan to one item. Doing so again changes nothing, so a scan may meet an item that it has moved. */
export function foldScanned(effect: ScanEffect, context: FoldContext, stored: Row): Finding[] {
  const { table, items } = context;
  const findings: Finding[] = [];
  const item = items.at(table, keyTextOf(table.keySchema, stored));
  if (effect.type !== 'truncate') item.watched = 'all';
  if (effect.type === 'alter' && effect.ddl)
    alter(effect.ddl, table, item, items.at(table, destinationOf(effect, table, stored)));
  else item.fill(effect.type === 'collapse' ? collapse(context, item.rows, findings) : []);
  return findings;
}

function alter(ddl: Ddl, table: TableDescriptor, item: WorkingItem, destination: WorkingItem): void {
  let rows: readonly ItemRow[] = destination === item ? [] : destination.rows;
  for (const old of item.rows) {
    const row = { ...old, values: { ...reshape(old.values, ddl, table), ...destination.key } };
    rows = item.duplicates ? addDuplicate(table, rows, row) : [...rows, row];
  }
  destination.fill(rows);
  if (destination === item) return;
  destination.duplicates = true;
  destination.watched = 'all';
  item.fill([]);
}

function reshape(old: Row, ddl: Ddl, table: TableDescriptor): Row {
  const value = columnOf(old, ddl.column);
  const image: Row = { [ddl.column]: ddl.action === 'addColumn' ? (value ?? ddl.default ?? null) : null };
  if (ddl.action === 'renameColumn' && value !== undefined) image[ddl.to] = value;
  return recompute(table, overlay(old, image));
}
