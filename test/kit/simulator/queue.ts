import type { Clock } from './clock.ts';
import type { Faults } from './faults.ts';

export const VISIBILITY_MS = 70_000;

export interface Message {
  group: number;
  body;
}

/** SQS FIFO with Lambda behind it: one batch at a time for each group, until it is answered or becomes visible again. */
export class FifoQueue {
  sent = 0;
  batches = 0;
  readonly #waiting = new Map<number, Message[]>();
  readonly #busy = new Set<number>();
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #hopMs: () => number;
  readonly #handle: (batch: Message[]) => Promise<void>;

  constructor(clock: Clock, faults: Faults, hopMs: () => number, handle: (batch: Message[]) => Promise<void>) {
    this.#clock = clock;
    this.#faults = faults;
    this.#hopMs = hopMs;
    this.#handle = handle;
  }

  send(group: number, body: object) {
    this.sent++;
    if (this.#faults.fires('lostMessage')) return;
    for (let copies = this.#faults.fires('doubledMessage') ? 2 : 1; copies > 0; copies--) {
      const delayMs = this.#faults.fires('reorderedMessage') ? this.#faults.random.between(100, 5000) : 0;
      this.#clock.after(this.#hopMs() + delayMs, () => this.#arrive({ group, body }));
    }
  }

  #arrive(message: Message) {
    if (!this.#waiting.get(message.group)?.push(message)) this.#waiting.set(message.group, [message]);
    // A poller that is slow finds several groups waiting.
    if (this.#faults.rates.mixedBatch) this.#clock.after(50, () => this.#poll());
    else this.#poll();
  }

  #poll() {
    for (let batch = this.#take(); batch.length > 0; batch = this.#take()) this.#deliver(batch);
  }

  #take() {
    const batch: Message[] = [];
    for (const [group, messages] of this.#waiting) {
      if (this.#busy.has(group)) continue;
      if (batch.length > 0 && (batch.length >= 10 || !this.#faults.fires('mixedBatch'))) break;
      batch.push(...messages.splice(0, 10 - batch.length));
      this.#busy.add(group);
      if (messages.length === 0) this.#waiting.delete(group);
    }
    return batch;
  }

  #deliver(batch: Message[]) {
    let isReleased = false;
    const release = (again: Message[]) => {
      if (isReleased) return;
      isReleased = true;
      for (const { group } of batch) this.#busy.delete(group);
      for (const message of again.toReversed())
        this.#waiting.set(message.group, [message, ...(this.#waiting.get(message.group) ?? [])]);
      this.#poll();
    };
    this.batches++;
    this.#clock.after(VISIBILITY_MS, () =>
      release(isReleased ? [] : batch.filter(() => !this.#faults.fires('expiredMessage'))),
    );
    // A batch that fails comes back when it is visible again.
    this.#handle(batch).then(
      () => release([]),
      () => {},
    );
  }
}
