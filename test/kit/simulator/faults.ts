import type { Random } from './random.ts';

/** Each fault, with the highest chance that a seed may give it at each opportunity. */
export const FAULTS = {
  crashBefore: 0.02,
  crashAfter: 0.04,
  lostReply: 0.1,
  stall: 0.04,
  throttle: 0.04,
  transactionConflict: 0.04,
  unprocessedKeys: 0.3,
  halfVisible: 0.5,
  deadline: 0.3,
  lostMessage: 0.2,
  doubledMessage: 0.3,
  reorderedMessage: 0.3,
  expiredMessage: 0.1,
  mixedBatch: 0.7,
  lateEvent: 0.4,
  doubledEvent: 0.4,
  racingWrite: 0.5,
  shardSplit: 0.15,
  cancelledByThrottle: 0.1,
  lateWrite: 0.05,
};

export type Fault = keyof typeof FAULTS;

export class Faults {
  readonly random: Random;
  readonly fired = new Map<string, number>();
  rates: Partial<typeof FAULTS>;

  constructor(random: Random, rates: Partial<typeof FAULTS>) {
    this.random = random;
    this.rates = rates;
  }

  /** About half of the faults, each at a rate of its own: one that is always on would hide what only another shows. */
  static drawn(random: Random) {
    const rates = Object.entries(FAULTS).map(([name, most]) => [
      name,
      random.chance(0.55) ? most * random.fraction() : 0,
    ]);
    return new Faults(random, Object.fromEntries(rates));
  }

  fires(fault: Fault) {
    const fires = this.rates[fault] > 0 && this.random.chance(this.rates[fault]);
    if (fires) this.note(fault);
    return fires;
  }

  note(event: string) {
    this.fired.set(event, (this.fired.get(event) ?? 0) + 1);
  }
}
