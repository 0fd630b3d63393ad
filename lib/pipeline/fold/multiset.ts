import { TrailError } from '../../base/errors.ts';
import { columnOf, type Row, sameValue } from '../../base/values/value.ts';
import type { TableDescriptor } from '../map/op.ts';
import type { CountedRow, WorkingItem } from './item.ts';
import type { Finding } from './record.ts';
import { byLatest, changeWins } from './resolve.ts';
import type { ItemRules } from './rulebook.ts';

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
  const matching = rows.flatMap(([row], index) => (differences(row) ? [] : [index]));
  // Rows that share a key for good have no order at the source, so the oldest would be a guess.
  if (duplicates && matching.length !== 1) {
    throw new TrailError(
      'ambiguous',
      `the change could mean any of ${matching.length || rows.length} rows of ${table.source} that differ`,
    );
  }
  return matching[0] ?? 0;
}

/** Rows that agree in every column are one row with a count, whatever the application keeps on the item. */
export function addDuplicate(table: TableDescriptor, rows: readonly CountedRow[], row: Row, count = 1): CountedRow[] {
  const columns = Object.values(table.attributes);
  const index = rows.findIndex(([own]) => columns.every((name) => sameValue(columnOf(own, name), columnOf(row, name))));
  const same = rows[index];
  return same ? rows.with(index, [same[0], same[1] + count]) : [...rows, [row, count]];
}

/** The incoming row in place of the existing one, with the attributes that the application keeps there. */
export function mergeOver(table: TableDescriptor, existing: Row, incoming: Row): Row {
  const ours = new Set([...Object.values(table.attributes), ...table.computed.map(({ name }) => name)]);
  return { ...Object.fromEntries(Object.entries(existing).filter(([name]) => !ours.has(name))), ...incoming };
}

/** Brings a key that is still doubled at its commit back to one row. Each row too many is an `insertExists`. */
export function collapse(
  table: TableDescriptor,
  rules: ItemRules,
  rows: readonly CountedRow[],
  findings: Finding[],
): CountedRow[] {
  const [first, ...others] = rows.map(([row]) => row);
  if (!first) return [];
  let kept = first;
  for (const change of others) {
    const found = disagreement(kept, change, {}, [], false) ?? {};
    const finding = byLatest('insertExists', rules, table, { row: kept, change, found, isWhole: false });
    // The row that loses is in no change as a whole, so the record holds it.
    findings.push({ ...finding, found: changeWins(finding) ? kept : change });
    if (changeWins(finding)) kept = mergeOver(table, kept, change);
  }
  return [[kept, 1]];
}
