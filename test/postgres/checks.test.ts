import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Cluster, PASSWORD } from '../kit/postgres/cluster.ts';
import { eventually, mapped, Source, usePostgres } from './source.ts';

const sourceWith = usePostgres({ autovacuum_naptime: 1 });
const MADE = `select slot_name::text as name from pg_replication_slots union all select pubname from pg_publication
  union all select evtname from pg_event_trigger union all select nspname from pg_namespace where nspname like 'trailrunner%'`;

afterEach(() => vi.unstubAllEnvs());

test('one check lists all that is wrong and makes nothing, and its own SQL mends it', async () => {
  const source = await sourceWith(
    `create role reader login password 'pw'; create role keeper; create schema shop;
     create table shop.log (v int); create table shop.parent (id int primary key, n int);
     create table shop.child (id int primary key, parent int, region text, qty int, day text); alter table shop.child enable row level security;
     create table shop.late (id int primary key deferrable); create unlogged table shop.quick (id int primary key); create sequence shop.ids;
     ${['log', 'parent', 'child', 'late', 'quick'].map((name) => `alter table shop.${name} owner to keeper;`).join('')}
     insert into shop.log values (1); insert into shop.child values (1, 1, 'EU', 1, 'mon')`,
    [
      { source: 'shop.*', target: 'rows' },
      { source: 'shop.parent', target: 'parent', key: ['id'] },
      {
        source: 'shop.child',
        target: 'child',
        item: { partitionKey: { name: 'PK', value: '{day}#{id}' } },
        where: { region: 'EU' },
        conflicts: { delta: ['qty'] },
        lookup: [{ from: 'shop.parent', by: ['parent'], copy: { n: 'n' } }],
      },
    ],
  );
  source.url = source.cluster.url(source.database, 'reader:pw');

  const said = await source.extract(2);
  expect(await source.sql(MADE)).toEqual([]);
  expect(readdirSync(source.path('trail'))).toEqual([]);
  expect(said).toContain(
    'does not log the old value of day (for `item`), region (for `where`), qty (for `delta`), parent (for `lookup.by`)',
  );
  await source.sql(...said.match(/(?:ALTER|GRANT) [^;]*;/g));
  await source.sync();
  await source.sql('update shop.log set v = 2; update shop.child set qty = 5');
  await source.sync();
  await source.run(0, 'verify', '--all', source.url);
});

test("the server's own settings are listed together", async () => {
  const cluster = await Cluster.start({
    wal_level: 'replica',
    max_replication_slots: 0,
    max_wal_senders: 1,
    synchronous_standby_names: '*',
    synchronous_commit: 'local',
  });
  onTestFinished(() => cluster.stop());
  const source = new Source(cluster, 'postgres', { tables: mapped('t', 'misspelt', 'v') });
  await source.sql('create table t (id int primary key); create view v as select 1 as id');

  const said = await source.extract(2);
  for (const words of [
    'wal_level = logical',
    'max_replication_slots',
    'max_wal_senders',
    'synchronous_standby_names',
    'no table public.misspelt',
    'public.v is a view',
  ])
    expect(said).toContain(words);
});

test('a table whose key is dropped leaves the publication, so that its updates go on', async () => {
  const source = await sourceWith('create table t (id int primary key, n int); insert into t values (1, 1)');
  source.start();
  await source.caughtUp();
  await source.sql('alter table t drop constraint t_pkey');
  await eventually(() => source.sql('update t set n = 2'));
  await source.sql('alter table t add primary key (id)');
  await source.caughtUp();
  await eventually(async () => expect((await source.state()).known.waiting).toEqual([]));
  await source.apply();

  await source.expectSame();
});

test('a table whose key was dropped while no extract ran leaves the publication, though the check fails', async () => {
  const source = await sourceWith('create table t (id int primary key, n int); insert into t values (1, 1)');
  await source.sync();
  await source.sql('alter table t drop constraint t_pkey');

  expect(await source.extract(2)).toContain('has no replica identity');
  await source.sql('update t set n = 2', 'alter table t add primary key (id)');
  await source.sync();
  await source.expectSame();
});

