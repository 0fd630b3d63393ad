import { TrailError } from '../../base/errors.ts';
import { columnOf, type Row, sameValue } from '../../base/values/value.ts';
import type { TableDescriptor } from '../map/descriptor.ts';
import type { FoldContext } from './context.ts';
import type { WorkingItem } from './item.ts';
import type { Finding } from './record.ts';
import { byLatest, changeWins } from './resolve.ts';
import type { ItemRow } from './stamp.ts';

/** The row's values where the image disagrees with it, or undefined if it nowhere does. */
export function disagreement(
  row: Row,
  image: Row | undefined,
  key: Row,
  exempt: readonly string[],
  isWhole: boolean,
): Row | undefined {
  let found: Row | undefined;
  for (const name in isWhole ? { ...row, ...image } : image) {
    const own = columnOf(row, name);
    if (sameValue(own, columnOf(image, name)) || Object.hasOwn(key, name) || exempt.includes(name)) continue;
    found ??= {};
    found[name] = own ?? null;
  }
  return found;
}

/** Which of an item's rows a change means: the one that matches its before image, and on a tie the oldest. */
export function pickRow({ rows, duplicates, table }: WorkingItem, differences: (row: Row) => Row | undefined): number {
  if (rows.length === 1) return 0;
  const matching = rows.flatMap(({ values }, index) => (differences(values) ? [] : [index]));
  // Rows that share a key for good have no order at the source, so the oldest would be a guess.
  if (duplicates && matching.length !== 1) {
    throw new TrailError(
      'ambiguous',
      `the change could mean any of ${matching.length || rows.length} rows of ${table.source} that differ`,
    );
  }
  return matching[0] ?? 0;
}

/** The rows with one copy of that at `index` taken out. */
export function without(rows: readonly ItemRow[], index: number): ItemRow[] {
  const row = rows[index] as ItemRow;
  return row.count > 1 ? rows.with(index, { ...row, count: row.count - 1 }) : rows.toSpliced(index, 1);
}

/** Rows that agree in every column are one row with a count, whatever the application keeps on the item. */
export function addDuplicate(table: TableDescriptor, rows: readonly ItemRow[], row: ItemRow): ItemRow[] {
  const columns = Object.values(table.attributes);
  const index = rows.findIndex(({ values }) =>
    columns.every((name) => sameValue(columnOf(values, name), columnOf(row.values, name))),
  );
  const same = rows[index];
  return same ? rows.with(index, { ...same, count: same.count + row.count }) : [...rows, row];
}

/** The incoming row in place of the existing one, with the attributes that the application keeps there. */
export function mergeOver(table: TableDescriptor, existing: ItemRow, incoming: ItemRow): ItemRow {
  const ours = new Set([...Object.values(table.attributes), ...table.computed.map(({ name }) => name)]);
  const theirs = Object.entries(existing.values).filter(([name]) => !ours.has(name));
  return { ...incoming, values: { ...Object.fromEntries(theirs), ...incoming.values } };
}

/** Brings a key that is still doubled at its commit back to one row. Each row too many is an `insertExists`. */
export function collapse({ table, rules }: FoldContext, rows: readonly ItemRow[], findings: Finding[]): ItemRow[] {
  const [first, ...others] = rows;
  if (!first) return [];
  let kept = first;
  for (const other of others) {
    const [row, change] = [kept.values, other.values];
    const found = disagreement(row, change, {}, [], false) ?? {};
    const finding = byLatest('insertExists', rules, table, { row, change, found, isWhole: false });
    // The row that loses is in no change as a whole, so the record holds it.
    findings.push({ ...finding, found: changeWins(finding) ? row : change });
    if (changeWins(finding)) kept = mergeOver(table, kept, other);
  }
  return [{ ...kept, count: 1 }];
}
