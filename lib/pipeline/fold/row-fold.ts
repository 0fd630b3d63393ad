import { TrailError } from '../../base/errors.ts';
import type { Hooks } from '../../base/hooks.ts';
import { compareNumbers, isNumeric, type Numeric } from '../../base/values/number.ts';
import { columnOf, overlay, type Row, sameValue, type Value } from '../../base/values/value.ts';
import { runRowHook } from '../map/hook.ts';
import { compute, hasDefaultKey } from '../map/item-key.ts';
import type { RowOp, TableDescriptor } from '../map/op.ts';
import { checkStorable } from '../map/types.ts';
import { type CountedRow, fill, type WorkingItem, type WorkingItems, without } from './item.ts';
import { addDuplicate, collapse, disagreement, mergeOver, pickRow } from './multiset.ts';
import type { Finding } from './record.ts';
import { byLatest, byRule, changeWins, deltasOf } from './resolve.ts';
import type { ItemRules } from './rulebook.ts';
import { withoutStamp } from './stamp.ts';

/** One change of one row. It takes effect on the cells whole or, if it throws, not at all. */
export class RowFold {
  readonly findings: Finding[] = [];
  readonly #op: RowOp;
  readonly #table: TableDescriptor;
  readonly #rules: ItemRules;
  readonly #hook: Hooks['row'];
  readonly #cell: WorkingItem;
  /** Where the row ends. */
  readonly #destination: WorkingItem;

  constructor(op: RowOp, table: TableDescriptor, rules: ItemRules, cells: WorkingItems, hook: Hooks['row']) {
    this.#op = op;
    this.#table = table;
    this.#rules = rules;
    this.#hook = op.whole ? undefined : hook;
    this.#cell = cells.at(table, op.key);
    this.#destination = op.to === undefined ? this.#cell : cells.at(table, op.to);
  }

  run(): void {
    const { op, before, after = {}, whole, to } = this.#op;
    const cell = this.#cell;
    if (op !== 'update' || to !== undefined || whole || this.#hook || this.#table.computed.length > 0) {
      cell.watched = 'all';
      this.#destination.watched = 'all';
    }
    cell.watch(before);
    cell.watch(after);
    if (op === 'sequence') this.#advance(after);
    else if (op === 'insert') this.#place(this.#arrive(this.#shape(after, undefined)));
    else if (cell.rows.length === 0) this.#missing();
    else this.#existing();
  }

  #advance(after: Row): void {
    const row = this.#cell.rows[0]?.[0];
    const order = isNumeric(row?.value) ? compareNumbers(after.value as Numeric, row.value) : undefined;
    const isAhead = order === undefined || (this.#op.falls ? order < 0 : order > 0);
    if (isAhead) this.#place([[this.#finish(overlay(row, after)), 1]]);
  }

  #missing(): void {
    const { op, before, after = {}, ifMissing } = this.#op;
    if (ifMissing === 'ignore') return;
    if (ifMissing !== 'insert') {
      const kind = op === 'delete' ? 'deleteMissing' : 'updateMissing';
      const finding: Finding = ifMissing ? { kind, resolution: 'insert' } : byRule(kind, this.#rules, this.#table);
      this.findings.push(finding);
      if (!changeWins(finding)) return;
    }
    const image = this.#op.whole ? after : { ...before, ...after };
    const [moved, ...others] = this.#op.duplicates ? [] : this.#destination.rows;
    // A key change that is delivered twice finds the row already at its new key, with the columns that it lacks.
    if (moved) this.#place([[this.#shape(overlay(moved[0], image), moved[0]), 1], ...others]);
    else this.#place(this.#arrive(this.#shape(image, undefined)));
  }

