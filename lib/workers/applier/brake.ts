// Finds the rate that the tables can take. DynamoDB does not say what that is, and it changes as they grow.
import { clamp } from '../../base/tuning.ts';
import type { Brake } from '../../state/pace.ts';

/** Half of what a new on-demand table takes. */
const FIRST_GUESS = 2000;
/** However often they are throttled, the threads still try a full step every ten seconds. */
const SLOWEST = 20;
/** Past this the brake is off, and the threads stop paying for their bookings. */
const FASTEST = 1_000_000;
const PAUSE_MS = { least: 500, most: 5000 };

/** A try that DynamoDB had no capacity for. */
export interface Throttle {
  readonly timeMs: number;
  readonly units: number;
  /** The rate at which the threads were going. */
  readonly rate: number;
  /** The write units that all threads have committed, ever. */
  readonly written: number;
}

/** Write units a second. It stays near the last measure for a while, and then rises ever faster. */
export function rateOf(brake: Brake | undefined, timeMs: number): number {
  if (!brake) return Number.POSITIVE_INFINITY;
  const seconds = Math.max(0, timeMs - brake.sinceMs - brake.pauseMs) / 1000;
  // A slow table sees few tries, so it is probed less often, or too many of them would be throttled.
  const age = seconds * clamp(Math.sqrt(brake.rate / 4000), 0.25, 1);
  const rate = brake.rate * (brake.isGuess ? 2 ** seconds : 1 + age / 120 + (age / 18) ** 4);
  return rate > FASTEST ? Number.POSITIVE_INFINITY : rate;
}

/**
 * The tables had nothing to spare at this throttle or at the one before, so what was written between the two is what
 * they can take. It is less if there was not always work, which is why a brake that holds is tightened by only so much.
 */
export function tightened(brake: Brake | undefined, { timeMs, units, rate, written }: Throttle): Brake {
  // A throttled try can be billed, so the tables get time to recover from it, and from those that were on their way.
  const pausing = (next: number, leastMs = PAUSE_MS.least): Brake => ({
    rate: next,
    sinceMs: timeMs,
    pauseMs: Math.min(PAUSE_MS.most, Math.max(leastMs, (2000 * units) / next)),
    written,
  });
  const measured = brake ? ((written - brake.written) * 1000) / Math.max(1, timeMs - brake.sinceMs) : 0;
  // A brake wears off before a large table throttles again. What was written since then is a better start than a guess.
  if (!brake || rate === Number.POSITIVE_INFINITY)
    return { ...pausing(Math.max(measured, Math.min(rate / 2, FIRST_GUESS))), isGuess: true };
  // With nothing written there is nothing to measure, and it was the pause that was too short.
  if (written === brake.written)
    return { ...pausing(Math.max(SLOWEST, 0.8 * brake.rate), 2 * brake.pauseMs), isGuess: brake.isGuess };
  return pausing(Math.max(SLOWEST, clamp(measured, (brake.isGuess ? 0.25 : 0.6) * rate, 0.95 * rate)));
}
