// The tables of real time and memory on this machine.
import { cpus } from 'node:os';
import { TYPED_FILES } from './containers.ts';
import { bundles, coordinatorSeconds, localApply, parseSeconds, sqliteSeconds } from './measured.ts';
import { type Cell, type Sections, spell, table } from './page.ts';
import { extractFigures } from './postgres.ts';
import { textOf, trailOf, WORKLOADS } from './workloads.ts';

const USUAL = 100_000;
const MODES = ['coordinated', 'transactional'];

export const MEASURED: Sections = {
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

  machine: async () => `Node ${process.versions.node} on ${cpus().length} cores (${cpus()[0]?.model.trim()}).`,
};
