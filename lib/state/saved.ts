import type { BarrierCause } from '../base/metrics.ts';
import type { Position } from '../pipeline/formats/event.ts';
import type { Origin } from '../pipeline/map/row-change.ts';
import type { TransactionHeader } from '../pipeline/plan/slice.ts';
import type { Frontier } from '../pipeline/plan/steps.ts';
import type { OpenTransaction, SavedAssembler } from '../pipeline/read/assembler.ts';
import type { TrailName } from '../pipeline/read/order.ts';
import type { TableState } from '../pipeline/schema/table-state.ts';

/** How far a trail has been read. */
export interface Reading {
  readonly key: string;
  readonly etag: string;
  position: Position;
  /** How many events of the record at `position` have been taken. */
  events: number;
  isDone: boolean;
}

/** A second pass over a trail, up to where the first has come. */
export interface Replay {
  readonly from?: string;
  readonly sinceMs?: number;
  readonly table?: string;
}

export interface SavedTrack {
  readonly reading?: Reading;
  readonly assembler: SavedAssembler;
}

export interface SavedCursor {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly first?: string;
  readonly segments: number;
  /** True once a name has shown that the order of the keys is not that of the segments. */
  readonly isUnsorted?: boolean;
  readonly track: SavedTrack;
  readonly replay?: Replay & SavedTrack;
}

/** A committed transaction that is being planned from its spills. Nothing else is planned meanwhile. */
export interface Draining {
  readonly trail: string;
  readonly header: TransactionHeader;
  readonly transaction: OpenTransaction;
  readonly commit: Origin;
  /** Its name for `start --skip-transaction`. */
  readonly name: string;
  readonly table?: string;
  chunks: number;
  /** The source tables in which it may have left a key doubled. */
  shifted: string[];
}

export interface Totals {
  transactions: number;
  segments: number;
  replaysDropped: number;
  unmappedChanges: number;
  skippedDdl: number;
  splitTransactions: number;
  barriers: Partial<Record<BarrierCause, number>>;
}

/** All that the coordinator knows after a plan. With it, no segment that was read is needed again. */
export interface SavedState {
  readonly cursors: readonly SavedCursor[];
  readonly tables: readonly TableState[];
  readonly frontier: Frontier;
  readonly routing?: string;
  readonly last?: TransactionHeader;
  readonly draining?: Draining;
  /** True if a trail that another waits for has been read since the last fence. */
  readonly isUnfenced: boolean;
  readonly hasHeartbeats: boolean;
  /** Which table each target was when it was first written. */
  readonly identities: readonly (readonly [target: string, identity: string])[];
  readonly totals: Totals;
}

export function newState(): SavedState {
  return {
    cursors: [],
    tables: [],
    frontier: { lastSteps: [], fenced: [], floor: [] },
    isUnfenced: false,
    hasHeartbeats: false,
    identities: [],
    totals: {
      transactions: 0,
      segments: 0,
      replaysDropped: 0,
      unmappedChanges: 0,
      skippedDdl: 0,
      splitTransactions: 0,
      barriers: {},
    },
  };
}
