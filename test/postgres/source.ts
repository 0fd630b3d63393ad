import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { FolderObjects } from '../../lib/backends/local/folder.ts';
import { loadSettings } from '../../lib/config/load.ts';
import { extract } from '../../lib/extract/extract.ts';
import { addressOf } from '../../lib/extract/postgres/address.ts';
import { readExtractEnd } from '../../lib/state/extract.ts';
import { Cluster } from '../kit/postgres/cluster.ts';
import { parseLines, Site } from '../kit/site.ts';

export const QUICK = { segmentBytes: 64 * 1024, spacingMs: 10, surveyMs: 100, turnMs: 600_000 };

let databases = 0;

export const eventually = <Result>(look: () => Result | Promise<Result>) =>
  vi.waitFor(look, { timeout: 60_000, interval: 50 });

/** Entries that map each of these tables of the schema public to a target of its name. */
export const mapped = (...entries) =>
  entries
    .map((one) => (typeof one === 'string' ? { name: one } : one))
    .map(({ name, ...more }) => ({ source: `public.${name}`, target: name, ...more }));

/** Runs a server for the length of a test file, and gives a way to a fresh database in it. */
export function usePostgres(settings = {}) {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await Cluster.start(settings);
  });
  afterAll(() => cluster?.stop());
  return async (sql: string, tables: object[] = mapped('t'), top = {}) => {
    const database = `shop${++databases}`;
    await cluster.query(`create database ${database}`);
    // Slots belong to the server, so the next test's would have the same name.
    onTestFinished(async () => {
      const end = `select pg_terminate_backend(pid) from pg_stat_activity where datname = '${database}'`;
      await eventually(() => cluster.query(end, `drop database if exists ${database}`));
    });
    const source = new Source(cluster, database, { conflicts: 'strict', tables, ...top });
    await source.sql(sql);
    return source;
  };
}

/** A database, and a user's folder into which it is extracted. */
export class Source extends Site {
  readonly cluster: Cluster;
  readonly database: string;
  url: string;

  constructor(cluster: Cluster, database: string, config: object) {
    super(config);
    this.cluster = cluster;
    this.database = database;
    this.url = cluster.url(database);
  }

  /** Each text is a transaction. */
  sql(...texts: string[]) {
    return this.cluster.queryIn(this.database, ...texts);
  }

  async value(query: string) {
    return Object.values((await this.sql(query))[0])[0];
  }

  async session() {
    const client = await this.cluster.connect(this.database);
    onTestFinished(() => client.end());
    return client;
  }

  async extract(exit = 0, ...options: string[]) {
    return (await this.run(exit, 'extract', this.url, '--to', this.path('trail'), '--once', ...options)).text;
  }

  async sync(...options: string[]) {
    return (await this.extract(0, ...options)) + (await this.apply());
  }

  /** Starts an extract in this process, with small segments and short pauses. */
  start(more = {}) {
    const said: string[] = [];
    let isEnding = false;
    const request = {
      address: addressOf(this.url),
      config: loadSettings(this.path('trailrunner.yaml')).config,
      objects: new FolderObjects(this.path('trail')),
      ...{ folder: '', role: 'command', timing: QUICK, invocation: { isEnding: () => isEnding } },
      ...more,
    };
    const say = (message) => said.push(message);
    const ended = extract(request, { say, warn: say, loading: () => {}, loaded: (table) => say(`Loaded ${table}`) });
    const stop = () => {
      isEnding = true;
      return ended;
    };
    ended.catch(() => {});
    onTestFinished(() => stop().catch(() => {}));
    return { said, ended, stop };
  }

  async state() {
    return (await readExtractEnd(new FolderObjects(this.path('trail')), ''))?.state;
  }

  /** Waits until an extract that is running has written all that is committed, and has loaded every table that it can. */
  async caughtUp() {
    const lsn = BigInt(await this.value("select pg_current_wal_lsn() - '0/0'"));
    await eventually(async () => {
      const { last, known } = await this.state();
      expect(BigInt(last.lsn)).toBeGreaterThanOrEqual(lsn);
      expect(known.waiting.filter(({ problem }) => !problem)).toEqual([]);
    });
  }

  records() {
    const names = readdirSync(this.path('trail')).filter((name) => !name.startsWith('.'));
    return names.sort().flatMap((name) => parseLines(readFileSync(this.path(`trail/${name}`), 'utf8')));
  }

  /** The target has just the rows that PostgreSQL gives for the query, or for the table of its name. */
  async expectSame(target = 't', from = target) {
    const rows = await this.sql(`select json_strip_nulls(row_to_json(r)) as row from ${from} r`);
    await this.expectRows(
      target,
      rows.map(({ row }) => row),
    );
  }
}
