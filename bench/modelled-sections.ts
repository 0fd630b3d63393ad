// The tables that come from the model.
import { writeFileSync } from 'node:fs';
import { CONCURRENCY } from '../lib/backends/aws/functions.ts';
import { LATENCY_MS } from '../test/kit/simulator/assumptions.ts';
import { applierCosts, rowCpuMs } from './applier.ts';
import { chartOf, type Series } from './chart.ts';
import { idleMonthDollars, modelled, modelledStore, type Setting, uploadToRowMs } from './model.ts';
import { type Cell, type Sections, table } from './page.ts';
import { storeTrail } from './store.ts';
import { trailOf } from './workloads.ts';
import { baselinesTable, pricesTable } from './writers.ts';

const MODES = ['coordinated', 'transactional', 'compacted'];
/** A table's default quota. */
const QUOTA_UNITS = 40_000;

async function settingOf(mode: string, threads: number, more: Partial<Setting> = {}): Promise<Setting> {
  return { mode, threads, rowCpuMs: await rowCpuMs(), ...more };
}

export const MODELLED: Sections = {
  async processor() {
    const { transaction, plain } = await applierCosts();
    const rows = Object.entries({ 'In transactions': transaction, 'By plain writes': plain }).map(
      ([name, { rowMs, peakMiB }]) => [name, Math.round(rowMs * 1000), peakMiB],
    );
    return table(['Rows written', 'Microseconds a row', 'Peak MiB'], rows);
  },

  async threads(writes) {
    const counts = [1, 4, 16, 64];
    const gapless = 99_000 / LATENCY_MS.commit;
    const series: Record<string, [number, number][]> = {
      'no gap between transactions': counts.map((threads) => [threads, threads * gapless]),
    };
    for (const threads of counts) {
      const trail = trailOf('uniform', Math.max(40_000, threads * 10_000), { accounts: 10_000_000 });
      for (const mode of MODES) {
        const { changesPerSecond } = await modelled(trail, await settingOf(mode, threads));
        series[mode] = [...(series[mode] ?? []), [threads, changesPerSecond]];
      }
    }
    if (writes) writeFileSync('docs/throughput.svg', chartOf(series satisfies Series));
    const rows = MODES.map((mode) => {
      const rates = series[mode]?.map(([, rate]) => rate) ?? [];
      return [mode, ...rates, (rates[0] ?? 0) / gapless, (rates.at(-1) ?? 0) / (rates[0] ?? 1)];
    });
    return table(
      [
        'Mode',
        ...counts.map((threads) => `Changes a second on ${threads}`),
        '1 thread, of no gap (goal 0.85)',
        '64 threads, times 1 (goal 50)',
      ],
      rows,
    );
  },

  async appliers() {
    const rows: Cell[][] = [];
    for (const workload of ['uniform', 'pgbench'] as const) {
      const trail = trailOf(workload, 160_000, { accounts: 10_000_000 });
      for (const mode of MODES) {
        const rates: number[] = [];
        for (const appliers of [CONCURRENCY.applier, 16])
          rates.push((await modelled(trail, await settingOf(mode, 16, { appliers }))).changesPerSecond);
        rows.push([workload, mode, ...rates]);
      }
    }
    return table(['Workload', 'Mode', `Changes a second on ${CONCURRENCY.applier} appliers`, 'On 16'], rows);
  },

  async relations() {
    const trail = storeTrail(20_000);
    const rows: Cell[][] = [];
    for (const mode of MODES) {
      const [one, many] = [
        await modelledStore(trail, await settingOf(mode, 1)),
        await modelledStore(trail, await settingOf(mode, 16)),
      ];
      const units = (many.writeUnits / trail.changes).toFixed(2);
      rows.push([
        mode,
        one.changesPerSecond,
        many.changesPerSecond,
        many.changesPerSecond / one.changesPerSecond,
        units,
      ]);
    }
    return table(['Mode', 'Changes a second on 1 thread', 'On 16', 'Times 1 (goal 8)', 'Write units a change'], rows);
  },

  baselines: baselinesTable,
  prices: pricesTable,

  async quota() {
    const trail = trailOf('uniform', 1_000_000, { accounts: 2 ** 40 });
    const rows: Cell[][] = [];
    const runs: [string, number?][] = [['coordinated'], ['compacted'], ['compacted', 39_000]];
    for (const [mode, maxWriteUnits] of runs) {
      const setting = await settingOf(mode, 32, { tableUnits: QUOTA_UNITS, maxWriteUnits });
      rows.push([mode, maxWriteUnits ?? 'none', (await modelled(trail, setting)).changesPerSecond]);
    }
    return table(['Mode', '`maxWriteUnits`', 'Rows a second (goal 36,000 in `compacted`)'], rows);
  },

  async idle() {
    const parts = Object.entries(await idleMonthDollars());
    const dollars = parts.map(([name, amount]) => [`An idle month: ${name}`, `$${amount.toFixed(2)}`]);
    const total = `$${parts.reduce((sum, [, amount]) => sum + amount, 0).toFixed(2)}`;
    return table(
      ['What', 'Modelled'],
      [['From an upload to its row', `${await uploadToRowMs()} ms`], ...dollars, ['An idle month in all', total]],
    );
  },
};
