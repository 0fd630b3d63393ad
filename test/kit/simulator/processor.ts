import type { Clock } from './clock.ts';

/** An applier's time on its processor for each row, by the way in which it is written. */
export interface RowCpuMs {
  transaction: number;
  plain: number;
}

/** A container's one core and its sockets for plain writes, which all of its threads share. */
export class Processor {
  readonly #clock: Clock;
  readonly #waiting: (() => void)[] = [];
  #freeMs = 0;
  #sockets: number;

  constructor(clock: Clock, sockets: number) {
    this.#clock = clock;
    this.#sockets = sockets;
  }

  async work(ms = 0) {
    if (ms === 0) return;
    this.#freeMs = Math.max(this.#freeMs, this.#clock.nowMs) + ms;
    await this.#clock.sleep(this.#freeMs - this.#clock.nowMs);
  }

  async onSocket<Result>(use: () => Promise<Result>) {
    if (this.#sockets > 0) this.#sockets--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await use();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#sockets++;
    }
  }
}
