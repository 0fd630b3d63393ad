import { computedAttributes, itemKeysOf } from '../../config/entry.ts';
import { findName } from '../../config/names.ts';
import { declaredBy, inputColumns } from '../../config/relations.ts';
import { rulesOf } from '../../config/rules.ts';
import type { Config } from '../../config/schema.ts';
import type { KeyAttribute, TableSettings } from '../../config/table-settings.ts';
import { parseTemplate, placeholdersOf } from '../../config/template.ts';
import { bind, namesOf } from './history.ts';
import { NameList } from './name-list.ts';
import { rowKeyOf, type TableState } from './table-state.ts';

/** A table and the entries that map it. */
export interface Mappers {
  readonly config: Config;
  readonly entries: readonly TableSettings[];
}

/**
 * What rests on a setting:
 * - `item`: which item a row has.
 * - `rows`: which rows are there.
 * - `values`: what is stored of a column, which the items alone cannot give again.
 * - `form`: only what can be worked out from an item.
 */
export type Weight = 'item' | 'rows' | 'values' | 'form';

/** One use of a column's name by a setting. */
export interface Role {
  readonly name: string;
  readonly setting: string;
  readonly weight: Weight;
  /** Equal for two roles that do the same to a column. */
  readonly id: string;
}

/** The roles that the entries give each column. A name that means no column stands for itself. */
export function rolesByColumn(
  { config, entries }: Mappers,
  state: TableState,
  columns = state.columns,
): Map<string, Role[]> {
  const names = namesOf(state);
  const roles = new Map<string, Role[]>();
  for (const [index, entry] of entries.entries()) {
    for (const [setting, weight, uses] of settingsOf(config, entry, state)) {
      for (const [name, detail] of uses) {
        const column = bind(NameList.of(columns), names, name);
        const role = { name, setting, weight, id: JSON.stringify([index, setting, detail]) };
        roles.set(column, [...(roles.get(column) ?? []), role]);
      }
    }
  }
  return roles;
}

/** A way in which a revision leaves a setting with another column than it had. */
export interface Passing {
  readonly message: string;
  /** False if rows would belong in other items, or in none, so that only another configuration can go on. */
  readonly canAccept: boolean;
}

/** `presentName` gives the name that a column of `before` has in `after`, or undefined if it is gone. */
export function passingIn(
  mappers: Mappers,
  before: TableState,
  after: TableState,
  presentName: (column: string) => string | undefined,
): Passing | undefined {
  const [had, has] = [rolesByColumn(mappers, before), rolesByColumn(mappers, after)];
  const { retired } = namesOf(after);
  const hasRows = before.filled.length > 0 || mappers.entries.some(({ where }) => where);
  const lacks = (roles: readonly Role[], { id }: Role): boolean => !roles.some((other) => other.id === id);
  for (const column of before.columns) {
    const name = presentName(column);
    if (!had.has(column) && !has.has(name ?? column)) continue;
    const [old, now] = [had.get(column) ?? [], (name === undefined ? undefined : has.get(name)) ?? []];
    const needed = name === undefined && old.find(({ weight }) => weight === 'item' || weight === 'rows');
    if (needed)
      return { message: `the column ${column} is dropped, and \`${needed.setting}\` needs it`, canAccept: false };
    const lost = name === undefined ? [] : old.filter((role) => lacks(now, role));
    const gained = now.filter(
      (role) => hasRows && lacks(old, role) && (role.weight !== 'form' || findName(retired, role.name) !== undefined),
    );
    const [role] = [...lost, ...gained];
    if (!role) continue;
    const way = lost.length > 0 ? `from the column that is now ${name} to another` : `to the column that was ${column}`;
    const canAccept = [...lost, ...gained].every(({ weight }) => weight !== 'item');
    return { message: `the name ${role.name}, which \`${role.setting}\` uses, passes ${way}`, canAccept };
  }
  return undefined;
}

type Uses = readonly (readonly [name: string, detail?: unknown])[];

function settingsOf(config: Config, entry: TableSettings, state: TableState): [string, Weight, Uses][] {
  const { delta, latest } = rulesOf(config, entry, 'standard');
  const plain = (names: readonly string[] = []): Uses => names.map((name) => [name]);
  const inputs = (kind: 'aggregate' | 'lookup'): Uses => inputColumns(config, entry, kind).map((name) => [name, name]);
  return [
    ['key', 'item', plain(rowKeyOf(entry, state))],
    ['item', 'item', inTemplates(itemKeysOf(entry))],
    ['lobs', 'values', plain(entry.lobs)],
    ['where', 'rows', Object.entries(entry.where ?? {})],
    ...declaredBy(entry).map(({ kind, by }, index): [string, Weight, Uses] => [
      `${kind}.by`,
      kind === 'embed' ? 'item' : 'rows',
      by.map((name, place) => [name, [index, place]]),
    ]),
    ['sum', 'rows', inputs('aggregate')],
    ['copy', 'values', inputs('lookup')],
    ['types', 'values', Object.entries(entry.types ?? {})],
    ['columns', 'values', plain(entry.columns)],
    ['delta', 'values', plain(delta)],
    ['drop', 'form', plain(entry.drop)],
    ['rename', 'form', Object.entries(entry.rename ?? {})],
    ['item.attributes', 'form', inTemplates(computedAttributes(entry))],
    ['latest', 'form', plain(latest === undefined ? [] : [latest])],
    ['thread.by', 'form', plain(entry.thread?.by)],
    ['uniqueKeys', 'form', plain(entry.uniqueKeys?.flat())],
    ['foreignKeys', 'form', plain(entry.foreignKeys?.flatMap(({ columns }) => columns))],
  ];
}

function inTemplates(attributes: readonly KeyAttribute[]): Uses {
  return attributes.flatMap(({ name, value }) =>
    placeholdersOf(parseTemplate(value)).map(({ column }, index) => [column, [name, index]] as const),
  );
}
