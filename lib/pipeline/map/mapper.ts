import { type ErrorKind, TrailError } from '../../base/errors.ts';
import type { Hooks } from '../../base/hooks.ts';
import type { Telemetry } from '../../base/ports.ts';
import { addNumbers, compareNumbers, multiplyNumbers } from '../../base/values/number.ts';
import { printRow } from '../../base/values/print.ts';
import type { Row } from '../../base/values/value.ts';
import { findName, isWildcard } from '../../config/names.ts';
import { rulesOf } from '../../config/rules.ts';
import type { Config } from '../../config/schema.ts';
import type { TrailSettings } from '../../config/trail-settings.ts';
import type { Change, Ddl, RowChange } from '../formats/event.ts';
import { traitsOf } from '../formats/registry.ts';
import type { Logged, Origin } from '../read/transaction.ts';
import { withDdl, withPrimaryKey } from '../schema/table-state.ts';
import type { ScanEffect } from './effect.ts';
import { runChangeHook } from './hook.ts';
import { defaultKey, templateKey } from './item-key.ts';
import type { Mapping } from './mapping.ts';
import { type Mapped, mapCaptured, mapRowChange } from './row-change.ts';
import type { Table, Tables } from './tables.ts';
import { checkStorable } from './types.ts';

/** What the changes of one transaction come to. */
export interface MappedChanges {
  readonly effects: Mapped[];
  /** How many were of tables that are not mapped. */
  unmapped: number;
}

export interface MapperContext {
  readonly config: Config;
  readonly hooks: Hooks;
  readonly telemetry: Pick<Telemetry, 'warn'>;
  readonly isCaptured?: boolean;
}

/** Turns source changes into effects on the targets. */
export class Mapper {
  readonly #config: Config;
  readonly #hooks: Hooks;
  readonly #tables: Tables;
  readonly #telemetry: Pick<Telemetry, 'warn'>;
  readonly #isCaptured: boolean;
  readonly #warned = new Set<Table>();
  readonly #withoutDelta = new WeakSet<Mapping>();

  constructor({ config, hooks, telemetry, isCaptured = false }: MapperContext, tables: Tables) {
    this.#isCaptured = isCaptured;
    this.#config = config;
    this.#hooks = hooks;
    this.#tables = tables;
    this.#telemetry = telemetry;
  }

  /** Maps the changes of every table, or of the one named. Throws what `onError` does not discard. */
  map(changes: readonly Logged[], trail: TrailSettings, only?: string): MappedChanges {
    const result: MappedChanges = { effects: [], unmapped: 0 };
    for (const logged of changes) this.#mapOne(logged, trail, result, only);
    return result;
  }

  skip(changes: readonly Logged[]): MappedChanges {
    const effects = changes.map((logged) => this.#discard(logged, 'skipped', 'an operator skipped its transaction'));
    return { effects, unmapped: 0 };
  }

  #mapOne(logged: Logged, trail: TrailSettings, result: MappedChanges, only?: string): void {
    const { effects } = result;
    let table: Table | undefined;
    try {
      const change = this.#afterHook(logged.change);
      if (!change) return;
      table = this.#tableOf(change);
      if (only !== undefined && table !== this.#tables.find(only)) return;
      if (table.entries.length === 0) this.#skipUnmapped(table, result);
      else this.#mapTable(table, change, logged, trail, effects);
    } catch (error) {
      const [entry] = (table ?? this.#tables.find(logged.change.table)).entries;
      effects.push(this.#discardOrThrow(error, entry?.onError, logged));
    }
  }

  /** A record of a change that is left out. It holds no column that the configuration drops. */
  #discard(logged: Logged, kind: ErrorKind | 'skipped', message: string): Mapped {
    const { change } = logged;
    const { entries } = this.#tables.find(change.table);
    const isKept = (name: string): boolean =>
      entries.length === 0 ||
      entries.some(({ columns, drop = [] }) => (columns ? findName(columns, name) : !findName(drop, name)));
    const print = (image: Row | undefined): string =>
      image ? printRow(Object.fromEntries(Object.entries(image).filter(([name]) => isKept(name)))) : 'null';
    const text = isRowChange(change)
      ? `{"op":"${change.op}","before":${print(change.before)},"after":${print(change.after)}}`
      : JSON.stringify(change);
    return discardOf(logged, { kind, message, source: change.table, text });
  }

  #afterHook(change: Change): Change | undefined {
    const hook = this.#hooks.change;
    return hook && isRowChange(change) && !change.itemKey ? runChangeHook(hook, change) : change;
  }

  /** A captured write names its target, and takes the rules of the first entry that fills it. */
  #tableOf(change: Change): Table {
    if (!isRowChange(change) || !change.itemKey) return this.#tables.find(change.table);
    const entry = this.#config.tables.find(({ target }) => target === change.table);
    if (entry) return this.#tables.find(entry.source);
    throw new TrailError('unmappedTable', `the other site writes to ${change.table}, which is no target here`);
  }

