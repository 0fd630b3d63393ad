import type { Checkpoint } from '../../state/checkpoint.ts';
import type { Engine } from '../engine.ts';

type Times = Pick<Checkpoint, 'claimedUntilMs' | 'lateUntilMs'>;

/** The step would remove an item that a late write could create again. The schedule wakes its thread once more. */
export class RemovalTooEarly extends Error {}

/**
 * An absent item has no `_trail` to fence a write, so a plain write that creates one could land after the item has been
 * deleted. Before an invocation sends any, it puts a claim in the checkpoint: the time by which all will have landed.
 * It takes that back if each was answered. If not, the time stands, and until then nothing that follows removes an item.
 */
export class Claim {
  readonly #engine: Engine;
  /** The time that this invocation last put in the checkpoint, unless one of its writes may still land. */
  #ownMs: number | undefined;
  #inheritedMs = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  isHeldIn({ claimedUntilMs }: Times): boolean {
    return this.#ownMs !== undefined && claimedUntilMs === this.#ownMs;
  }

  get isHeld(): boolean {
    return this.#ownMs !== undefined;
  }

  /** A step that waits for another thread may be taking over that one's items. */
  inherit({ lateUntilMs = 0 }: Times): void {
    this.#inheritedMs = Math.max(this.#inheritedMs, lateUntilMs);
  }

  /** Undefined once nothing can land late. */
  lateUntilMs(checkpoint: Times): number | undefined {
    const { claimedUntilMs = 0, lateUntilMs = 0 } = checkpoint;
    const untilMs = Math.max(lateUntilMs, this.#inheritedMs, this.isHeldIn(checkpoint) ? 0 : claimedUntilMs);
    return untilMs > this.#engine.runtime.nowMs() ? untilMs : undefined;
  }

  /** What the checkpoint after this one has to say, with a claim or without. */
  timesAfter(checkpoint: Times, claims: boolean): Times {
    const { runtime, tuning } = this.#engine;
    const claimedUntilMs = claims ? runtime.nowMs() + tuning.lateWriteMs : undefined;
    return { claimedUntilMs, lateUntilMs: this.lateUntilMs(checkpoint) };
  }

  committed({ claimedUntilMs }: Times): void {
    this.#ownMs = claimedUntilMs;
  }

  /** Gives the claim up for good, unless the writes all come to a known end. */
  async cover<Result extends { readonly mayLandLate: boolean }>(send: () => Promise<Result>): Promise<Result> {
    const ownMs = this.#ownMs;
    this.#ownMs = undefined;
    const result = await send();
    if (!result.mayLandLate) this.#ownMs = ownMs;
    return result;
  }
}
