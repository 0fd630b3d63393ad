import type { CommitResult, Invocation } from '../../base/ports.ts';
import type { Commit } from './commit.ts';
import type { Pacer, Turn } from './pacer.ts';

/** One invocation's commits on one thread, each in its turn. */
export class Turns {
  readonly #pacer: Pacer;
  readonly #thread: number;
  readonly #invocation: Invocation;
  #held: Turn | undefined;

  constructor(pacer: Pacer, thread: number, invocation: Invocation) {
    this.#pacer = pacer;
    this.#thread = thread;
    this.#invocation = invocation;
  }

  /** True if a turn has come and waits to be used, so that the invocation must not end yet. */
  get isHolding(): boolean {
    return this.#held !== undefined;
  }

  /** The most write units that one commit should have, where it can be cut. */
  mostUnits(): Promise<number> {
    return this.#pacer.mostUnits();
  }

  /**
   * Commits in its turn, and again after a throttle. The outcome is `throttled` only if the invocation ends first.
   *
   * A row that the application keeps writing would change during every wait. So a thread that has lately met one answers
   * `stale` when its turn comes, and holds the turn for the commit that follows a fresh read.
   */
  async commit(commit: Commit): Promise<CommitResult> {
    const pacer = this.#pacer;
    do {
      const held = this.#held;
      const turn = held ?? (await pacer.awaitTurn(commit.units));
      this.#held = !held && turn?.hasWaited && pacer.isContended(this.#thread) ? turn : undefined;
      if (this.#held) return { outcome: 'stale' };
      const result = turn && (await pacer.commit(commit, turn));
      if (result?.outcome === 'stale') pacer.noteContended(this.#thread);
      if (result && result.outcome !== 'throttled') return result;
    } while (!this.#invocation.isEnding());
    return { outcome: 'throttled' };
  }
}
