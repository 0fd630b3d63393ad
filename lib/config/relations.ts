import { entriesFor } from './names.ts';
import type { Config } from './schema.ts';
import type { TableSettings } from './table-settings.ts';

/** One `embed`, `aggregate` or `lookup`. The child is the entry that has the setting, and the parent the one that it names. */
export interface Relation {
  readonly kind: 'embed' | 'aggregate' | 'lookup';
  readonly child: TableSettings;
  readonly parent: TableSettings;
  /** The child's columns that hold the parent's row key. */
  readonly by: readonly string[];
  /** The attributes that it makes, each with the column that is summed or copied. A list and a count have none. */
  readonly outputs: readonly (readonly [attribute: string, column?: string])[];
}

/** A relation as it is written, with the name that it gives the parent. */
export type Declared = Pick<Relation, 'kind' | 'by' | 'outputs'> & { readonly names: string };

const KNOWN = new WeakMap<Config, readonly Relation[]>();

export function declaredBy({ embed, aggregate = [], lookup = [] }: TableSettings): Declared[] {
  const outputsOf = (byColumn: Record<string, string> = {}): Relation['outputs'] =>
    Object.entries(byColumn).map(([column, attribute]) => [attribute, column]);
  return [
    ...(embed ? [{ kind: 'embed', names: embed.into, by: embed.by, outputs: [[embed.as]] } as const] : []),
    ...aggregate.map(({ into, by, count, sum }): Declared => {
      const counts: Relation['outputs'] = count === undefined ? [] : [[count]];
      return { kind: 'aggregate', names: into, by, outputs: [...counts, ...outputsOf(sum)] };
    }),
    ...lookup.map(({ from, by, copy }): Declared => ({ kind: 'lookup', names: from, by, outputs: outputsOf(copy) })),
  ];
}

export function relationsOf(config: Config): readonly Relation[] {
  let relations = KNOWN.get(config);
  if (!relations) {
    relations = config.tables.flatMap((child) =>
      declaredBy(child).flatMap(({ names, ...declared }) => {
        const [parent] = entriesFor(config.tables, names);
        return parent ? [{ ...declared, child, parent }] : [];
      }),
    );
    KNOWN.set(config, relations);
  }
  return relations;
}

/** The relations in which the entry is the child, the parent or both. */
export function relationsWith(config: Config, entry: TableSettings): Relation[] {
  return relationsOf(config).filter(({ child, parent }) => child === entry || parent === entry);
}

/** The entry whose rows get the relation's attributes. */
export function receiverOf({ kind, child, parent }: Relation): TableSettings {
  return kind === 'lookup' ? child : parent;
}

/** The attributes that relations give the entry's rows. */
export function derivedAttributes(config: Config, entry: TableSettings): string[] {
  return relationsOf(config).flatMap((one) => (receiverOf(one) === entry ? one.outputs.map(([name]) => name) : []));
}

/** The entry's columns that relations sum or copy, or those of one kind of relation alone. */
export function inputColumns(config: Config, entry: TableSettings, only?: Relation['kind']): string[] {
  return relationsOf(config).flatMap(({ kind, child, parent, outputs }) =>
    (kind === 'lookup' ? parent : child) === entry && (only ?? kind) === kind
      ? outputs.flatMap(([, column]) => column ?? [])
      : [],
  );
}

/** The targets that hold a child or a parent. */
export function relatedTargets(config: Config): Set<string> {
  return new Set(relationsOf(config).flatMap(({ child, parent }) => [child.target, parent.target]));
}
