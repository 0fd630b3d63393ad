import { columnOf, overlay, type Row } from '../../base/values/value.ts';
import type { Ddl } from '../formats/event.ts';
import { hasDefaultKey, keylessKey, keyTextOf } from '../map/item-key.ts';
import type { ScanOp, TableDescriptor } from '../map/op.ts';
import { type CountedRow, fill, type WorkingItem, type WorkingItems } from './item.ts';
import { addDuplicate, collapse } from './multiset.ts';
import type { Finding } from './record.ts';
import { recompute } from './row-fold.ts';
import type { ItemRules } from './rulebook.ts';
import { rowsOf, stampOf } from './stamp.ts';

/** True if the scan has something to do to this item. Those of other sources and of the application are left alone. */
export function concerns({ op, ddl }: ScanOp, table: TableDescriptor, item: Row): boolean {
  const stamp = stampOf(item);
  if (stamp?.src !== table.source) return false;
  if (op === 'settle') return stamp.dup !== 1 && stamp.more !== undefined;
  if (!ddl) return op === 'truncate';
  const rows = [item, ...(stamp.more ?? []).map(([row]) => row)];
  return rows.some((row) => (columnOf(row, ddl.column) === undefined) === (ddl.action === 'addColumn'));
}

/** The item to which DDL moves this one's rows: a keyless row's key is its columns. */
export function destinationOf({ ddl }: ScanOp, table: TableDescriptor, item: Row): string {
  if (!ddl || !table.isKeyless || !hasDefaultKey(table.keySchema)) return keyTextOf(table.keySchema, item);
  const [row = {}] = rowsOf(item);
  return keylessKey(table.source, table.rowKey, reshape(row, ddl, table));
}

/** Applies a scan to one item. Doing so again changes nothing, so a scan may meet an item that it has moved. */
export function foldItem(
  op: ScanOp,
  table: TableDescriptor,
  rules: ItemRules,
  cells: WorkingItems,
  item: Row,
): Finding[] {
  const findings: Finding[] = [];
  const cell = cells.at(table, keyTextOf(table.keySchema, item));
  if (op.op !== 'truncate') cell.watched = 'all';
  if (op.ddl) alter(op.ddl, table, cell, cells.at(table, destinationOf(op, table, item)));
  else fill(cell, op.op === 'settle' ? collapse(table, rules, cell.rows, findings) : []);
  return findings;
}

function alter(ddl: Ddl, table: TableDescriptor, cell: WorkingItem, destination: WorkingItem): void {
  let rows: readonly CountedRow[] = destination === cell ? [] : destination.rows;
  for (const [old, count] of cell.rows) {
    const row = Object.assign(reshape(old, ddl, table), destination.key);
    rows = cell.duplicates ? addDuplicate(table, rows, row, count) : [...rows, [row, count]];
  }
  fill(destination, rows);
  if (destination === cell) return;
  destination.duplicates = true;
  destination.watched = 'all';
  fill(cell, []);
}

function reshape(old: Row, ddl: Ddl, table: TableDescriptor): Row {
  const value = columnOf(old, ddl.column);
  const image: Row = { [ddl.column]: ddl.action === 'addColumn' ? (value ?? ddl.default ?? null) : null };
  if (ddl.action === 'renameColumn' && value !== undefined) image[ddl.to] = value;
  const row = overlay(old, image);
  recompute(table, row);
  return row;
}
