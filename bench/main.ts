// npm run bench [-- --write] [-- SECTION...]. With --write, the figures replace those in docs/performance.md.

import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { CONCURRENCY } from '../lib/backends/aws/functions.ts';
import { LATENCY_MS, PRICE } from '../test/kit/simulator/assumptions.ts';
import { BASELINES, runBaseline } from './baselines.ts';
import { chartOf, type Series } from './chart.ts';
import { TYPED_FILES } from './containers.ts';
import { bundles, coordinatorSeconds, localApply, parseSeconds, sqliteSeconds } from './measured.ts';
import { changesPerSecondOn, idleMonthDollars, modelled, modelledStore, type Outcome, uploadToRowMs } from './model.ts';
import { type Cell, spell, table, writeSection } from './page.ts';
import { extractFigures } from './postgres.ts';
import { storeTrail } from './store.ts';
import { textOf, trailOf, WORKLOADS } from './workloads.ts';

const USUAL = 100_000;
const MODES = ['coordinated', 'transactional'];
const { values, positionals } = parseArgs({ options: { write: { type: 'boolean' } }, allowPositionals: true });

const SECTIONS: Record<string, () => Promise<string>> = {
  async coordinator() {
    const rows: Cell[][] = [];
    for (const workload of WORKLOADS) {
      const bytes = Buffer.from(textOf(trailOf(workload, 2 * USUAL).lines));
      // The parse is short, and so is the more easily slowed by a collection. Its best time of all is the fair one.
      let bare = await parseSeconds(bytes);
      const times: [string, number][] = [];
      for (const mode of MODES) {
        times.push([mode, await coordinatorSeconds(bytes, mode)]);
        bare = Math.min(bare, await parseSeconds(bytes));
      }
      rows.push(...times.map(([mode, seconds]) => [workload, mode, (2 * USUAL) / seconds, bare / seconds]));
    }
    return table(['Workload', 'Mode', 'Changes a second', 'Of the speed of `JSON.parse` (goal 0.20)'], rows);
  },

  async containers() {
    const { changes } = trailOf('uniform', 2 * USUAL);
    const rows: Cell[][] = [];
    for (const [name, write] of Object.entries(TYPED_FILES)) {
      const { key, bytes } = write(changes);
      rows.push([name, changes.length / (await coordinatorSeconds(bytes, 'coordinated', key))]);
    }
    return table(['File', 'Rows a second (goal 50,000)'], rows);
  },

  async local() {
    const rows = WORKLOADS.map((workload) => {
      const trail = trailOf(workload, 2 * USUAL, { accounts: USUAL });
      const { seconds } = localApply(trail);
      return [workload, (2 * USUAL) / seconds, sqliteSeconds(trail) / seconds];
    });
    return table(['Workload', 'Changes a second', 'Of the speed of bare `libsql` (goal 0.5)'], rows);
  },

  async scale() {
    const run = (changes: number, tables: number, segments: number) =>
      localApply(trailOf('uniform', changes, { accounts: USUAL / tables / 5, tables }), segments);
    const usual = run(USUAL, 20, 100);
    const larger = {
      '1,000,000 changes': run(10 * USUAL, 20, 100),
      '200 tables': run(USUAL, 200, 100),
      '1,000 segments': run(USUAL, 20, 1000),
    };
    const rows = Object.entries({ '100,000 changes, 20 tables, 100 segments': usual, ...larger }).map(
      ([name, { seconds, peakMiB }]) => [name, seconds, peakMiB, seconds / usual.seconds, peakMiB / usual.peakMiB],
    );
    return table(['Size', 'Seconds', 'Peak MiB', 'Times the time (goal 11)', 'Times the memory (goal 1.3)'], rows);
  },

  async bundles() {
    const rows = bundles().map(({ name, kib, zippedKib, startMs }) => [name, kib, zippedKib, Math.round(startMs)]);
    return table(['Function', 'KiB', 'KiB compressed', 'Milliseconds to load'], rows.sort());
  },

  async postgres() {
    const { version, rows, delaysMs } = await extractFigures();
    const head = [`On PostgreSQL ${version}`, 'Rows', 'Rows a second', "The other tool's", 'Of its speed', 'Peak MiB'];
    const [median, longest] = [delaysMs[delaysMs.length >> 1], delaysMs.at(-1)];
    const delay = `Of ${spell(delaysMs.length)} commits, half were in a segment within ${median} ms, and all within ${longest} ms (goal 1,000).`;
    return `${table(head, rows)}\n\n${delay}`;
  },

  async threads() {
    const counts = [1, 4, 16, 64];
    const gapless = 99_000 / LATENCY_MS.commit;
    const series: Record<string, [number, number][]> = {
      'no gap between transactions': counts.map((threads) => [threads, threads * gapless]),
    };
    for (const threads of counts) {
      const trail = trailOf('uniform', Math.max(40_000, threads * 10_000), { accounts: 10_000_000 });
      for (const mode of MODES)
        series[mode] = [...(series[mode] ?? []), [threads, (await modelled(trail, mode, threads)).changesPerSecond]];
    }
    if (values.write) writeFileSync('docs/throughput.svg', chartOf(series satisfies Series));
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
          rates.push(await changesPerSecondOn(appliers, trail, mode, 16));
        rows.push([workload, mode, ...rates]);
      }
    }
    return table(['Workload', 'Mode', `Changes a second on ${CONCURRENCY.applier} appliers`, 'On 16'], rows);
  },

  async relations() {
    const trail = storeTrail(20_000);
    const rows: Cell[][] = [];
    for (const mode of MODES) {
      const [one, many] = [await modelledStore(trail, mode, 1), await modelledStore(trail, mode, 16)];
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

  async baselines() {
    const rows: Cell[][] = [];
    for (const workload of WORKLOADS) {
      const trail = trailOf(workload, USUAL / 2);
      const add = async (name: string, run: (hasFaults: boolean) => Promise<Outcome>): Promise<void> => {
        const { changesPerSecond, requests, writeUnits, readUnits } = await run(false);
        const each = (amount: number): number => amount / trail.changes.length;
        const dollars = each(writeUnits * PRICE.writeUnit + readUnits * PRICE.readUnit) * 1e6;
        rows.push([
          workload,
          name,
          changesPerSecond,
          requests,
          each(writeUnits).toFixed(2),
          dollars.toFixed(2),
          (await run(true)).wrongRows,
        ]);
      };
      for (const mode of MODES) await add(`Trailrunner, ${mode}`, (hasFaults) => modelled(trail, mode, 16, hasFaults));
      for (const [name, baseline] of Object.entries(BASELINES))
        await add(name, (hasFaults) => runBaseline(baseline, trail, 16, hasFaults));
    }
    return table(
      [
        'Workload',
        'Writer',
        'Changes a second',
        'Requests',
        'Write units a change',
        'Dollars a million',
        'Wrong rows after faults',
      ],
      rows,
    );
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

  machine: async () => `Node ${process.versions.node} on ${cpus().length} cores (${cpus()[0]?.model.trim()}).`,
};

for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  const figures = await SECTIONS[name]?.();
  if (figures === undefined) throw new Error(`the sections are ${Object.keys(SECTIONS).join(', ')}`);
  console.log(`\n${name}\n${figures}`);
  if (values.write) writeSection(name, figures);
}
