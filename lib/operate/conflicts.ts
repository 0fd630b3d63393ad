import { sameName } from '../config/names.ts';
import type { ConflictRecord } from '../pipeline/fold/record.ts';
import { type ConflictBatch, readConflicts } from '../state/conflicts.ts';
import { readHead } from '../state/head.ts';
import { Progress } from '../state/progress.ts';
import type { Engine } from '../workers/engine.ts';

const DAY_MS = 24 * 3600 * 1000;

export interface ConflictFilter {
  /** A source table or a target. */
  readonly table?: string;
  /** A kind or a resolution. */
  readonly kind?: string;
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

/** The records of all threads, newest first, each with when it was made. */
export async function* listConflicts(
  engine: Engine,
  filter: ConflictFilter,
): AsyncGenerator<ConflictRecord & { readonly timeMs: number }> {
  const { checkpoints } = await Progress.read(engine.items, await readHead(engine));
  const sinceMs = Math.max(filter.sinceMs ?? 0, engine.runtime.nowMs() - engine.config.conflictDays * DAY_MS);
  const heads = new Map<AsyncGenerator<ConflictBatch>, ConflictBatch>();
  const advance = async (chain: AsyncGenerator<ConflictBatch>): Promise<void> => {
    const { done, value } = await chain.next();
    if (done || value.timeMs < sinceMs) heads.delete(chain);
    else heads.set(chain, value);
  };
  await Promise.all(checkpoints.map((checkpoint) => advance(readConflicts(engine.work, checkpoint))));
  while (heads.size > 0) {
    const [chain, { timeMs, records }] = [...heads].reduce((a, b) => (b[1].timeMs > a[1].timeMs ? b : a));
    for (const record of timeMs <= (filter.untilMs ?? timeMs) ? records.toReversed() : []) {
      if (passes(record, filter)) yield { ...record, timeMs };
    }
    await advance(chain);
  }
}

function passes(record: ConflictRecord, { table, kind }: ConflictFilter): boolean {
  const isAmong = (wanted: string | undefined, names: (string | undefined)[]): boolean =>
    wanted === undefined || names.some((name) => name !== undefined && sameName(name, wanted));
  return isAmong(table, [record.table, record.target]) && isAmong(kind, [record.kind, record.resolution]);
}
