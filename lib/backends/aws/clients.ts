import { setTimeout } from 'node:timers/promises';
import { TrailError } from '../../base/errors.ts';

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1500;
const MOST_TRIES = 12;

/** The SDK waits for ever by default, and a call that hangs would hold its thread until the function times out. */
export const CLIENT_OPTIONS = { requestHandler: { connectionTimeout: 3000, socketTimeout: 10_000 } };

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

/** Paces the tries of one call: pauses that grow, with jitter, for about five seconds in all. */
export class Backoff {
  readonly #what: string;
  readonly #sleep: (ms: number) => Promise<unknown>;
  #tries = 0;

  constructor(what: string, sleep: (ms: number) => Promise<unknown> = setTimeout) {
    this.#what = what;
    this.#sleep = sleep;
  }

  /** Throws `unavailable` once the tries are used up. */
  async pause(cause: string): Promise<void> {
    if (++this.#tries >= MOST_TRIES) throw new TrailError('unavailable', `${this.#what} kept failing: ${cause}`);
    await this.#sleep(Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** this.#tries) * Math.random());
  }

  /** A try that got some of the work done is no failure. */
  progressed(): void {
    this.#tries = Math.min(this.#tries, 1);
  }
}

export function inBatches<Member>(members: readonly Member[], size: number): Member[][] {
  return Array.from({ length: Math.ceil(members.length / size) }, (_, index) =>
    members.slice(index * size, (index + 1) * size),
  );
}
