import { TrailError } from '../../base/errors.ts';
import { plainText } from '../../base/values/print.ts';
import { columnOf, type Row, type Value } from '../../base/values/value.ts';
import type { FormatName } from '../../config/formats.ts';
import type { RowChange } from '../formats/event.ts';
import type { Origin } from '../read/transaction.ts';
import type { Effect, RowEffect } from './effect.ts';
import { defaultKey, keylessKey, keyTextOf, templateKey } from './item-key.ts';
import type { Mapping } from './mapping.ts';
import type { Filtered } from './where.ts';

/** An effect, and what the planner needs to route it. */
export interface Mapped {
  readonly effect: Effect;
  readonly segment: string;
  readonly format: FormatName;
  /** Absent for an effect that touches no item. */
  readonly mapping?: Mapping;
  /** The images on source columns, dropped ones too. */
  readonly before?: Row;
  readonly after?: Row;
}

/** Zero, empty or the start of 1970: what stands in a NOT NULL column that was not logged. */
const FILLER = /^(?:null|0|false||\[\]|\{\}|AA==|1970-01-01(?:[T ]00:00:00(?:\.0+)?Z?)?|00:00:00Z?)$/;

/** Maps one row's change. Undefined if `where` leaves it out. */
export function mapRowChange(mapping: Mapping, change: RowChange, origin: Origin): Mapped | undefined {
  mapping.checkKey();
  const { columns, filter } = mapping;
  const typedAfter = columns.typed(change.after, origin.format);
  const typedBefore = columns.typed(change.before, origin.format);
  const logged = change.keyOnly && typedBefore ? withoutFillers(mapping, typedBefore) : typedBefore;
  const typed: Filtered = {
    op: change.op,
    before: change.op === 'insert' ? undefined : withKeyColumns(mapping, logged, typedAfter),
    after: change.op === 'delete' ? undefined : typedAfter,
  };
  const filtered = filter ? filter.apply(typed) : typed;
  if (!filtered) return undefined;
  const { before, after } = filtered;
  const [oldRow, newRow] = [columns.project(before), columns.project(after)];
  const key = keyOf(mapping, before ?? after ?? {}, oldRow ?? newRow ?? {}, filtered.op);
  const mayMove = before && after && touchesKey(mapping, before, after);
  const last = mayMove ? { ...before, ...after } : (before ?? after ?? {});
  const to = mayMove ? keyOf(mapping, last, { ...oldRow, ...newRow }, 'insert') : key;
  const effect = {
    type: filtered.op,
    table: 0,
    segment: 0,
    line: origin.line,
    key,
    to: to === key ? undefined : to,
    before: oldRow,
    after: newRow,
    arrival: after && mayHaveDuplicates({ mapping, before, after }) ? 'duplicate' : undefined,
    ifMissing: filtered.ifMissing,
  } as RowEffect;
  return { effect, segment: origin.segment, format: origin.format, mapping, before, after };
}

/** Maps a write that was captured at another site. Its images are items already, and its key is its own. */
export function mapCaptured(mapping: Mapping, change: RowChange, itemKey: Row, origin: Origin): Mapped {
  const { keySchema, target } = mapping.descriptor;
  if (Object.keys(itemKey).length !== keySchema.length || keySchema.some(({ name }) => !(name in itemKey))) {
    throw new TrailError('badItemKey', `the other site's ${target} has other keys than this one`);
  }
  const { before, after } = change;
  const key = keyTextOf(keySchema, itemKey);
  const { rename = {} } = mapping.entry;
  const asColumns = (item: Row | undefined): Row | undefined =>
    item && { ...item, ...Object.fromEntries(Object.entries(rename).map(([name, to]) => [name, item[to] ?? null])) };
  return {
    effect: { type: 'captured', table: 0, segment: 0, line: origin.line, key, before, after },
    segment: origin.segment,
    format: origin.format,
    mapping,
    before: asColumns(before),
    after: asColumns(after),
  };
}

function withoutFillers({ sortedKey, isKeyless }: Mapping, before: Row): Row {
  const isWhole = Object.entries(before).some(
    ([column, value]) => !sortedKey.includes(column) && !FILLER.test(plainText(value)),
  );
  if (isKeyless || isWhole) return before;
  return Object.fromEntries(Object.entries(before).filter(([column]) => sortedKey.includes(column)));
}

/** A key column that the before image leaves out has not changed. */
function withKeyColumns({ sortedKey }: Mapping, before: Row | undefined, after: Row | undefined): Row {
  let whole = before ?? {};
  for (const column of sortedKey) {
    const value = columnOf(whole, column) === undefined ? columnOf(after, column) : undefined;
    if (value !== undefined) whole = { ...whole, [column]: value };
  }
  return whole;
}

function touchesKey({ isKeyless, sortedKey, itemKeyColumns }: Mapping, before: Row, after: Row): boolean {
  const differs = (column: string): boolean => column in after && after[column] !== before[column];
  return isKeyless || sortedKey.some(differs) || itemKeyColumns.some(differs);
}

function keyOf(mapping: Mapping, image: Row, attributes: Row, op: RowChange['op']): string {
  const { sortedKey, itemKeys, itemKeyColumns, state } = mapping;
  for (const column of sortedKey) {
    if (columnOf(image, column) === undefined) throw lacks(op, state.source, `its key column ${column}`);
  }
  if (mapping.isKeyless && op !== 'insert' && Object.keys(image).length === 0) {
    throw lacks(op, state.source, 'the before image by which a row with no key is found');
  }
  if (itemKeys.length === 0) {
    if (mapping.isKeyless) return keylessKey(state.source, mapping.descriptor.rowKey, attributes);
    return defaultKey(mapping.speltSource, sortedKey, image);
  }
  for (const column of itemKeyColumns) {
    const value: Value | undefined = columnOf(image, column);
    const which = op === 'insert' ? column : `the old value of ${column}`;
    if (value === undefined) throw lacks(op, state.source, `${which}, which is in the item's keys`);
  }
  return templateKey(itemKeys, image);
}

function lacks(op: string, source: string, what: string): TrailError {
  return new TrailError('missingColumn', `the ${op} of ${source} lacks ${what}`);
}

/** True if the table is keyless, or the row's key has a NULL once the change is made. */
export function mayHaveDuplicates({ mapping, before, after }: Pick<Mapped, 'mapping' | 'before' | 'after'>): boolean {
  const isNull = (column: string): boolean => {
    const value = columnOf(after, column);
    return (value === undefined ? columnOf(before, column) : value) === null;
  };
  return mapping !== undefined && (mapping.isKeyless || mapping.sortedKey.some(isNull));
}
