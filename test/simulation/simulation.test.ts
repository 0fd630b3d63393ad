import { expect, test } from 'vitest';
import { upTo } from '../kit/records.ts';
import { simulateOneSite } from './one-site.ts';
import { simulate } from './simulate.ts';

test('every guarantee holds for 200 seeds, in which every fault fires', async () => {
  const totals = await simulate(1, 200);

  expect([...totals].filter(([, times]) => times === 0)).toEqual([]);
});

test('a seed replays exactly', async () => {
  expect(await simulate(11, 2)).toEqual(await simulate(11, 2));
});

const plain = { isCalm: true, redeploys: false, repositions: false, hasBadRecords: false, hasLargeTransactions: false };

async function failuresOf(mode: string, watch: string, seeds: number) {
  const failures = [];
  for (const seed of upTo(seeds)) {
    await simulateOneSite(seed, { traits: { ...plain, mode }, watches: [watch] }).catch(({ message }) =>
      failures.push(message),
    );
    if (failures.length > 0) break;
  }
  return failures;
}

test.each(['bank', 'unique key', 'foreign key'])(
  'the %s check holds in transactional and serial mode, and breaks in coordinated',
  async (watch) => {
    expect(await failuresOf('transactional', watch, 10)).toEqual([]);
    expect(await failuresOf('serial', watch, 10)).toEqual([]);
    expect(await failuresOf('coordinated', watch, 100)).toEqual([expect.stringContaining(`${watch}:`)]);
  },
);
