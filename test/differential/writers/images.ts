// What every writer shares: which columns a change logs, and under what names.
import { isKey } from '../columns.ts';

export const SCHEMA = 's';

export const sourceName = (table) => `${SCHEMA}.${table.name}`;
export const loggedName = ({ table, partition }) => (partition ? `${table.name}_${partition}` : table.name);
export const keyNames = (columns) => columns.filter(isKey).map(({ name }) => name);
export const isoTime = ({ timeMs }) => new Date(timeMs).toISOString();
export const changedColumns = ({ columns, before, after }) => columns.filter(({ id }) => before[id] !== after[id]);
export const changesKey = (change) => change.op === 'update' && changedColumns(change).some(isKey);

/** These are the ways in which a tool spells a value. */
export const asStored = (_column, value) => value;
export const withNestedJson = ({ kind }, value) => (kind === 'json' && value !== null ? JSON.parse(value) : value);
export const asText = (_column, value) => (value === null ? null : String(value));

export function imageOf(columns, row, spell = asStored) {
  return row && Object.fromEntries(columns.map((column) => [column.name, spell(column, row[column.id])]));
}

/** Picks one of the styles of image that a tool has beside whole ones. */
export function drawImages(traits, ...styles: string[]) {
  return styles.find((style) => traits.uses(style)) ?? 'wholeImages';
}

/** The columns in a change's two images. */
export function loggedColumns({ images, omitsOldLobs, hasToast }, change) {
  const { op, table, columns } = change;
  if (op === 'insert') return { before: [], after: columns };
  const changed = op === 'update' ? changedColumns(change) : [];
  const isInBefore = (column) => {
    if (column.kind === 'lob' && omitsOldLobs) return false;
    if (table.isKeyless || images === 'wholeImages' || isKey(column)) return true;
    return images === 'compressedImages' && changed.includes(column);
  };
  const isInAfter = (column) => {
    if (changed.includes(column)) return true;
    if (images === 'compressedImages') return isKey(column);
    return !(hasToast && column.kind === 'lob' && change.after[column.id] !== null);
  };
  return { before: columns.filter(isInBefore), after: op === 'delete' ? [] : columns.filter(isInAfter) };
}

export function imagesOf(writer, change) {
  const { before, after } = loggedColumns(writer, change);
  return { before: imageOf(before, change.before, writer.spell), after: imageOf(after, change.after, writer.spell) };
}

/** The lines of a tool that logs committed transactions one after another. */
export function linesOf(transactions, recordsOf) {
  return transactions
    .filter(({ isRolledBack }) => !isRolledBack)
    .flatMap((one) => recordsOf(one).map((record) => ({ transaction: one.number, text: JSON.stringify(record) })));
}
