// Shares out what the MAPs of one source do between entries of the configuration and rules of the hook.
import { findName } from '../../config/names.ts';
import { sentTable } from '../../replicat/rules.ts';
import type { Located } from './file.ts';
import type { Entry, Operation } from './map.ts';
import type { RuleDraft } from './module.ts';
import type { Report } from './report.ts';
import type { Placed, Source } from './sources.ts';

const ROW_OPERATIONS = ['insert', 'update', 'delete'] as const;
const OPERATIONS: readonly Operation[] = [...ROW_OPERATIONS, 'truncate'];
const FILTER_COLUMN = '_filter';

/** An entry, and the MAPs that it stands for. */
export interface Made {
  readonly entry: Entry;
  readonly maps: readonly Located[];
}

/** MAPs that fill the same items, each by other operations. */
type Lane = readonly Placed[];

/**
 * A hook's columns go to every entry of a table, so where it has several lanes each gets names of its own, which the
 * others drop. An operation can become another for a whole table only, so a lane that needs that is sent to a new one.
 */
export function entriesOf({ source, placed, target }: Source, report: Report): { made: Made[]; rules: RuleDraft[] } {
  const lanes = lanesOf(placed).map((lane) => withOneWhere(lane, report));
  const sent = lanes.filter((lane) => isHistory(lane) || (converts(lane) && lanes.length > 1));
  const own = lanes.filter((lane) => !sent.includes(lane));
  const tables = sent.map((lane, index) => {
    const sendTo = `${isHistory(lane) ? 'history' : 'kept'}${index > 0 ? index + 1 : ''}`;
    const { map } = lane[0] as Placed;
    const truncates = !isHistory(lane) && lane.some(({ operations }) => operations.has('truncate'));
    report[truncates ? 'problem' : 'note'](map.at, `truncates and DDL of ${source} do not reach ${map.target}`);
    return new TableDraft(source, sendTo, [lane], report);
  });
  tables.unshift(new TableDraft(source, undefined, own, report));
  const made = tables.flatMap((table) => table.entries());
  // By the key, the fillers in a delete are told from its values.
  const key = placed.find(({ map }) => map.settings.key && map.hooked.named.length === 0)?.map.settings.key;
  const ignored: Made = { entry: { source, target, key, ignore: [...OPERATIONS, 'ddl'] }, maps: [] };
  const rules = tables.flatMap((table) => table.rules());
  return { made: own.length > 0 ? made : [...made, ignored], rules: rules.length > 0 ? rules : [{ source }] };
}

function lanesOf(placed: readonly Placed[]): Lane[] {
  const lanes: Placed[][] = [];
  for (const one of placed) {
    const fits = (other: Placed): boolean =>
      other.target === one.target && !takenBy(other).some((op) => one.operations.has(op));
    const lane = lanes.find((members) => members.every(fits));
    if (lane) lane.push(one);
    else lanes.push([one]);
  }
  return lanes;
}

/**
 * Entries that differ in `where` cannot share items, and `where` takes a column that an insert lacks for NULL, which is
 * not so if the insert is made of another change. In both cases the hook makes those tests.
 */
function withOneWhere(lane: Lane, report: Report): Lane {
  const wheres = new Set(lane.map(({ map }) => JSON.stringify(map.settings.where)?.toLowerCase()));
  const makesInserts = lane.some((one) => takenBy(one).some((op) => one.map.hooked.conversions[op] === 'insert'));
  if (wheres.size === 1 && !makesInserts) return lane;
  return lane.map((one) => {
    const { settings, hooked, at, target } = one.map;
    if (settings.where && hooked.whereAsTests.length === 0) {
      report.problem(at, `the MAPs that fill ${target} differ in their filters, which needs --hooks FILE`);
      return one;
    }
    const tests = [...hooked.whereAsTests, ...hooked.tests];
    return { ...one, map: { ...one.map, settings: { ...settings, where: undefined }, hooked: { ...hooked, tests } } };
  });
}