  #skipUnmapped(table: Table, result: MappedChanges): void {
    const { source } = table.state;
    if (this.#config.unmapped === 'abend') throw new TrailError('unmappedTable', `${source} is not mapped`);
    if (!this.#warned.has(table)) this.#telemetry.warn(`${source} is not mapped, so its changes are skipped`);
    this.#warned.add(table);
    result.unmapped++;
  }

  #mapTable(table: Table, change: Change, logged: Logged, trail: TrailSettings, effects: Mapped[]): void {
    const earlier = change.op === 'ddl' ? table.mappings : [];
    const learnt = this.#learn(table, change);
    for (const [index, mapping] of table.mappings.entries()) {
      const { entry } = mapping;
      if (change.op !== 'sequence' && entry.ignore?.includes(change.op)) continue;
      try {
        if (change.op === 'sequence' && this.#isCaptured) {
          throw new TrailError('sequenceAtTwoSites', `two sites would give out the same values of ${change.table}`);
        }
        const mapped = mapWith(mapping, earlier[index], learnt, logged);
        if (!mapped) continue;
        if (isRowChange(learnt) && !learnt.itemKey) {
          if (traitsOf(logged.format).mayRepeat && !trail.exactlyOnce) this.#checkNoDelta(mapping, logged);
          if (change.op === 'insert' && !this.#warned.has(table)) this.#warnOfUnknownNames(table, mapping);
          table.fill(mapping);
        }
        effects.push(mapped);
      } catch (error) {
        effects.push(this.#discardOrThrow(error, entry.onError, logged));
      }
    }
  }

  #learn(table: Table, change: Change): Change {
    if (change.op === 'ddl') table.state = withDdl(table.state, change.ddl);
    if (change.op === 'sequence') table.respell({ name: null, value: null });
    if (!isRowChange(change) || change.itemKey) return change;
    if (change.primaryKey) table.state = withPrimaryKey(table.state, change.primaryKey);
    const [after, before] = [table.respell(change.after), table.respell(change.before)];
    return before === change.before && after === change.after ? change : { ...change, before, after };
  }

  /** A misspelt name in `drop` or `delta` would otherwise do nothing, in silence. An insert shows every column. */
  #warnOfUnknownNames(table: Table, { entry, columns }: Mapping): void {
    this.#warned.add(table);
    if (isWildcard(entry.source)) return;
    const { delta = [], latest = [] } = typeof entry.conflicts === 'object' ? entry.conflicts : {};
    const lists = [entry.drop, entry.columns, entry.thread?.by, delta, latest, entry.uniqueKeys?.flat()];
    const names = [...lists.flatMap((list) => list ?? []), ...Object.keys({ ...entry.types, ...entry.rename })];
    for (const name of new Set(names.filter((one) => !columns.isKnown(columns.find(one))))) {
      this.#telemetry.warn(`the configuration names the column ${name}, which ${table.state.source} has not shown`);
    }
  }

