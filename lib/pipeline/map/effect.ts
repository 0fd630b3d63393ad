import type { ErrorKind } from '../../base/errors.ts';
import type { Row } from '../../base/values/value.ts';
import type { Alteration } from '../schema/table-state.ts';

/** Where an effect came from. `table` and `segment` are places in the plan's lookups, and are set as it is planned. */
interface Located {
  table: number;
  segment: number;
  /** The same for the related tables as they are at this effect. Absent for the first. */
  family?: number;
  readonly line: number;
}

/** The links that a change's images name: its row's own, those that it adds to, and those that it copies from. */
export interface LinksNamed {
  readonly own?: readonly string[];
  readonly into?: readonly string[];
  readonly from?: readonly string[];
}

interface OnItem extends Located {
  /** The item, as `itemKeyOf` reads it. */
  readonly key: string;
  /** The plan orders the effect against all others that write these. */
  readonly links?: LinksNamed;
}

/**
 * Why the item in which a row ends may hold another row as well:
 * - `duplicate`: for good, since the table is keyless or the key has a NULL.
 * - `shift`: for now, since a row leaves that key later in the transaction.
 * - `shiftOrRepeat`: the same for an insert that may have been delivered twice.
 * - `maybeShift`: the transaction is too large to see whether one does.
 */
export type Arrival = 'duplicate' | 'shift' | 'shiftOrRepeat' | 'maybeShift';

/**
 * Stands in for the rule for a missing row. `where` may explain it: `partial` inserts, and is recorded. With `abend`,
 * the key was made from doubted values, and the row may be in another item.
 */
export type IfMissing = 'ignore' | 'insert' | 'partial' | 'abend';

interface OnRow extends OnItem {
  readonly partition?: string;
}

interface Writing {
  readonly after: Row;
  /** The marks that the row gains. */
  marks?: readonly string[];
  /** Set in a replay over newer rows, which only this mark tells from those that the replay has written. */
  readonly replayMark?: string;
  arrival?: Arrival;
}

interface Seeking {
  readonly before: Row;
  /** Old values that may be fillers. They count only if the row holds them. */
  readonly doubted?: Row;
  readonly ifMissing?: IfMissing;
  /** `last` if no further row leaves the key in this transaction, so that it must be back to one row. */
  departure?: 'last';
  /**
   * Set if it may mean a row outside `where`, and not the one that a key shift has just brought to its key. With
   * `ifMoved`, that shift may be in an earlier chunk, and only the row's mark tells.
   */
  mayMeanAnother?: true | 'ifMoved';
}

export interface InsertEffect extends OnRow, Writing {
  readonly type: 'insert';
}

export interface UpdateEffect extends OnRow, Seeking, Writing {
  readonly type: 'update';
  /** The item to which the row moves. */
  readonly to?: string;
  /** True if its images lack some columns. It is worked out only for a move or a replay. */
  readonly isPartial?: boolean;
}

export interface DeleteEffect extends OnRow, Seeking {
  readonly type: 'delete';
}

/** A source row's change, on the target's attributes. */
export type RowEffect = InsertEffect | UpdateEffect | DeleteEffect;

/** A write at the other site. Its images are whole items, so an attribute that they lack is absent. */
export interface CapturedEffect extends OnItem {
  readonly type: 'captured';
  readonly before?: Row;
  readonly after?: Row;
  /** The schema versions, where above 0, of the target's other source tables, since the item may be a row of any of them. */
  readonly versions?: readonly (readonly [source: string, version: number])[];
}

export interface SequenceEffect extends OnItem {
  readonly type: 'sequence';
  readonly after: Row;
  readonly direction: 'up' | 'down';
}

/** Copies an item to a shelf, or puts it back from there. */
export interface ShelfEffect extends OnItem {
  readonly type: 'shelve' | 'unshelve';
  /** The shelf's key in the state table. */
  readonly shelf: string;
  /** Names the delete, so that no other's copy is put back. */
  readonly tag: string;
}

