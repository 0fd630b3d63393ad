import { overlay, type Row } from '../../base/values/value.ts';
import type { CapturedEffect } from '../map/effect.ts';
import type { FoldContext } from './context.ts';
import { disagreement, pickRow, without } from './multiset.ts';
import type { Finding } from './record.ts';
import { byLatest, byRule, changeWins, deltasOf } from './resolve.ts';
import type { ItemRow } from './stamp.ts';

/** Applies a write from the other site. No hook runs and nothing is computed, since that was done there. */
export function foldCaptured({ key, before, after }: CapturedEffect, { table, rules, items }: FoldContext): Finding[] {
  const item = items.at(table, key);
  item.watched = 'all';
  if (item.rows.length === 0) {
    const findings = before ? [byRule(after ? 'updateMissing' : 'deleteMissing', rules, table)] : [];
    if (after && findings.every(changeWins)) {
      item.fill([{ values: overlay(after, item.key), count: 1 }]);
      item.duplicates = false;
      item.source = table.source;
    }
    return findings;
  }
  const differences = (values: Row): Row | undefined =>
    disagreement(values, before ?? after, item.key, before ? rules.delta : [], true);
  const index = before ? pickRow(item, [...item.rows.keys()], differences) : 0;
  const row = item.rows[index] as ItemRow;
  const found = differences(row.values);
  const kind = before ? (after ? 'updateMismatch' : 'deleteMismatch') : 'insertExists';
  const sides = { row: row.values, change: after ?? before ?? {}, found: found ?? {}, isWhole: true };
  const findings = found || !before ? [byLatest(kind, rules, table, sides)] : [];
  const wins = findings.every(changeWins);
  if (after) {
    const values = overlay(wins ? after : row.values, deltasOf(rules, row.values, before, after, true));
    item.fill(item.rows.with(index, { ...row, values: overlay(values, item.key) }));
  } else if (wins) {
    item.fill(without(item.rows, index));
  }
  return findings;
}
