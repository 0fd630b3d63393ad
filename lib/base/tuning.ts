import { DYNAMODB } from './limits.ts';

const MIB = 1024 * 1024;

/** The sizes that bound memory and time. Users do not set them; the simulator shrinks them to reach every edge. */
export interface Tuning {
  /** Items in one step. The checkpoint takes the last action of the transaction. */
  readonly stepItems: number;
  /** A step takes no further transaction past this. */
  readonly stepBytes: number;
  /** A commit takes no further transaction past this many bytes of conflict records. */
  readonly recordBytes: number;
  /** One transaction whose records are past this is too large for one commit. */
  readonly transactionRecordBytes: number;
  readonly planChanges: number;
  readonly planBytes: number;
  /** Segments finished in one plan. Their ledger entries commit in one transaction with the head. */
  readonly planSegments: number;
  /** How many unfinished plans the coordinator may be ahead of the slowest thread. */
  readonly plansAhead: number;
  /** A transaction past either of these is too large to track in memory, and is planned in chunks of this size. */
  readonly chunkChanges: number;
  readonly chunkBytes: number;
  /** Open transactions are spilled past this while reading, and past `savedBytes` when a plan is written. */
  readonly heldBytes: number;
  readonly savedBytes: number;
  /** A plan's state names at most this many open transactions of a trail. More are listed in a roster. */
  readonly savedTransactions: number;
  /** The spills that are kept in memory while many small transactions in them commit. */
  readonly cachedSpillBytes: number;
  /** The pauses of a thread that waits for another, after which it ends. */
  readonly pollsMs: readonly number[];
  /** False where segments appear in order, so that a trail's `settleSeconds` does not apply. */
  readonly waitsToSettle: boolean;
  /** After its first plan, the coordinator goes on for at least this long before it lets its queue be read. */
  readonly turnMs: number;
  /** How long a large value is kept once its item has let go of it, for a reader who saw the item just before. */
  readonly releasedValueMs: number;
  /** How long an unexpected error must have repeated at one place to become an abend. */
  readonly patienceMs: number;
  /** No plain write of an invocation lands later than this after any moment at which the invocation was running. */
  readonly lateWriteMs: number;
}

export function tuningFor(threads: number): Tuning {
  return {
    stepItems: DYNAMODB.transactionActions - 1,
    stepBytes: MIB,
    recordBytes: 4 * MIB,
    transactionRecordBytes: 32 * MIB,
    // About 16 full steps a thread, so that a fence between two plans leaves few threads idle.
    planChanges: clamp(threads * 1584, 20_000, 200_000),
    planBytes: clamp(threads * MIB, 8 * MIB, 64 * MIB),
    planSegments: 90,
    plansAhead: 3,
    chunkChanges: 20_000,
    chunkBytes: 8 * MIB,
    heldBytes: 4 * MIB,
    savedBytes: MIB / 4,
    savedTransactions: 1000,
    cachedSpillBytes: 256 * MIB,
    pollsMs: [5, 5, 10, 10, 20, 20, 30, 50, 50, 100, 100, 100],
    waitsToSettle: true,
    turnMs: 500,
    releasedValueMs: 3600_000,
    // Long enough for a deploy's new permissions to spread, and for a short outage that makes calls hang.
    patienceMs: 10 * 60_000,
    // A minute for the applier's timeout, and one for clocks that differ.
    lateWriteMs: DYNAMODB.signatureMs + 2 * 60_000,
  };
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
