import type { Items } from '../base/ports.ts';
import { type Checkpoint, readCheckpoints, threadsUpTo } from './checkpoint.ts';
import type { Abend, Head, PlanRef, SourcePoint } from './head.ts';

/** What the head and the checkpoints say together. */
export class Progress {
  readonly head: Head;
  /** Index 0 is thread 1. */
  readonly checkpoints: readonly Checkpoint[];

  constructor(head: Head, checkpoints: readonly Checkpoint[]) {
    this.head = head;
    this.checkpoints = checkpoints;
  }

  static async read(items: Items, head: Head, threads = 0): Promise<Progress> {
    return new Progress(head, await readCheckpoints(items, threadsUpTo(Math.max(threads, head.lastSteps.length))));
  }

  isDone(thread: number, step: number): boolean {
    return (this.checkpoints[thread - 1]?.step ?? 0) >= step;
  }

  pendingSteps({ thread, step }: Checkpoint): number {
    return Math.max(0, (this.head.lastSteps[thread - 1] ?? 0) - step);
  }

  get allPendingSteps(): number {
    return this.checkpoints.reduce((sum, checkpoint) => sum + this.pendingSteps(checkpoint), 0);
  }

  /** The oldest plan that is not finished, and all after it. */
  get unfinished(): readonly PlanRef[] {
    const { plans } = this.head;
    const first = plans.findIndex(({ slices }) => slices.some(([thread, last]) => !this.isDone(thread, last)));
    return first < 0 ? [] : plans.slice(first);
  }

  /** The point through which everything is applied. */
  get through(): SourcePoint {
    const { plans, through } = this.head;
    return plans[plans.length - this.unfinished.length - 1]?.through ?? through;
  }

  get abends(): (Abend & { readonly thread?: number })[] {
    const ofThreads = this.checkpoints.flatMap(({ thread, abend }) => (abend ? [{ ...abend, thread }] : []));
    const order = ({ transaction = '#0' }: Abend): number => Number(transaction.slice(1));
    ofThreads.sort((a, b) => order(a) - order(b));
    // What a thread met was planned first, so it comes first in the source's history.
    return [...ofThreads, ...(this.head.abend ? [this.head.abend] : [])];
  }

  /** How far the target is behind. An idle source looks like a stalled one, unless it sends heartbeats. */
  lagMs(nowMs: number, source: { hasBacklog: boolean; hasHeartbeats: boolean; uploadedMs?: number }): number {
    const [oldest] = this.unfinished;
    // Where the source gives no time, the oldest upload that waits stands in for it.
    const appliedMs = this.through.timeMs ?? source.uploadedMs;
    const isBehind = source.hasBacklog || source.hasHeartbeats;
    const sinceMs = oldest ? (oldest.sinceMs ?? oldest.plannedMs) : isBehind ? appliedMs : undefined;
    return Math.max(0, nowMs - (sinceMs ?? nowMs));
  }

  /** How long planned steps have waited with no thread committing. */
  stalledMs(nowMs: number): number {
    const [oldest] = this.unfinished;
    if (!oldest || this.head.control === 'halted' || this.abends.length > 0) return 0;
    return Math.max(
      0,
      nowMs - Math.max(oldest.plannedMs, ...this.checkpoints.map(({ progressMs }) => progressMs ?? 0)),
    );
  }
}