  #checkNoDelta(mapping: Mapping, { format }: Origin): void {
    if (this.#withoutDelta.has(mapping)) return;
    const { columns, entry, state } = mapping;
    if (rulesOf(this.#config, entry, 'upsert').delta.some((name) => columns.isKnown(columns.find(name)))) {
      throw new TrailError('unsafeDelta', `${state.source} has \`delta\`, and ${format} may deliver a change twice`);
    }
    this.#withoutDelta.add(mapping);
  }

  #discardOrThrow(error: unknown, onError: Config['onError'] | undefined, logged: Logged): Mapped {
    if (!(error instanceof TrailError)) throw error;
    if (error.handling !== 'discardable' || (onError ?? this.#config.onError) === 'abend') throw error.at(logged);
    return this.#discard(logged, error.kind, error.message);
  }
}

export function discardOf(
  { segment, line, format }: Origin,
  what: { kind: ErrorKind | 'skipped'; message: string; source?: string; text: string },
): Mapped {
  return { effect: { type: 'discard', table: 0, segment: 0, line, ...what }, segment, format };
}

export function scanOf(mapping: Mapping, type: ScanEffect['type'], origin: Origin, ddl?: Ddl): Mapped {
  const { segment, line, format } = origin;
  return { effect: { type, table: 0, segment: 0, line, ddl }, segment, format, mapping };
}

function isRowChange(change: Change): change is RowChange {
  return change.op === 'insert' || change.op === 'update' || change.op === 'delete';
}

function mapWith(mapping: Mapping, earlier: Mapping | undefined, change: Change, origin: Origin): Mapped | undefined {
  switch (change.op) {
    case 'truncate':
      return scanOf(mapping, 'truncate', origin);
    case 'ddl':
      return scanOf(mapping, 'alter', origin, ddlOnAttributes(change.ddl, earlier ?? mapping, mapping, origin));
    case 'sequence':
      return mapSequence(mapping, change, origin);
    default:
      if (!change.itemKey) return mapRowChange(mapping, change, origin);
      return mapping.entry.target === change.table ? mapCaptured(mapping, change, change.itemKey, origin) : undefined;
  }
}

/** Undefined if no item changes. */
function ddlOnAttributes(ddl: Ddl, earlier: Mapping, mapping: Mapping, { format }: Origin): Ddl | undefined {
  if (ddl.action === 'addColumn') {
    const { columns } = mapping;
    const image = columns.project(columns.typed({ [columns.find(ddl.column)]: ddl.default ?? null }, format));
    const [column, value = null] = Object.entries(image ?? {})[0] ?? [];
    return column === undefined || value === null ? undefined : { action: 'addColumn', column, default: value };
  }
  const column = earlier.columns.attributeOf(earlier.columns.find(ddl.column));
  const to = ddl.action === 'renameColumn' ? mapping.columns.attributeOf(ddl.to) : undefined;
  if (column === undefined || column === to) return undefined;
  // Refuses a new name that is reserved.
  if (ddl.action === 'renameColumn') mapping.columns.project({ [ddl.to]: null });
  return to === undefined ? { action: 'dropColumn', column } : { action: 'renameColumn', column, to };
}

function mapSequence(mapping: Mapping, change: Change & { op: 'sequence' }, { segment, line, format }: Origin): Mapped {
  const value = addNumbers(change.value, multiplyNumbers(change.increment, change.cache));
  checkStorable(value, 'value');
  const after = { name: mapping.state.source, value };
  const { itemKeys, speltSource } = mapping;
  const key = itemKeys.length > 0 ? templateKey(itemKeys, after) : defaultKey(speltSource, [], after);
  const direction = compareNumbers(change.increment, 0) < 0 ? 'down' : 'up';
  return {
    effect: { type: 'sequence', table: 0, segment: 0, line, key, after, direction },
    segment,
    format,
    mapping,
    after,
  };
}
