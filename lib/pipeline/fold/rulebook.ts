import type { ConflictKind } from '../../base/metrics.ts';
import { homeOf, ownerOf } from '../../config/entry.ts';
import { entriesFor, findName, sameName } from '../../config/names.ts';
import { PRESETS, type Resolution, type Rules, rulesOf } from '../../config/rules.ts';
import type { Config } from '../../config/schema.ts';
import { homeOfRows, type TableDescriptor } from '../map/descriptor.ts';
import type { SegmentNote, TransactionHeader } from '../plan/slice.ts';
import type { Altered, TableState } from '../schema/table-state.ts';
import { changeName, type Task } from './task.ts';

/** The rules for one effect, as the configuration now has them. Here `delta` and `latest` name attributes. */
export interface ItemRules extends Rules {
  /** False for a `latest` that is set for every table, and that this one lacks. */
  readonly needsLatest: boolean;
  /** True at two sites with no `latest`. Nothing could then pick the same winner at both, so no rule may pick one. */
  readonly hasNoWinner?: boolean;
  /** True if every total is about to be worked out afresh, so that it does not matter what the links hold. */
  readonly precedesRelink?: boolean;
  /** True if its table is about to be replayed from the start, which must not be kept from mending what fails here. */
  readonly precedesRefill?: boolean;
  /** The DDL that came before the effect. It is given only where the target has been restored, and so may lack it. */
  readonly earlierDdl?: readonly Altered[];
  readonly isReplay?: boolean;
  /** In a replay onto a restored target, the last transaction that was planned before the replay. */
  readonly restoredThroughId?: number;
}

const NO_WINNER = { hasNoWinner: true, insertExists: 'abend', updateMismatch: 'abend' } as const;

/** What the operator has asked for. */
export interface Orders {
  readonly skips: readonly string[];
  /** Single conflicts, each with the rule that is to settle it. */
  readonly resolves?: readonly {
    readonly transaction: string;
    readonly change: string;
    readonly kind: ConflictKind;
    readonly rule: Resolution;
  }[];
  readonly lenient?: {
    readonly throughId: number;
    readonly table?: string;
    readonly discards: boolean;
    readonly relinks?: boolean;
    /** True if the reposition found a target restored. */
    readonly isRestore?: boolean;
  };
}

/** The targets that have been restored from a backup since a step was planned, and each source table's DDL so far. */
export interface Restored {
  readonly targets: readonly string[];
  readonly history: readonly Pick<TableState, 'source' | 'alterations'>[];
}

export function transactionName({ id }: TransactionHeader): string {
  return `#${id}`;
}

export class Rulebook {
  readonly #config: Config;
  readonly #orders: Orders;
  readonly #isCaptured: boolean;
  readonly #restored: Restored | undefined;
  readonly #known = { standard: new Map<TableDescriptor, ItemRules>(), upsert: new Map<TableDescriptor, ItemRules>() };

  constructor(config: Config, orders: Orders, isCaptured = false, restored?: Restored) {
    this.#config = config;
    this.#orders = orders;
    this.#isCaptured = isCaptured;
    this.#restored = restored;
  }

  isSkipped(header: TransactionHeader): boolean {
    return this.#orders.skips.length > 0 && this.#orders.skips.includes(transactionName(header));
  }

  precedesRelink({ id }: TransactionHeader): boolean {
    const { lenient } = this.#orders;
    return lenient?.relinks === true && id <= lenient.throughId;
  }

  of(task: Task): ItemRules {
    const { table, note, part } = task;
    let rules = this.#inReplay(table, note.preset, part);
    if (this.#restored?.targets.includes(homeOfRows(table)))
      rules = { ...rules, earlierDdl: this.#ddlBefore(task, this.#restored) };
    for (const { transaction, change, kind, rule } of this.#orders.resolves ?? [])
      if (transaction === transactionName(part) && change === changeName(task)) rules = { ...rules, [kind]: rule };
    return table.relations && this.precedesRelink(part) ? { ...rules, precedesRelink: true } : rules;
  }

  #inReplay(table: TableDescriptor, preset: SegmentNote['preset'], header: TransactionHeader): ItemRules {
    let rules = this.#known[preset].get(table);
    if (!rules) {
      rules = this.#resolve(table, preset);
      this.#known[preset].set(table, rules);
    }
    const { lenient } = this.#orders;
    const precedesReplay =
      lenient && header.id <= lenient.throughId && sameName(lenient.table ?? table.source, table.source);
    if (!precedesReplay && !header.replay) return rules;
    // A replay sets old values over new ones before it gets to the new ones again, which `latest` would refuse.
    const precedesRefill = precedesReplay && lenient.discards;
    const onError = precedesRefill ? 'discard' : rules.onError;
    const latest = this.#config.site ? rules.latest : undefined;
    return {
      ...rules,
      ...PRESETS.upsert,
      ...(rules.hasNoWinner && NO_WINNER),
      latest,
      onError,
      precedesRefill,
      isReplay: header.replay,
      restoredThroughId: lenient?.isRestore && header.id > lenient.throughId ? lenient.throughId : undefined,
    };
  }

  #ddlBefore({ effect, table }: Task, { history }: Restored): Altered[] {
    // A keyless table is either emptied or repaired after a restore.
    if (table.isKeyless) return [];
    const { alterations = [] } = history.find(({ source }) => source === table.source) ?? {};
    const home = homeOfRows(table);
    // An entry's owner changes with its `where`, so the only entry in a target also takes the DDL of earlier owners.
    const isOnlyEntry = entriesFor(this.#config.tables, table.source).filter((one) => homeOf(one) === home).length < 2;
    // An alteration has the version that it brings an item to, so the ones before it end one lower.
    const through = effect.type === 'alter' && effect.version !== undefined ? effect.version - 1 : table.version;
    return alterations.filter(
      ({ version, target, owner }) => version <= through && target === home && (isOnlyEntry || owner === table.owner),
    );
  }

  #resolve(
    { source, target, owner, entry: place, attributes, added }: TableDescriptor,
    preset: SegmentNote['preset'],
  ): ItemRules {
    const entries = entriesFor(this.#config.tables, source).filter((one) => one.target === target);
    // The file may have been reordered since the plan was made, or the entry edited.
    const own = entries.filter((one) => owner === undefined || ownerOf(one) === owner);
    const entry = own[place] ?? own[0] ?? entries[0];
    const rules = rulesOf(this.#config, entry, preset);
    // Of the columns that were added, only one can be what a name means.
    const attributesFor = (column: string): Readonly<Record<string, string>> => {
      const late = added?.find(column);
      return late === undefined ? attributes : { ...attributes, [late]: late };
    };
    const attributeOf = (column: string): string => {
      const names = { ...entry?.rename, ...attributesFor(column) };
      const known = findName(Object.keys(names), column);
      return (known !== undefined && names[known]) || column;
    };
    const isOwn = typeof entry?.conflicts === 'object' && entry.conflicts.latest !== undefined;
    return {
      ...rules,
      ...(this.#isCaptured && rules.latest === undefined && NO_WINNER),
      delta: rules.delta.map(attributeOf),
      latest: rules.latest && attributeOf(rules.latest),
      needsLatest:
        isOwn ||
        (rules.latest !== undefined && findName(Object.keys(attributesFor(rules.latest)), rules.latest) !== undefined),
    };
  }
}

/** The rules for a transaction that is skipped, whose rows must lose to those that are there. */
export function keepingTheRow(rules: ItemRules): ItemRules {
  return { ...rules, insertExists: 'ignore', latest: undefined };
}
