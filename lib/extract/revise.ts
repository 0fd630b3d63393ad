// Brings what is known of a table up to date, and writes the records that do the same for the target.
import { findName } from '../config/names.ts';
import type { KnownColumn, KnownPart, KnownTable, ValueForm } from '../state/stored/extract.ts';
import { needsOf } from './needs.ts';
import type { Described, DescribedColumn } from './postgres/description.ts';
import type { LoggedColumn } from './postgres/pgoutput.ts';
import { declaredTypeOf, isPlainText, membersOf, printerOf, TEXT_FORM } from './postgres/values.ts';
import { type Printing, partitionOf } from './rows.ts';
import type { Transaction } from './transaction.ts';

/** The version of a column whose change the stream has shown. The catalog will show it again, and it counts only once. */
const COUNTED = '';

export function newTable(name: string, described: Described): KnownTable {
  const { oid, isPartitioned, width, keys } = described;
  const columns = described.columns.filter(({ isLogged }) => isLogged).map(knownOf);
  return { name, oid, isPartitioned, columns, width, keys, parts: [], formerParts: [], stale: [] };
}

/** Its rows are all to be loaded again, in the place of those that the target has. */
export function unloaded(table: KnownTable): KnownTable {
  return { ...table, parts: [], formerParts: [], stale: [], mustEmpty: true };
}

/** Writes the table's record. With no columns, it only gives the types in which to read the DDL that follows. */
export function declare(transaction: Transaction, { name, columns, keys }: KnownTable, hasColumns = true): void {
  const names = hasColumns ? columns.map((column) => column.name) : undefined;
  transaction.record('table', { table: name, ...keys, columns: names, types: typesOf(columns) });
}

/** `isExact` if this is the very place in the log at which the table came to be as it is described. */
export function reviseByCatalog(
  transaction: Transaction,
  printing: Printing,
  table: KnownTable,
  described: Described,
  isExact: boolean,
): KnownTable {
  const logged = described.columns.filter(({ isLogged }) => isLogged);
  const files = new Map(described.parts.map(({ oid, file }) => [oid, file]));
  // With no trigger to tell of a rewrite, a new file may be one. After a truncate the earlier file is not known.
  const moved = transaction.known.isTracked
    ? []
    : table.parts.filter(({ oid, file }) => file !== (files.get(oid) ?? file));
  const isRewritten = table.isRewritten === true || moved.length > 0;
  const { width, keys } = described;
  const parts = withParts(transaction, table, described);
  const next = { ...table, ...parts, columns: logged.map(knownOf), width, keys, isRewritten: undefined };
  const isFollowed = isExact && canFollow(table.columns, logged);
  const field = isFollowed ? 'number' : 'name';
  const formerOf = new Map(table.columns.map((column) => [column[field], column]));
  if (isFollowed) writeDdl(transaction, printing, table, next, logged);
  if (declarationOf(table) !== declarationOf(next)) declare(transaction, next);
  const stale = logged.filter((column) => {
    const former = formerOf.get(column[field]);
    // A column that is no longer generated comes with its values.
    if (!former) return isFollowed && (isRewritten || column.number <= table.width);
    const isAltered = former.version !== COUNTED && former.version !== column.version;
    return (
      table.stale.includes(former.name) ||
      isRetyped(former, column) ||
      (isRewritten && isAltered) ||
      hasLostLabel(former, column)
    );
  });
  const passed = logged.find(({ number, [field]: own }) => (formerOf.get(own)?.number ?? number) !== number);
  if (passed && hasRows(next)) transaction.ask(table.name, `a new column under the old name ${passed.name}`, true);
  // PostgreSQL lets a partition go unlogged for a while, and a new file is all that this leaves.
  const isExplained = logged.some((column) => formerOf.get(column[field])?.version !== column.version);
  const loaded = new Set(next.parts.flatMap(({ oid, isLoaded }) => (isLoaded ? oid : [])));
  if (table.isPartitioned && moved.some(({ oid, file }) => file !== undefined && loaded.has(oid)) && !isExplained)
    transaction.ask(table.name, 'the rewrite of a partition, if it was by SET UNLOGGED and not by a vacuum,', false);
  const names = stale.flatMap((column) => (column === passed ? [] : column.name));
  return withStale(transaction, printing, next, names);
}

export function reviseLabels(
  transaction: Transaction,
  printing: Printing,
  table: KnownTable,
  described: Described,
): KnownTable {
  const stale = new Set(table.stale);
  const columns = table.columns.map((former) => {
    const column = described.columns.find(({ number, type }) => number === former.number && type === former.type);
    if (column && hasLostLabel(former, column)) stale.add(former.name);
    return column ? { ...former, labels: column.labels } : former;
  });
  return withStale(transaction, printing, { ...table, columns }, [...stale]);
}

/** The stream shows only the columns' names and types. `forms` has those of the types that are new. */
export function reviseByStream(
  transaction: Transaction,
  printing: Printing,
  table: KnownTable,
  logged: readonly LoggedColumn[],
  forms: ReadonlyMap<number, ValueForm>,
): KnownTable {
  const formerOf = new Map(table.columns.map((column) => [column.name, column]));
  const stale = table.stale.filter((name) => logged.some((column) => column.name === name));
  const columns = logged.map(({ name, type, modifier }): KnownColumn => {
    const former = formerOf.get(name);
    const form = former?.type === type ? former.form : (forms.get(type) ?? TEXT_FORM);
    const column = { ...former, name, type, modifier, form };
    if (!former || !isRetyped(former, column)) return column;
    stale.push(name);
    return { ...column, version: COUNTED, labels: undefined };
  });
  const next = { ...table, columns };
  if (declarationOf(table) !== declarationOf(next)) declare(transaction, next);
  return withStale(transaction, printing, next, [...new Set(stale)]);
}

