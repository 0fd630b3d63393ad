// Real time and memory on this machine, of the built code.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import Database from 'libsql';
import { systemRuntime } from '../dist/lib/base/runtime.js';
import { tuningFor } from '../dist/lib/base/tuning.js';
import { parseConfig } from '../dist/lib/config/parse.js';
import { Coordinator } from '../dist/lib/workers/coordinator/coordinator.js';
import { loopbackEnvironment } from '../test/kit/loopback.ts';
import { MemoryItems, MemoryObjects } from '../test/kit/memory.ts';
import { segmentName } from '../test/kit/records.ts';
import { type BenchChange, keyOf, loadOf, TABLES, type Trail, textOf } from './workloads.ts';

export const PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

/** The best of three, in seconds. */
async function fastest(run: () => unknown): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 3; round++) {
    const startMs = performance.now();
    await run();
    times.push((performance.now() - startMs) / 1000);
  }
  return Math.min(...times);
}

function inFolder<Result>(use: (folder: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'trailrunner-bench-'));
  try {
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function parseSeconds(bytes: Buffer): Promise<number> {
  return fastest(() => {
    for (const line of bytes.toString().split('\n')) if (line) JSON.parse(line);
  });
}

export function coordinatorSeconds(bytes: Buffer, mode: string, key = segmentName(1)): Promise<number> {
  const config = parseConfig({ mode, tables: TABLES });
  const segments = new MemoryObjects();
  segments.put(key, bytes);
  const nothing = async (): Promise<void> => {};
  return fastest(async () => {
    const abend = (fault: object): never => {
      throw new Error(JSON.stringify(fault));
    };
    const cutShort = (): never => {
      throw new Error('the coordinator ended with work left, so its time is not that of the whole trail');
    };
    const coordinator = new Coordinator({
      ...{ config, segments, hooks: {}, work: new MemoryObjects(), items: new MemoryItems(), runtime: systemRuntime },
      tuning: { ...tuningFor(config.threads), turnMs: Number.POSITIVE_INFINITY, plansAhead: Number.POSITIVE_INFINITY },
      queue: { wakeCoordinator: cutShort, wakeThreads: nothing },
      telemetry: { count: nothing, gauge: nothing, warn: nothing, abend },
    });
    await coordinator.run({ everything: true }, { isEnding: () => false });
  });
}

/** `trailrunner apply` as a process, from its start to its end, on rows that an earlier run loaded. */
export function localApply(trail: Trail, segments = 1): { seconds: number; peakMiB: number } {
  return inFolder((cwd) => {
    const apply = () =>
      spawnSync(process.execPath, ['--import', PEAK, resolve('dist/bin/trailrunner.js'), 'apply', 'trail', '--json'], {
        cwd,
        encoding: 'utf8',
      });
    mkdirSync(join(cwd, 'trail'));
    writeFileSync(join(cwd, 'trailrunner.yaml'), JSON.stringify({ tables: TABLES }));
    writeFileSync(join(cwd, 'trail', segmentName(1)), textOf(loadOf(trail)));
    apply();
    const each = Math.ceil(trail.lines.length / segments);
    for (let index = 0; index < segments; index++) {
      writeFileSync(
        join(cwd, 'trail', segmentName(index + 2)),
        textOf(trail.lines.slice(index * each, (index + 1) * each)),
      );
    }
    const startMs = performance.now();
    const { stdout, stderr } = apply();
    const seconds = (performance.now() - startMs) / 1000;
    if (JSON.parse(stdout).changes !== trail.changes.length) throw new Error(`apply fell short: ${stdout}${stderr}`);
    return { seconds, peakMiB: Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024 };
  });
}

/** Reads and writes each change's row, 99 to a transaction, from changes that are already in memory. */
export function sqliteSeconds({ existing, changes }: Trail): number {
  return inFolder((folder) => {
    const database = new Database(join(folder, 'bare.db'));
    database.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE items (id TEXT PRIMARY KEY, item TEXT) WITHOUT ROWID',
    );
    const [select, put] = ['SELECT item FROM items WHERE id = ?', 'INSERT OR REPLACE INTO items VALUES (?, ?)'].map(
      (sql) => database.prepare(sql),
    );
    const write = (all: readonly BenchChange[]): void => {
      for (let start = 0; start < all.length; start += 99) {
        database.exec('BEGIN');
        for (const change of all.slice(start, start + 99)) {
          const found = select?.get([keyOf(change)]) as { item: string } | undefined;
          put?.run([keyOf(change), JSON.stringify({ ...JSON.parse(found?.item ?? '{}'), ...change.row })]);
        }
        database.exec('COMMIT');
      }
    };
    write(existing);
    const startMs = performance.now();
    write(changes);
    database.close();
    return (performance.now() - startMs) / 1000;
  });
}

/** Each function's bundle: its size, and how long it takes to load and to make its handler. */
export function bundles(): { name: string; kib: number; zippedKib: number; startMs: number }[] {
  return inFolder((folder) => {
    const env = {
      ...process.env,
      ...loopbackEnvironment(),
      CDK_OUTDIR: folder,
      TRAILRUNNER: '{"name":"bench","tables":{}}',
    };
    execFileSync(process.execPath, ['--import', 'tsx', 'bin/app.ts'], { env });
    const assets = readdirSync(folder).filter((name) => name.startsWith('asset.'));
    return assets.map((asset) => {
      const path = join(folder, asset, 'index.mjs');
      const code = readFileSync(path);
      const script = `const at = performance.now(); await import(${JSON.stringify(path)}); console.log(performance.now() - at);`;
      const times = [1, 2, 3].map(() =>
        Number(execFileSync(process.execPath, ['--input-type=module', '-e', script], { env })),
      );
      const name = code.includes('batchItemFailures')
        ? 'applier'
        : code.includes('The coordinator failed')
          ? 'coordinator'
          : 'relay';
      return { name, kib: code.length / 1024, zippedKib: gzipSync(code).length / 1024, startMs: Math.min(...times) };
    });
  });
}
