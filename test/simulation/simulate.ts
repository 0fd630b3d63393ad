import { FAULTS } from '../kit/simulator/faults.ts';
import { simulateCompacted } from './compacted.ts';
import { simulateOneSite } from './one-site.ts';
import { simulateRelations } from './relations.ts';
import { simulateTwoSites } from './two-sites.ts';

/** What a run of many seeds must have met at least once. */
export const EVENTS = [
  ...Object.keys(FAULTS),
  'stop',
  'stopNow',
  'sync',
  'start',
  'skip',
  'reposition',
  'verify',
  'repair',
  'repairAtAbend',
  'retry',
  'resolve',
  'clash',
  'deferredSpread',
];

/** By the seed's remainder. The other seeds run one site with plain tables. */
const KINDS = { 0: simulateTwoSites, 3: simulateRelations, 5: simulateCompacted };

/** Runs each seed, and gives how often each event came about. The first failure is thrown, with its seed. */
export async function simulate(first: number, count: number, onlyKind?: typeof simulateCompacted) {
  const totals = new Map(EVENTS.map((event) => [event, 0]));
  for (let seed = first; seed < first + count; seed++) {
    const fired = await (onlyKind ?? KINDS[seed % 6] ?? simulateOneSite)(seed).catch((cause) => {
      throw new Error(`seed ${seed}: ${cause.message.split('\n')[0]}`, { cause });
    });
    for (const [event, times] of fired) totals.set(event, totals.get(event) + times);
  }
  return totals;
}
