import { setImmediate } from 'node:timers/promises';

export const START_MS = Date.UTC(2024, 0, 1);

/** Virtual time. It moves on only when everything that can run has run. */
export class Clock {
  nowMs = START_MS;
  /** The first error of anything that `spawn` started. */
  failure: unknown;
  /** Latest first. */
  readonly #events: { atMs: number; fire: () => void }[] = [];

  after(ms: number, fire: () => void) {
    const atMs = this.nowMs + ms;
    let [low, high] = [0, this.#events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#events[middle].atMs > atMs) low = middle + 1;
      else high = middle;
    }
    this.#events.splice(low, 0, { atMs, fire });
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve));
  }

  spawn(task: () => Promise<unknown>) {
    task().catch((error) => {
      this.failure ??= error;
    });
  }

  /** Runs the task and all that it sets off. A task that never ends is a failure, not a pass. */
  async run(task: () => Promise<unknown>) {
    let hasEnded = false;
    this.spawn(async () => {
      await task();
      hasEnded = true;
    });
    await this.runUntilIdle();
    if (!hasEnded) throw new Error('a task waits for something that never comes');
  }

  /** False if there was still something to do after `mostMs`. */
  async runUntilIdle(mostMs = Number.POSITIVE_INFINITY) {
    const endMs = this.nowMs + mostMs;
    for (await setImmediate(); this.#events.length > 0 && !this.failure; await setImmediate()) {
      if (this.#events.at(-1).atMs > endMs) return false;
      const { atMs, fire } = this.#events.pop();
      this.nowMs = atMs;
      fire();
    }
    if (this.failure) throw this.failure;
    return true;
  }
}