function takenBy({ operations }: Placed): (typeof ROW_OPERATIONS)[number][] {
  return ROW_OPERATIONS.filter((op) => operations.has(op));
}

/** Its operations as they reach the target. */
function appliedBy(one: Placed): Operation[] {
  return takenBy(one).map((op) => one.map.hooked.conversions[op] ?? op);
}

function converts(lane: Lane): boolean {
  return lane.some((one) => takenBy(one).some((op) => one.map.hooked.conversions[op]));
}

function isHistory(lane: Lane): boolean {
  return converts(lane) && lane.flatMap(appliedBy).every((op) => op === 'insert');
}

/** The entries and rules for one table's name. */
class TableDraft {
  readonly #source: string;
  readonly #sendTo: string | undefined;
  readonly #lanes: readonly Lane[];
  readonly #report: Report;

  constructor(source: string, sendTo: string | undefined, lanes: readonly Lane[], report: Report) {
    this.#source = source;
    this.#sendTo = sendTo;
    this.#lanes = lanes;
    this.#report = report;
  }

  entries(): Made[] {
    return this.#lanes.flatMap((lane) => this.#sharers(lane).map((members) => this.#entry(lane, members)));
  }

  rules(): RuleDraft[] {
    return this.#lanes.flatMap((lane) =>
      lane.map((one): RuleDraft => {
        const { at, hooked } = one.map;
        const taken = takenBy(one);
        const column = this.#filterOf(lane);
        const conversions = taken.flatMap((op) => (hooked.conversions[op] ? [[op, hooked.conversions[op]]] : []));
        return {
          at,
          source: this.#source,
          on: taken.length < ROW_OPERATIONS.length ? taken : undefined,
          as: conversions.length > 0 ? Object.fromEntries(conversions) : undefined,
          sendTo: this.#sendTo,
          withBeforeImages: hooked.withBeforeImages || undefined,
          key: this.#keyOf(one.target),
          columns: hooked.computed.map((computed) => ({ ...computed, column: this.#nameOf(lane, computed.column) })),
          filter: column === undefined ? undefined : { column, tests: hooked.tests },
        };
      }),
    );
  }

  /** MAPs whose operations become the same one need one entry. The first is one that has that operation by itself. */
  #sharers(lane: Lane): Placed[][] {
    const groups: Placed[][] = [];
    for (const one of lane.toSorted((a, b) => Number(converts([a])) - Number(converts([b])))) {
      const [group, ...others] = groups.filter((members) =>
        members.flatMap(appliedBy).some((op) => appliedBy(one).includes(op)),
      );
      if (group) group.push(...others.flatMap((other) => other.splice(0)), one);
      else groups.push([one]);
    }
    return groups.filter((members) => members.length > 0);
  }

  #entry(lane: Lane, members: readonly Placed[]): Made {
    const { target, map } = members[0] as Placed;
    for (const other of members.slice(1)) this.#checkAgrees(map, other);
    const { columns, drop = [], rename, where, conflicts } = map.settings;
    const computed = members.flatMap((one) => one.map.hooked.computed.map(({ column }) => column));
    const names = unique(computed.map((column) => this.#nameOf(lane, column)));
    const renamed = computed.filter((column) => !names.includes(column));
    // The source's own column of that name gives way, unless it is renamed.
    const replaced = renamed.filter((column) => !findName(Object.keys(rename ?? {}), column));
    // In a table's only lane, a MAP that does not compute a column takes the source's.
    const foreign = this.#addedColumns().filter(([name, column]) => !names.includes(name) && name !== column);
    const dropped = unique([...drop, ...replaced, ...foreign.map(([name]) => name)]);
    const kept = columns && unique([...columns.filter((column) => !findName(replaced, column)), ...names]);
    const filter = this.#filterOf(lane);
    const key = isHistory(lane) ? 'none' : this.#keyOf(target);
    const renames = renamed.map((column) => [this.#nameOf(lane, column), column]);
    const operations = members.flatMap((one) => [
      ...appliedBy(one),
      ...(one.operations.has('truncate') ? ['truncate'] : []),
    ]);
    const ignore = [
      ...OPERATIONS.filter((op) => !operations.includes(op)),
      ...(map.ignoresDdl ? (['ddl'] as const) : []),
    ];
    const entry: Entry = {
      source: sentTable(this.#sendTo, this.#source),
      target,
      ...map.settings,
      key,
      // A list may not be empty, and if no assignment is translated the key is all that is left.
      columns: kept?.length === 0 && Array.isArray(key) ? key : kept,
      drop: kept || dropped.length === 0 ? undefined : dropped,
      rename: renames.length > 0 ? { ...rename, ...Object.fromEntries(renames) } : rename,
      where: filter === undefined ? where : { ...where, [filter]: true },
      conflicts: isHistory(lane) ? undefined : this.#withNames(lane, map, conflicts),
      ignore: ignore.length > 0 && !isHistory(lane) ? ignore : undefined,
    };
    return { entry, maps: members.map((one) => one.map) };
  }

  #checkAgrees({ settings, at }: Located, other: Placed): void {
    const own = other.map.settings;
    const writesRow = appliedBy(other).includes('insert') || other.operations.has('update');
    const spell = ({ where, columns, drop, rename }: typeof settings): string =>
      JSON.stringify(
        writesRow ? [where, columns?.toSorted(), drop, rename] : [where, { ...settings.rename, ...rename }],
      );
    if (spell(own) === spell(settings)) return;
    this.#report.problem(other.map.at, `this MAP shares an entry with the one at ${at}, whose WHERE and names hold`);
  }

  /** Entries that fill the same items must agree on which item a row is. */
  #keyOf(target: string): string[] | undefined {
    for (const lane of this.#lanes) {
      const map = lane.find((one) => one.target === target && Array.isArray(one.map.settings.key))?.map;
      if (map) return (map.settings.key as string[]).map((column) => this.#meant(lane, map, column));
    }
    return undefined;
  }

  #withNames(lane: Lane, map: Located, conflicts: Entry['conflicts']): Entry['conflicts'] {
    if (typeof conflicts !== 'object') return conflicts;
    const meant = (column: string): string => this.#meant(lane, map, column);
    return { ...conflicts, delta: conflicts.delta?.map(meant), latest: conflicts.latest && meant(conflicts.latest) };
  }

  #meant(lane: Lane, { hooked }: Located, column: string): string {
    return hooked.named.includes(column) ? this.#nameOf(lane, column) : column;
  }

  /** A computed column has the target's name for it, unless something else needs the source's column of that name. */
  #nameOf(lane: Lane, column: string): string {
    const needed = lane.flatMap(({ map: { settings, copied } }) => [
      ...Object.keys({ ...settings.where, ...settings.rename }),
      ...(settings.drop ?? []),
      ...copied.flatMap(({ query }) => query.matches?.map(([, source]) => source) ?? []),
    ]);
    const isFree = this.#lanes.length === 1 && findName(needed, column) === undefined;
    return isFree ? column : `${column}/${this.#lanes.indexOf(lane) + 1}`;
  }

  /** All entries of a lane have it, since those that differ in `where` may not write one item. */
  #filterOf(lane: Lane): string | undefined {
    return lane.some(({ map }) => map.hooked.tests.length > 0) ? this.#nameOf(lane, FILTER_COLUMN) : undefined;
  }

  /** Each with the target's column that it is for, if there is one. */
  #addedColumns(): [name: string, column?: string][] {
    return this.#lanes.flatMap((lane): [string, string?][] => {
      const filter = this.#filterOf(lane);
      const columns = lane.flatMap(({ map }) => map.hooked.computed.map(({ column }) => column));
      const computed = columns.map((column): [string, string] => [this.#nameOf(lane, column), column]);
      return filter === undefined ? computed : [...computed, [filter]];
    });
  }
}

function unique(names: readonly string[]): string[] {
  return [...new Set(names)];
}