  #existing(): void {
    const { op, before, after = {}, whole = false } = this.#op;
    const cell = this.#cell;
    const differences = (row: Row): Row | undefined => disagreement(row, before, cell.key, this.#rules.delta, whole);
    const index = pickRow(cell, differences);
    const [row] = cell.rows[index] as CountedRow;
    this.#checkRowKey(row, before);
    const found = differences(row);
    const wins = !found || this.#resolveMismatch(row, found);
    if (op === 'delete') {
      if (wins || this.#op.settles) this.#leave(wins ? without(cell.rows, index) : cell.rows);
      return;
    }
    const deltas = this.#rules.delta.length > 0 ? deltasOf(this.#rules, row, before ?? {}, after, whole) : undefined;
    const changed = wins ? overlay(whole ? undefined : row, after) : row;
    const next = deltas ? overlay(changed, deltas) : changed;
    if (wins && this.#destination !== cell) {
      const arrived = this.#arrive(this.#shape(next, row));
      this.#destination.measure(arrived);
      this.#leave(without(cell.rows, index));
      this.#place(arrived);
    } else {
      const kept = wins ? this.#shape(next, row) : this.#finish(next, cell);
      const rest = cell.duplicates && addDuplicate(this.#table, without(cell.rows, index), kept);
      this.#leave(rest || cell.rows.with(index, [kept, 1]));
    }
  }

  #resolveMismatch(row: Row, found: Row): boolean {
    const { op, before = {}, after, whole: isWhole = false } = this.#op;
    const { latest } = this.#rules;
    if (latest !== undefined) this.#cell.watch({ [latest]: null });
    const kept = latest !== undefined && !isWhole && latest in before ? { [latest]: before[latest] as Value } : {};
    const change = after ? { ...kept, ...after } : before;
    const kind = op === 'delete' ? 'deleteMismatch' : 'updateMismatch';
    const finding = byLatest(kind, this.#rules, this.#table, { row, change, found, isWhole });
    this.findings.push(finding);
    return changeWins(finding);
  }

  /** The destination's rows once this one has come to it. */
  #arrive(row: Row): CountedRow[] {
    const { op, after = {}, duplicates, whole = false } = this.#op;
    const { rows, key } = this.#destination;
    const [first, ...others] = rows;
    if (!first) return [[row, 1]];
    this.#checkRowKey(first[0], row);
    if (duplicates) return addDuplicate(this.#table, rows, row);
    const found = disagreement(first[0], row, key, [], whole);
    if (this.#mayShare(found)) return [...rows, [row, 1]];
    const sides = { row: first[0], change: { ...after, ...row }, found: found ?? {}, isWhole: whole };
    const finding = byLatest('insertExists', this.#rules, this.#table, sides);
    this.findings.push(finding);
    const winner = !changeWins(finding) ? first[0] : whole ? row : mergeOver(this.#table, first[0], row);
    const deltas = op === 'insert' ? deltasOf(this.#rules, first[0], undefined, after, whole) : {};
    return [[this.#finish(overlay(winner, deltas)), 1], ...others];
  }

  /** Where inserts may be delivered twice, one that finds its key taken is more likely that than half of a shift. */
  #mayShare(found: Row | undefined): boolean {
    const { op, shares } = this.#op;
    if (shares === undefined) return false;
    if (op !== 'insert' || (this.#rules.insertExists === 'abend' && this.#rules.latest === undefined)) return true;
    return shares === 'later' && found !== undefined;
  }

  #leave(rows: readonly CountedRow[]): void {
    const cell = this.#cell;
    const mustCollapse = this.#op.settles && !cell.duplicates;
    fill(cell, mustCollapse ? collapse(this.#table, this.#rules, rows, this.findings) : rows);
  }

  #place(rows: readonly CountedRow[]): void {
    const cell = this.#destination;
    const wasEmpty = cell.rows.length === 0;
    fill(cell, rows);
    cell.duplicates = this.#op.duplicates === true;
    if (wasEmpty || !this.#op.whole) cell.source = this.#table.source;
  }

  /** The row as it is stored, after the user's hook. */
  #shape(proposed: Row, current: Row | undefined): Row {
    if (!this.#hook) return this.#finish(proposed);
    const { op, before, after } = this.#op;
    const { source: table, target } = this.#table;
    const change = { op: op === 'insert' ? op : ('update' as const), table, before, after };
    const input = {
      change,
      target,
      current: current ?? this.#destination.rows[0]?.[0],
      proposed: overlay({}, proposed),
    };
    const row = withoutStamp(runRowHook(this.#hook, input));
    for (const name in row) checkStorable(row[name] as Value, name);
    return this.#finish(row);
  }

  #finish(image: Row, { key } = this.#destination): Row {
    const row = overlay(undefined, image);
    if (!this.#op.whole) recompute(this.#table, row);
    return Object.assign(row, key);
  }

  /** Templates can give two rows one key, as `{A}#{B}` does for `x#`, `y` and `x`, `#y`. */
  #checkRowKey(row: Row, image: Row | undefined): void {
    const { keySchema, rowKey, isKeyless, source } = this.#table;
    if (hasDefaultKey(keySchema) || isKeyless || this.#op.whole) return;
    for (const name of rowKey) {
      const [own, other] = [columnOf(row, name), columnOf(image, name)];
      if (own === undefined || other === undefined || name in this.#cell.key || sameValue(own, other)) continue;
      throw new TrailError('badItemKey', `two rows of ${source} that differ in ${name} get the same item keys`);
    }
  }
}

/** Sets the row's index keys and TTL from its columns. */
export function recompute({ computed }: TableDescriptor, row: Row): void {
  for (const attribute of computed) {
    const value = compute(attribute, row);
    if (value === undefined) delete row[attribute.name];
    else row[attribute.name] = value;
  }
}