test('a virtual column under a full replica identity is refused, since updates would fail', async ({ skip }) => {
  const source = await sourceWith('select');
  if (source.cluster.version < 18) skip();
  await source.sql(
    'create table t (id int primary key, twice int generated always as (id * 2)); alter table t replica identity full; insert into t values (1)',
  );

  expect(await source.extract(2)).toContain('virtual column twice');
  await source.sql('update t set id = 2');
});

test('a publication that drops changes is refused, and one that was altered is a question', async () => {
  const source = await sourceWith('create table t (id int primary key); insert into t values (1)');
  await source.sync();
  await source.sql("alter publication trailrunner set (publish = 'insert')", 'delete from t');

  await source.sql((await source.extract(2)).match(/ALTER [^;]*;/)[0]);
  await source.extract();
  expect(await source.apply(1)).toContain('its publication may have changed its rows');
});

test("somebody else's publication is neither altered nor dropped", async () => {
  const source = await sourceWith(
    'create table t (id int primary key); create table u (like t including all); create publication shop for table u',
  );
  if (source.cluster.version >= 18) await source.sql('alter publication shop set (publish_generated_columns = stored)');

  await source.sql((await source.extract(2, '--slot', 'shop')).match(/ALTER [^;]*;/)[0]);
  await source.sync('--slot', 'shop');
  await source.run(0, 'extract', source.url, '--remove', '--slot', 'shop');
  expect(await source.sql('select tablename from pg_publication_tables order by 1')).toEqual([
    { tablename: 't' },
    { tablename: 'u' },
  ]);
});

test("the application's locks hold up neither the other tables nor the application itself", async () => {
  const tables = ['a', 'b', 't'].map((name) => `create table ${name} (id serial primary key);`).join('');
  const source = await sourceWith(tables, [{ source: 'public.*', target: 'rows' }]);
  const running = source.start();
  await source.caughtUp();
  const session = await source.session();
  await session.query('begin; truncate b restart identity');
  for (const id of [1, 2]) {
    await source.sql(`insert into t values (${id})`);
    await source.caughtUp();
  }
  await session.query('truncate a restart identity; commit');

  expect(running.said.join()).not.toContain('Trying again');
});

test('an autovacuum does not keep a table from being published', async () => {
  const slow = 'autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1';
  const source = await sourceWith(
    `create table t (id int primary key, pad char(500) default '') with (${slow}, fillfactor = 10)`,
  );
  await source.sql('insert into t select generate_series(1, 5000)', 'delete from t where id > 1');
  await eventually(async () =>
    expect(await source.sql("select from pg_stat_progress_vacuum where relid = 't'::regclass")).toHaveLength(1),
  );

  expect(await source.sync()).not.toContain('is locked');
  await source.expectSame();
});

test('a table that is locked waits to be published, and the others flow', async () => {
  const source = await sourceWith(
    'create table t (id int primary key); create table u (like t including all); insert into u values (1)',
  );
  await source.sync();
  const session = await source.session();
  await session.query('begin; create index on u (id)');
  source.configure({ tables: mapped('t', 'u') });
  const running = source.start();
  await eventually(() => expect(running.said.join()).toContain('public.u is locked'));
  await source.sql('insert into t values (1)');
  await eventually(() => expect(source.records()).toContainEqual(expect.objectContaining({ op: 'insert' })));
  await session.query('commit');
  await source.caughtUp();
  await source.apply();

  await source.expectSame('u');
});

test('two tables that differ only in letter case are never taken for one', async () => {
  const source = await sourceWith(
    'create table "Ab" (id int primary key); create table "AB" (id int primary key); insert into "AB" values (1)',
    mapped('ab'),
  );

  expect(await source.extract(2)).toContain('would both be public.ab');
  source.configure({ tables: mapped('Ab') });
  await source.sync();
  await source.expectRows('Ab', []);
});

