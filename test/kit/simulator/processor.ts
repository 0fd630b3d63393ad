import type { Clock } from './clock.ts';

/** An applier's time on its processor for each row, by the way in which it is written. */
export interface RowCpuMs {
  transaction: number;
  plain: number;
}

/** A container's one core, which all of its threads share. */
export class Processor {
  readonly #clock: Clock;
  #freeMs = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async work(ms = 0) {
    if (ms === 0) return;
    this.#freeMs = Math.max(this.#freeMs, this.#clock.nowMs) + ms;
    await this.#clock.sleep(this.#freeMs - this.#clock.nowMs);
  }
}
