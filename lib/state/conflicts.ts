import type { Objects, Ports } from '../base/ports.ts';
import type { ConflictRecord } from '../pipeline/fold/record.ts';
import type { Checkpoint } from './checkpoint.ts';
import { readBytes } from './objects.ts';
import { decodeLine, versionedLine } from './stored/codec.ts';
import { CONFLICTS_FORM } from './stored/records.ts';

/** The records of one commit. They count only once a checkpoint leads to them, so each is recorded once. */
export interface ConflictBatch {
  readonly previous?: string;
  readonly timeMs: number;
  readonly records: readonly ConflictRecord[];
}

/** Returns the name for the next checkpoint to hold. */
export async function writeConflicts(
  { work, runtime }: Ports,
  { thread, conflicts: previous }: Checkpoint,
  records: readonly ConflictRecord[],
): Promise<string> {
  const name = `conflicts/${thread}-${runtime.freshName()}`;
  await work.create(name, versionedLine({ previous, timeMs: runtime.nowMs(), records } satisfies ConflictBatch));
  return name;
}

/** One thread's batches, newest first. The chain ends where they have expired. */
export async function* readConflicts(work: Objects, { conflicts }: Checkpoint): AsyncGenerator<ConflictBatch> {
  for (let name = conflicts; name !== undefined; ) {
    const bytes = await readBytes(work, name);
    if (!bytes) return;
    const batch: ConflictBatch = decodeLine(CONFLICTS_FORM, bytes, name).content;
    yield batch;
    name = batch.previous;
  }
}