/** True if the stream's columns are the known ones, in any order. */
export function hasColumns({ columns }: KnownTable, logged: readonly LoggedColumn[]): boolean {
  const spell = ({ name, type, modifier }: LoggedColumn | KnownColumn): string => `${type} ${modifier} ${name}`;
  const known = new Set(columns.map(spell));
  return columns.length === logged.length && logged.every((column) => known.has(spell(column)));
}

/** For partitions that have been dropped or detached. */
export function withoutParts(
  transaction: Transaction,
  table: KnownTable,
  isGone: (part: KnownPart) => boolean,
): Pick<KnownTable, 'parts' | 'formerParts'> {
  const gone = table.parts.filter(isGone);
  for (const { oid } of gone)
    transaction.record('truncate', { table: table.name, tablePartition: partitionOf(table, oid) });
  return {
    parts: table.parts.filter((part) => !gone.includes(part)),
    formerParts: [...table.formerParts, ...gone.map(({ oid }) => oid)],
  };
}

/** A part that has left its table, the publication or the log for a while has changes that the log lacks. */
function withParts(
  transaction: Transaction,
  table: KnownTable,
  described: Described,
): Pick<KnownTable, 'parts' | 'formerParts'> {
  const present = new Map(described.parts.map((part) => [part.oid, part]));
  const { parts, formerParts } = withoutParts(transaction, table, ({ oid }) => !present.has(oid));
  const revised = parts.map((part) => {
    const { file, membership, isInLog = false } = present.get(part.oid) ?? {};
    return { ...part, file, isLoaded: part.isLoaded && isInLog && membership === part.membership };
  });
  return { parts: revised, formerParts };
}

/** False where the stream has shown a change that no note told of, or where names have passed between columns. */
function canFollow(former: readonly KnownColumn[], present: readonly DescribedColumn[]): boolean {
  const numbers = new Set(present.map(({ number }) => number));
  const holders = new Map(
    former.flatMap(({ name, number = 0 }) => (numbers.has(number) ? [[name, number] as const] : [])),
  );
  return (
    former.every(({ number }) => number !== undefined) &&
    present.every(({ name, number }) => (holders.get(name) ?? number) === number)
  );
}

function writeDdl(
  transaction: Transaction,
  { moneyDigits }: Printing,
  former: KnownTable,
  next: KnownTable,
  columns: readonly DescribedColumn[],
): void {
  const write = (action: string, column: string, more?: object, fill?: string): void =>
    transaction.record('ddl', { table: former.name, action, column, ...more }, fill);
  const names = new Map<number | undefined, string>(columns.map(({ number, name }) => [number, name]));
  for (const { number, name } of former.columns) if (!names.has(number)) write('dropColumn', name);
  for (const { number, name } of former.columns)
    if ((names.get(number) ?? name) !== name) write('renameColumn', name, { to: names.get(number) });
  const added = columns.filter(({ number }) => !former.columns.some((column) => column.number === number));
  if (added.length > 0) declare(transaction, next, false);
  for (const { name, fill, form } of added) {
    const [text] = fill === null ? [] : membersOf(fill, form.delimiter);
    write('addColumn', name, {}, typeof text === 'string' ? printerOf(form, moneyDigits)(text) : undefined);
  }
}

/**
 * A stale column is read again, and written over the items as an update. That cannot be done where its old values
 * decided which item a row has, or may have by a hook, so there the operator is asked.
 */
function withStale(transaction: Transaction, { config }: Printing, table: KnownTable, stale: string[]): KnownTable {
  if (stale.length === 0 || !hasRows(table)) return { ...table, stale: [] };
  const { all, isKeyless } = needsOf(config, table.name, table.keys);
  const names = table.columns.map(({ name }) => name);
  const deciding = all.map(({ column }) => findName(names, column));
  const isUnsure = isKeyless || config.hooks !== undefined || deciding.includes(undefined);
  const asked = stale.filter((name) => isUnsure || deciding.includes(name));
  if (asked.length > 0) transaction.ask(table.name, `a new type or default for ${asked.join(', ')}`, true);
  return { ...table, stale: stale.filter((name) => !asked.includes(name)) };
}

function hasRows({ parts }: KnownTable): boolean {
  return parts.some(({ isLoaded }) => isLoaded);
}

function hasLostLabel({ labels = [] }: KnownColumn, present: DescribedColumn): boolean {
  return labels.some((label) => !present.labels.includes(label));
}

function isRetyped(former: KnownColumn, present: KnownColumn): boolean {
  const isSame = former.type === present.type && former.modifier === present.modifier;
  return !isSame && !(isPlainText(former.form) && isPlainText(present.form));
}

function knownOf({ isLogged: _, fill: __, ...column }: DescribedColumn): KnownColumn {
  return column;
}

function typesOf(columns: readonly KnownColumn[]): Record<string, string | undefined> {
  return Object.fromEntries(columns.map(({ name, form }) => [name, declaredTypeOf(form)]));
}

/** A partition may have its columns in another order. */
function declarationOf({ columns, keys }: KnownTable): string {
  return JSON.stringify([columns.map(({ name, form }) => `${declaredTypeOf(form)} ${name}`).sort(), keys]);
}