/** Those that name the items which they read and write. */
export type ItemEffect = RowEffect | CapturedEffect | SequenceEffect | ShelfEffect;

/**
 * The rows that a scan takes: one `entry`'s; the same where the target's other entries do `alike`, so that a row's owner
 * need not be certain; or all those of the `source`.
 */
export type Scope = 'entry' | 'alike' | 'source';

export interface TruncateEffect extends Located {
  readonly type: 'truncate';
  readonly scope: Scope;
  readonly partition?: { readonly id: string; readonly name: string };
  /** Rows that follow it have been applied already, so it leaves each item that was changed after its own CSN. */
  readonly isLate?: boolean;
}

export interface AlterEffect extends Located {
  readonly type: 'alter';
  readonly scope: Scope;
  /** DDL that changes no item has none, and only takes its place in order. */
  readonly alteration?: Alteration;
  /** The version of the table's schema that it brings an item to. */
  readonly version?: number;
  /** True if it has been applied before, and is only for items that are below that version. */
  readonly isCatchUp?: boolean;
}

/** Finds the keys that a large transaction left doubled, and brings each back to one row. */
export interface CollapseEffect extends Located {
  readonly type: 'collapse';
}

/** Ends a replay: finds any row that it has made from a key change alone, and that so lacks columns. */
export interface InspectEffect extends Located {
  readonly type: 'inspect';
  /** The mark that such a row bears. */
  readonly mark: string;
}

/** Makes an entry's links and derived attributes afresh from its items. */
export interface RelinkEffect extends Located {
  readonly type: 'relink';
  /** The attributes of relations that the configuration no longer has. */
  readonly retired: readonly string[];
}

/** Those that go through a whole target. */
export type ScanEffect = TruncateEffect | AlterEffect | CollapseEffect | InspectEffect | RelinkEffect;

/** Goes on with the spreads that its thread has deferred. */
export interface SpreadEffect extends Located {
  readonly type: 'spread';
}

/** A change that the coordinator left out. An applier records it, so that it is recorded exactly once. */
export interface DiscardEffect extends Located {
  readonly type: 'discard';
  readonly kind: ErrorKind | 'skipped';
  readonly message: string;
  readonly source?: string;
  /** The change as JSON, or the start of a record that could not be read. */
  readonly text: string;
}

/** Only moves a checkpoint, so that stopped threads all show one CSN. */
export interface MarkEffect extends Located {
  readonly type: 'mark';
}

/** What a change does to a target. */
export type Effect = ItemEffect | ScanEffect | SpreadEffect | DiscardEffect | MarkEffect;

const SCAN_TYPES = new Set<Effect['type']>(['truncate', 'alter', 'collapse', 'inspect', 'relink']);

export function isItemEffect(effect: Effect): effect is ItemEffect {
  return 'key' in effect;
}

export function isRowEffect(effect: Effect): effect is RowEffect {
  return effect.type === 'insert' || effect.type === 'update' || effect.type === 'delete';
}

export function isScanEffect(effect: Effect): effect is ScanEffect {
  return SCAN_TYPES.has(effect.type);
}

export function isShelfEffect(effect: Effect): effect is ShelfEffect {
  return effect.type === 'shelve' || effect.type === 'unshelve';
}

/** The item of its own target that an effect writes beside the one of its `key`. */
export function secondKeyOf(effect: ItemEffect): string | undefined {
  return effect.type === 'update' ? effect.to : undefined;
}

export function imagesOf(effect: Effect): { readonly before?: Row; readonly after?: Row } {
  return {
    before: 'before' in effect ? effect.before : undefined,
    after: 'after' in effect ? effect.after : undefined,
  };
}

/** Names an item among those of all targets. A target's name holds no space. */
export function itemId(target: string, key: string): string {
  return `${target} ${key}`;
}

/** True for a replayed key change that lacks columns. If its row is gone, it makes one of what it has. */
export function mayLeaveFragment(effect: RowEffect): boolean {
  return (
    effect.type === 'update' && effect.to !== undefined && effect.isPartial === true && effect.replayMark !== undefined
  );
}
