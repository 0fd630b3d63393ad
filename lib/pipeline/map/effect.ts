import type { ErrorKind } from '../../base/errors.ts';
import type { Row } from '../../base/values/value.ts';
import type { Ddl } from '../formats/event.ts';

/** Where an effect came from. `table` and `segment` are places in the plan's lookups, and are set as it is planned. */
interface Located {
  table: number;
  segment: number;
  readonly line: number;
}

interface OnItem extends Located {
  /** The item, as `itemKeyOf` reads it. */
  readonly key: string;
}

/**
 * Why the item in which a row ends may hold another row as well:
 * - `duplicate`: for good, since the table is keyless or the key has a NULL.
 * - `shift`: for now, since a row leaves that key later in the transaction.
 * - `maybeShift`: the transaction is too large to see whether one does.
 */
export type Arrival = 'duplicate' | 'shift' | 'maybeShift';

/** `last`: no further row leaves the key in this transaction, so it must be back to one row. */
export type Departure = 'last';

/** Stands in for the rule for a missing row, which `where` may explain. `partial` inserts, and is recorded. */
export type IfMissing = 'ignore' | 'insert' | 'partial';

export interface InsertEffect extends OnItem {
  readonly type: 'insert';
  readonly after: Row;
  arrival?: Arrival;
}

export interface UpdateEffect extends OnItem {
  readonly type: 'update';
  /** The item to which the row moves. */
  readonly to?: string;
  readonly before: Row;
  readonly after: Row;
  readonly ifMissing?: IfMissing;
  arrival?: Arrival;
  departure?: Departure;
}

export interface DeleteEffect extends OnItem {
  readonly type: 'delete';
  readonly before: Row;
  readonly ifMissing?: IfMissing;
  departure?: Departure;
}

/** A source row's change, on the target's attributes. */
export type RowEffect = InsertEffect | UpdateEffect | DeleteEffect;

/** A write at the other site. Its images are whole items, so an attribute that they lack is absent. */
export interface CapturedEffect extends OnItem {
  readonly type: 'captured';
  readonly before?: Row;
  readonly after?: Row;
}

export interface SequenceEffect extends OnItem {
  readonly type: 'sequence';
  readonly after: Row;
  readonly direction: 'up' | 'down';
}

/** Those that name the items which they read and write. */
export type ItemEffect = RowEffect | CapturedEffect | SequenceEffect;

export interface TruncateEffect extends Located {
  readonly type: 'truncate';
}

export interface AlterEffect extends Located {
  readonly type: 'alter';
  /** On attributes. DDL that changes no item has none, and only takes its place in order. */
  readonly ddl?: Ddl;
}

/** Finds the keys that a large transaction left doubled, and brings each back to one row. */
export interface CollapseEffect extends Located {
  readonly type: 'collapse';
}

/** Those that go through a whole target. */
export type ScanEffect = TruncateEffect | AlterEffect | CollapseEffect;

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
export type Effect = ItemEffect | ScanEffect | DiscardEffect | MarkEffect;

export function isItemEffect(effect: Effect): effect is ItemEffect {
  return 'key' in effect;
}

export function isRowEffect(effect: Effect): effect is RowEffect {
  return effect.type === 'insert' || effect.type === 'update' || effect.type === 'delete';
}

export function isScanEffect(effect: Effect): effect is ScanEffect {
  return effect.type === 'truncate' || effect.type === 'alter' || effect.type === 'collapse';
}

/** The item that an effect writes beside the one of its `key`. */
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
