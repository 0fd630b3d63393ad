import { LINKS_TABLE } from '../../base/ports.ts';
import type { Wanted } from '../../config/comparison.ts';
import type { AttributeType } from '../../config/table-settings.ts';
import type { KeySchema } from '../../config/targets.ts';
import type { Template } from '../../config/template.ts';
import type { NameList } from '../schema/name-list.ts';

/** An attribute that is made from others. */
export interface Computed {
  readonly name: string;
  readonly type: AttributeType;
  readonly template: Template;
}

/** What tells one entry's rows from those of the source's other entries in the same target. */
export interface Claim {
  readonly owner: string;
  /** The templates of its keys and the tests of its `where`, on attributes. */
  readonly keys: readonly Computed[];
  readonly where: readonly (readonly [attribute: string, wanted: Wanted])[];
  /** The attributes that it writes. None are listed where it is the only entry. */
  readonly attributes: readonly string[];
}

/** A parent table, and the attributes of a child's row that hold its key. */
interface ToParent {
  readonly parent: string;
  readonly by: readonly string[];
}

/** An attribute, and the parent's column that it holds, as `copy` names it. */
interface Copy {
  readonly attribute: string;
  readonly column: string;
}

/** An entry's part in `embed`, `aggregate` and `lookup`. */
export interface Relations {
  /** A total that sums nothing is a count. */
  readonly aggregates: readonly (ToParent & {
    readonly totals: readonly { readonly attribute: string; readonly summed?: string }[];
  })[];
  readonly lookups: readonly (ToParent & { readonly copies: readonly Copy[] })[];
  readonly asParent?: {
    readonly name: string;
    readonly key: readonly string[];
    readonly copied: readonly Copy[];
    readonly totals: readonly string[];
    /** Each list, and the entry whose rows it holds. */
    readonly lists: readonly { readonly attribute: string; readonly owner: string }[];
  };
}

/** All that an applier needs of one table's mapping. It is frozen in the plan, and names target attributes. */
export interface TableDescriptor {
  readonly source: string;
  readonly target: string;
  /** The entry of `tables` that it came from. A plan of format 1 names none. */
  readonly owner?: string;
  /** Its place among the source's entries with that target and owner, which is nearly always the first. */
  readonly entry: number;
  /** One for each owner in the target, this one too. */
  readonly claims: readonly Claim[];
  /** The version of the table's schema. */
  readonly version: number;
  /** The marks that still mean something on a row. */
  readonly marks: readonly string[];
  readonly keySchema: KeySchema;
  /** The attribute that each name means, for the columns that are kept: by their names now, and by those they had. */
  readonly attributes: Readonly<Record<string, string>>;
  /** For a keyless table, every attribute but the LOBs. */
  readonly rowKey: readonly string[];
  readonly isKeyless: boolean;
  readonly computed: readonly Computed[];
  /** True if its rows are kept in their parents' links, and have no items in the target. */
  readonly isEmbedded?: boolean;
  readonly relations?: Relations;
  /** Further columns, each kept under its own name, which belong with `attributes` and with a keyless `rowKey`. */
  readonly added?: NameList;
  /** Further attributes that belong with those of `claims`. */
  readonly rivalsAdded?: NameList;
}

/** How a descriptor differs from an earlier one, of a table that has only gained columns since. */
export interface Widening extends Pick<TableDescriptor, 'target' | 'version' | 'marks'> {
  readonly adds: readonly string[];
  readonly rivalsAdd: readonly string[];
}

/** The attributes of all the columns that are kept. */
export function attributesOf({ attributes, added }: TableDescriptor): string[] {
  return Object.values(attributes).concat(added?.toArray() ?? []);
}

/** The attributes by which a row is found. */
export function keyAttributesOf({ rowKey, isKeyless, added }: TableDescriptor): readonly string[] {
  return isKeyless && added ? rowKey.concat(added.toArray()) : rowKey;
}

/** The table that holds an entry's rows. */
export function homeOfRows({ isEmbedded, target }: TableDescriptor): string {
  return isEmbedded ? LINKS_TABLE : target;
}

/** Stands for a table of Trailrunner's own, so that its items can be read as a target's are. */
export function bookkeepingTable(target: string, keySchema: KeySchema): TableDescriptor {
  const nothing = { claims: [], marks: [], attributes: {}, rowKey: [], computed: [] };
  return { source: '', target, keySchema, entry: 0, version: 0, isKeyless: false, ...nothing };
}

/** The attributes whose values relations go by. */
export function inputAttributesOf({ relations }: TableDescriptor): string[] {
  if (!relations) return [];
  const { aggregates, lookups, asParent } = relations;
  return [
    ...[...aggregates, ...lookups].flatMap(({ by }) => by),
    ...aggregates.flatMap(({ totals }) => totals.flatMap(({ summed }) => summed ?? [])),
    ...(asParent ? [...asParent.key, ...asParent.copied.map(({ attribute }) => attribute)] : []),
  ];
}

/** The attributes that relations give the entry's rows. */
export function derivedAttributesOf({ relations }: TableDescriptor): string[] {
  const { lists = [], totals = [] } = relations?.asParent ?? {};
  const copies = relations?.lookups.flatMap((lookup) => lookup.copies) ?? [];
  return [...totals, ...[...lists, ...copies].map(({ attribute }) => attribute)];
}

/** The mark of a row that a replay has written whole, and that of one of which it has only some columns. */
export function replayMarksOf(replayMark: string | undefined): string[] {
  return replayMark === undefined ? [] : [replayMark, `${replayMark}-`];
}

/** The mark of a row that a large transaction has moved to its key with no word on where it stood to `where`. */
export const MOVED_MARK = 'm';
