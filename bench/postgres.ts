// `extract` as a process, beside PostgreSQL's own tools on the same data. The server needs the plug-in wal2json.

import { execFile, spawn } from 'node:child_process';
import { readFileSync, rmSync, watch, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { endProcess } from '../test/kit/moto/program.ts';
import { Cluster } from '../test/kit/postgres/cluster.ts';
import { PEAK } from './measured.ts';
import type { Cell } from './page.ts';

const COMMAND = resolve('dist/bin/trailrunner.js');
const TABLES = ['accounts', 'tellers', 'branches', 'history'].map((name) => `pgbench_${name}`);
const SCALE = 50;
const TRANSACTIONS = 100_000;
const LARGE = 1_000_000;

class Bench {
  readonly cluster: Cluster;
  readonly url: string;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.url = cluster.url();
  }

  async timed(program: string, ...args: string[]): Promise<{ seconds: number; peakMiB: number }> {
    const startMs = performance.now();
    const { stderr } = await promisify(execFile)(program, args, { cwd: this.cluster.home, maxBuffer: 2 ** 26 });
    return { seconds: (performance.now() - startMs) / 1000, peakMiB: Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024 };
  }

  tool(name: string, ...args: string[]) {
    return this.timed(join(this.cluster.bin, name), ...args);
  }

  extract() {
    return this.timed(process.execPath, '--import', PEAK, COMMAND, 'extract', this.url, '--to', 'trail', '--once');
  }

  async load(): Promise<Cell[]> {
    await this.tool('pgbench', '-i', '-q', '-s', String(SCALE), this.url);
    await this.cluster.query('alter table pgbench_history replica identity full', 'checkpoint');
    const tables = TABLES.map((name) => ({ source: `public.${name}`, target: name }));
    writeFileSync(join(this.cluster.home, 'trailrunner.yaml'), JSON.stringify({ tables }));
    const theirs = await this.tool(
      'psql',
      this.url,
      ...TABLES.flatMap((name) => ['-c', `\\copy ${name} to ${name}.txt`]),
    );
    return rowOf('A load, against `COPY` to a file (goal 0.25)', SCALE * 100_011, await this.extract(), theirs);
  }

  async changes(name: string, count: number, write: () => Promise<unknown>): Promise<Cell[]> {
    await this.cluster.query("select pg_create_logical_replication_slot('theirs', 'wal2json')");
    await this.extract();
    await write();
    const [{ lsn }] = await this.cluster.query('checkpoint', 'select pg_current_wal_flush_lsn() as lsn');
    const options = [
      '-o',
      'format-version=2',
      '-o',
      'include-lsn=1',
      '-o',
      'include-timestamp=1',
      '-o',
      'include-xids=1',
    ];
    const theirs = await this.tool(
      'pg_recvlogical',
      '-d',
      this.url,
      '-S',
      'theirs',
      '--start',
      '-E',
      lsn,
      '-f',
      'wal.json',
      ...options,
    );
    const ours = await this.extract();
    await this.cluster.query("select pg_drop_replication_slot('theirs')");
    rmSync(join(this.cluster.home, 'wal.json'));
    return rowOf(`${name}, against \`pg_recvlogical\` with wal2json (goal 0.5)`, count, ours, theirs);
  }

  /** From each commit's own time until its segment shows in the folder. */
  async delaysMs(): Promise<number[]> {
    const folder = join(this.cluster.home, 'trail');
    const child = spawn(process.execPath, [COMMAND, 'extract', this.url, '--to', folder], {
      cwd: this.cluster.home,
      stdio: 'ignore',
    });
    await setTimeout(10_000);
    const shown = new Map<string, number>();
    const watcher = watch(
      folder,
      (_, name) => name?.startsWith('extract') && !shown.has(name) && shown.set(name, Date.now()),
    );
    await this.tool('pgbench', '-n', '-R', '200', '-T', '30', this.url);
    await setTimeout(2000);
    watcher.close();
    await endProcess(child);
    return [...shown].flatMap(([name, shownMs]) =>
      [...readFileSync(join(folder, name), 'utf8').matchAll(/^\{"op":"commit".*"time":"(.*)"/gm)].map(
        ([, time = '']) => shownMs - Date.parse(time),
      ),
    );
  }
}

function rowOf(
  name: string,
  count: number,
  ours: { seconds: number; peakMiB: number },
  theirs: { seconds: number },
): Cell[] {
  return [
    name,
    count,
    count / ours.seconds,
    count / theirs.seconds,
    theirs.seconds / ours.seconds,
    Math.round(ours.peakMiB),
  ];
}

export async function extractFigures(): Promise<{ version: number; rows: Cell[][]; delaysMs: number[] }> {
  const cluster = await Cluster.start({ max_wal_size: '4GB' });
  const bench = new Bench(cluster);
  try {
    const rows = [
      await bench.load(),
      await bench.changes("pgbench's transactions", 4 * TRANSACTIONS, () =>
        bench.tool('pgbench', '-n', '-c', '2', '-t', String(TRANSACTIONS / 2), bench.url),
      ),
      await bench.changes('One large update', LARGE, () =>
        cluster.query(`update pgbench_accounts set abalance = abalance + 1 where aid <= ${LARGE}`),
      ),
    ];
    return { version: cluster.version, rows, delaysMs: (await bench.delaysMs()).sort((a, b) => a - b) };
  } finally {
    await cluster.stop();
  }
}
