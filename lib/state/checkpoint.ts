import type { Items, Write } from '../base/ports.ts';
import type { Row } from '../base/values/value.ts';
import { type ConflictRecord, isLeftOut } from '../pipeline/fold/record.ts';
import type { Spread } from '../pipeline/fold/writes.ts';
import type { Abend, SourcePoint } from './head.ts';
import { putVersioned, readVersioned, type Versioned } from './record.ts';
import { CHECKPOINT_FORM } from './stored/records.ts';

export const NO_COUNTS = { changes: 0, rowsWritten: 0, writeUnits: 0, conflicts: 0, discards: 0 };

const MOST_NAME_CHARACTERS = 8000;

export type ThreadCounts = typeof NO_COUNTS;

/** Plain writes that may create items until that time. */
export interface LateCreates {
  readonly untilMs: number;
  /** Their digests, run together. Without this they may be any. */
  readonly items?: string;
}

/** How far one thread has come. It commits with the rows, which is what makes each change count once. */
export interface Checkpoint extends Versioned, SourcePoint {
  readonly thread: number;
  /** The last step that is done, and how many effects of the next one are. */
  readonly step: number;
  readonly offset: number;
  /** If the next step is a scan that has begun, the last item that it has dealt with. */
  readonly scanned?: Row;
  readonly spreads?: readonly Spread[];
  readonly counts: ThreadCounts;
  /** For each table that has had any. Every commit pays for these, so the tables past a limit share the empty name. */
  readonly tableCounts?: readonly (readonly [table: string, conflicts: number, discards: number])[];
  /** Keys that this thread doubled, less those that it brought back to one row. The sum over all threads is exact. */
  readonly doubled: number;
  /** The newest object of conflict records, which names the one before. */
  readonly conflicts?: string;
  readonly progressMs?: number;
  /** An invocation may be creating items of the next step by plain writes, of which none can land after this time. */
  readonly claimedUntilMs?: number;
  /** Such writes of an earlier step, of this thread or of one that it has followed, that may still land. */
  readonly lateCreates?: readonly LateCreates[];
  readonly abend?: Abend;
  readonly isHalted?: boolean;
}

function idOf(thread: number): string {
  return `thread#${thread}`;
}

export async function readCheckpoints(items: Items, threads: readonly number[]): Promise<Checkpoint[]> {
  const found = await readVersioned<Checkpoint>(items, CHECKPOINT_FORM, threads.map(idOf));
  return threads.map(
    (thread, index) => found[index] ?? { thread, version: 0, step: 0, offset: 0, counts: NO_COUNTS, doubled: 0 },
  );
}

export async function readCheckpoint(items: Items, thread: number): Promise<Checkpoint> {
  return (await readCheckpoints(items, [thread]))[0] as Checkpoint;
}

export function threadsUpTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}

export function putCheckpoint(next: Checkpoint): Write {
  return putVersioned(idOf(next.thread), next);
}

export function withRecords(
  counts: Checkpoint['tableCounts'],
  records: readonly ConflictRecord[],
): Checkpoint['tableCounts'] {
  if (records.length === 0) return counts;
  const all = new Map(counts?.map((one) => [one[0], one]));
  let characters = [...all.keys()].join('').length;
  for (const record of records) {
    const { table = '' } = record;
    const name = all.has(table) || characters + table.length <= MOST_NAME_CHARACTERS ? table : '';
    if (!all.has(name)) characters += name.length;
    const [, conflicts = 0, discards = 0] = all.get(name) ?? [];
    all.set(name, isLeftOut(record) ? [name, conflicts, discards + 1] : [name, conflicts + 1, discards]);
  }
  return [...all.values()];
}
