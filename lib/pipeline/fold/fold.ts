import { TrailError } from '../../base/errors.ts';
import type { Hooks } from '../../base/hooks.ts';
import { columnOf, type Row } from '../../base/values/value.ts';
import { itemKeyOf } from '../map/item-key.ts';
import { isRowOp, type Op, type RowOp, type TableDescriptor } from '../map/op.ts';
import type { PlanLookups, PlannedPart, PlannedStep, SegmentNote } from '../plan/slice.ts';
import { fill, type WorkingItems } from './item.ts';
import { collapse } from './multiset.ts';
import type { ConflictRecord, Finding } from './record.ts';
import { RowFold } from './row-fold.ts';
import type { ItemRules, Rulebook } from './rulebook.ts';

/** An op with all that it refers to. */
export interface Task<Kind extends Op = Op> {
  readonly op: Kind;
  readonly part: PlannedPart;
  readonly table: TableDescriptor;
  readonly note: SegmentNote;
}

export interface Folded {
  readonly records: ConflictRecord[];
  /** The ops that took effect, or were resolved by a rule. */
  readonly changes: number;
  /** The first op that abends. The cells then hold half of its transaction, and must not be written. */
  readonly failure?: { readonly index: number; readonly error: TrailError };
}

export function tasksOf({ parts }: PlannedStep, { tables, segments }: PlanLookups): Task[] {
  const tasks: Task[] = [];
  for (const part of parts) {
    for (const op of part.ops) {
      tasks.push({ op, part, table: tables[op.table] as TableDescriptor, note: segments[op.segment] as SegmentNote });
    }
  }
  return tasks;
}

/** Applies the tasks to the cells, in order. It reads nothing else, so the same rows give the same outcome. */
export function fold(tasks: readonly Task[], cells: WorkingItems, rulebook: Rulebook, hooks: Hooks): Folded {
  const records: ConflictRecord[] = [];
  let changes = 0;
  for (const [index, task] of tasks.entries()) {
    const { op, part, table, note } = task;
    if (op.op === 'discard') {
      const { kind, message, source, text } = op;
      const resolution = kind === 'skipped' ? 'skip' : 'discard';
      records.push({ kind, resolution, message, table: source, ...placeOf(task), text });
    }
    if (!isRowOp(op)) continue;
    const rules = rulebook.of(table, note.preset, part);
    try {
      const isSkipped = rulebook.isSkipped(part);
      const findings = isSkipped ? skip(op, table, rules, cells) : attempt(op, table, rules, cells, hooks);
      for (const finding of findings) records.push(recordOf(task, finding));
      if (!isSkipped && findings[0]?.resolution !== 'discard') changes++;
    } catch (error) {
      if (!(error instanceof TrailError)) throw error;
      return { records, changes, failure: { index, error: error.at(placeOf(task)) } };
    }
  }
  return { records, changes };
}

function attempt(op: RowOp, table: TableDescriptor, rules: ItemRules, cells: WorkingItems, hooks: Hooks): Finding[] {
  try {
    const rowFold = new RowFold(op, table, rules, cells, hooks.row);
    rowFold.run();
    return rowFold.findings;
  } catch (error) {
    if (!(error instanceof TrailError) || error.handling !== 'discardable' || rules.onError === 'abend') throw error;
    return [{ kind: error.kind, resolution: 'discard', message: error.message }, ...undouble(op, table, rules, cells)];
  }
}

function skip(op: RowOp, table: TableDescriptor, rules: ItemRules, cells: WorkingItems): Finding[] {
  return [{ kind: 'skipped', resolution: 'skip' }, ...undouble(op, table, keepingTheRow(rules), cells)];
}

/** A row that was to make room for another stays, so the key has to be collapsed without it. */
function undouble(op: RowOp, table: TableDescriptor, rules: ItemRules, cells: WorkingItems): Finding[] {
  const findings: Finding[] = [];
  const cell = op.settles ? cells.at(table, op.key) : undefined;
  if (cell && !cell.duplicates && cell.rows.length > 1) {
    cell.watched = 'all';
    fill(cell, collapse(table, rules, cell.rows, findings));
  }
  return findings;
}

export function keepingTheRow(rules: ItemRules): ItemRules {
  return { ...rules, insertExists: 'ignore', latest: undefined };
}

export function placeOf({ op, part, note }: Task): Pick<ConflictRecord, 'trail' | 'segment' | 'line' | 'xid' | 'csn'> {
  return { trail: note.trail, segment: note.segment, line: op.line, xid: part.xid, csn: part.csn };
}

export function recordOf(task: Task, finding: Finding): ConflictRecord {
  const { op, table } = task;
  const row = isRowOp(op) ? op : undefined;
  const image = row ? (row.before ?? row.after) : finding.found;
  const hasRowKey = table.rowKey.length > 0 && !row?.whole;
  const rowKey: Row = Object.fromEntries(table.rowKey.map((name) => [name, columnOf(image, name) ?? null]));
  return {
    ...finding,
    table: table.source,
    target: table.target,
    key: hasRowKey && image ? rowKey : row && itemKeyOf(table.keySchema, row.key),
    ...placeOf(task),
    change: { op: op.op, before: row?.before, after: row?.after },
  };
}