test('the slot moves on while only other tables change, and status shows what it holds', async () => {
  const source = await sourceWith('create table t (id int primary key); create table noise (n int)');
  source.start();
  await source.caughtUp();
  const lsn = await source.value(
    'insert into noise select generate_series(1, 50000); select pg_current_wal_insert_lsn()',
  );

  await eventually(async () => {
    await source.sql('checkpoint');
    expect(await source.value(`select restart_lsn > '${lsn}' from pg_replication_slots`)).toBe(true);
  });
  await source.apply();
  expect((await source.run(0, 'status')).text).toMatch(/Slot trailrunner +held [\d.]+ \w+ of WAL at 2/);
});

test('--remove leaves nothing, also while an extract runs, and may be run twice', async () => {
  const source = await sourceWith('create table t (id int primary key)');
  const running = source.start({ slot: 'other', tracksDdl: true });
  await eventually(async () => expect((await source.state()).known.tables[0].trigger).toBeDefined());

  for (const said of [
    'Dropped the slot other.\nDropped its publication.\nDropped the DDL trigger.',
    'There is no slot',
  ])
    expect((await source.run(0, 'extract', source.url, '--remove', '--slot', 'other')).text).toContain(said);
  await expect(running.ended).rejects.toThrow('has no slot other');
  expect(await source.sql(MADE)).toEqual([]);
});

test('a password comes from the URL, PGPASSWORD or a pgpass file, and is never shown or stored', async () => {
  const source = await sourceWith('create table t (id int primary key)');
  const { url, cluster, database } = source;
  const said = [
    await source.sync(),
    (await source.run(2, 'apply', url)).text,
    (await source.run(2, 'status', `--url=${url}`)).text,
  ];
  for (const login of [
    `postgres:${PASSWORD}x`,
    `postgres:${PASSWORD}/x`,
    `postgres:12/${PASSWORD}`,
    `postgres:${PASSWORD}#x`,
  ]) {
    source.url = cluster.url(database, login);
    said.push(await source.extract(2));
  }
  for (const scheme of ['postgresql+psycopg', 'jdbc:postgresql', 'mysql'])
    said.push((await source.run(2, 'verify', '--all', url.replace('postgres', scheme))).text);
  source.url = cluster.url(database, 'postgres');
  vi.stubEnv('PGPASSFILE', source.path('pgpass'));
  expect(await source.extract(2)).toContain('asks for a password');
  chmodSync(source.write('pgpass', `127.0.0.1:*:*:postgres:${PASSWORD}\n`), 0o600);
  said.push(await source.sync());
  vi.stubEnv('PGPASSFILE', source.path('none'));
  vi.stubEnv('PGPASSWORD', PASSWORD);
  said.push(await source.sync(), (await source.run(0, 'init', url, '--force')).text);

  expect(
    [said, source.records(), await source.state(), readFileSync(source.path('trailrunner.yaml'), 'utf8')]
      .map((one) => JSON.stringify(one))
      .join(),
  ).not.toContain(PASSWORD);
});

test('TLS is used and verified where the server offers it', async () => {
  const source = await sourceWith('create table t (id int primary key)');
  const { cluster, url } = source;
  const [key, certificate] = [source.path('key.pem'), source.path('certificate.pem')];
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', certificate, ...subject],
    { stdio: 'ignore' },
  );
  const extractWith = (parameters: string, exit: number) => {
    source.url = url + parameters;
    return source.extract(exit);
  };
  expect(await extractWith('?sslmode=require', 2)).toContain('does not support SSL');
  cluster.configure({
    ssl: 'on',
    ssl_key_file: cluster.file('key', readFileSync(key)),
    ssl_cert_file: cluster.file('certificate', readFileSync(certificate)),
  });
  await cluster.control('restart');

  for (const parameters of ['', '?sslmode=require', '?sslmode=prefer'])
    expect(await extractWith(parameters, 2)).toContain('sslrootcert');
  await extractWith('?sslmode=disable', 0);
  source.url = `${url}?sslrootcert=${certificate}`;
  source.start();
  await source.caughtUp();
  expect(
    await source.sql(
      "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'trailrunner'",
    ),
  ).toEqual([{ ssl: true }]);
});
