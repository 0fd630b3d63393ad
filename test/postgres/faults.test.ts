import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { FolderObjects } from '../../lib/backends/local/folder.ts';
import { TrailError } from '../../lib/base/errors.ts';
import { endProcess } from '../kit/moto/program.ts';
import { Cluster } from '../kit/postgres/cluster.ts';
import { eventually, mapped, QUICK, type Source, usePostgres } from './source.ts';

const sourceWith = usePostgres();
/** The history has no key, so a change that came twice or never would show. */
const BANK = (
  accounts: number,
) => `create table t (id int primary key, total int); insert into t select generate_series(1, ${accounts}), 0;
  create table history (id int); alter table history replica identity full; insert into history select generate_series(1, 200) % 50`;
const bank = (accounts = 300) => sourceWith(BANK(accounts), mapped('t', 'history'));

/** Writes until it is stopped, through lost connections too. */
function traffic(source: Source) {
  let isOver = false;
  const transfer = (id) => `update t set total = total + 1 where id = ${id}; insert into history values (${id})`;
  const running = (async () => {
    for (let n = 0; !isOver; n++) await source.sql(transfer((n % 7) + 1), transfer((n % 11) + 1)).catch(() => {});
  })();
  const stop = () => {
    isOver = true;
    return running;
  };
  onTestFinished(stop);
  return stop;
}

async function expectRight(source: Source) {
  await source.sync();
  for (const name of ['t', 'history']) await source.expectSame(name);
  expect((await source.status()).totals).toMatchObject({ conflicts: 0, replaysDropped: 0 });
}

/** A folder whose nth write fails, before or after it has taken effect. Only the writes that match `holding` count. */
function failingAt(
  source: Source,
  nth: number,
  isWritten: boolean,
  { error = new Error('the machine died'), holding = /./ } = {},
) {
  const objects = new FolderObjects(source.path('trail'));
  const create = objects.create.bind(objects);
  let writes = 0;
  objects.create = async (key, body) => {
    if (!holding.test(body.toString()) || ++writes !== nth) return create(key, body);
    if (isWritten) await create(key, body);
    throw error;
  };
  return objects;
}

test('a crash before or after any write of a first run loses and doubles nothing', async () => {
  const source = await bank(5000);
  const stop = traffic(source);
  const crash = (objects) => expect(source.start({ objects }).ended).rejects.toThrow('the machine died');
  for (const isWritten of [false, true]) await crash(failingAt(source, 1, isWritten));
  // The traffic may fill any number of segments first, so this crash waits for one of the load: only that inserts into t.
  await crash(failingAt(source, 1, true, { holding: /"op":"insert".*"table":"public\.t"/ }));
  for (let nth = 2; nth <= 5; nth++)
    for (const isWritten of [false, true]) await crash(failingAt(source, nth, isWritten));
  await stop();

  await expectRight(source);
  expect(source.records()).toContainEqual(
    expect.objectContaining({ op: 'truncate', table: 'public.t', beforeLoad: true }),
  );
});

test('transactions that are open while their table is published hide none of its changes', async () => {
  const source = await bank(5);
  let isOver = false;
  const writing = (async () => {
    while (!isOver)
      await source.sql('insert into history values (1); select pg_sleep(0.05); insert into history values (2)');
  })();
  const running = source.start();
  await eventually(() => expect(running.said).toContain('Loaded public.t'));
  await source.caughtUp();
  isOver = true;
  await writing;
  await source.sql('delete from history where id = 3');
  await source.caughtUp();

  await expectRight(source);
});

test('a change that the server cannot send is got past by loading everything again', async () => {
  const source = await bank(5);
  await source.sql(
    'alter table t add name text',
    'update pg_database set encoding = 0 where datname = current_database()',
  );
  await source.sync();
  await source.sql("update t set name = convert_from('\\xe9', 'SQL_ASCII')", 'update t set name = null');

  expect(await source.extract(1)).toContain("--again '*'");
  await source.extract(0, '--again', '*');
  await expectRight(source);
});

test('a large transaction that is cut off comes again whole, and none of it shows meanwhile', async () => {
  const source = await bank();
  await source.sync();
  await source.sql('insert into history select generate_series(1, 25000) % 5000');
  await expect(source.start({ objects: failingAt(source, 2, true) }).ended).rejects.toThrow('the machine died');
  await source.apply();

  expect((await source.status()).openTransactions).toHaveLength(1);
  expect(await source.json('dump', 'history')).toHaveLength(200);
  await expectRight(source);
  expect((await source.status()).openTransactions).toEqual([]);
});

test('the process goes on after each kill -9', async () => {
  const source = await bank();
  const stop = traffic(source);
  const args = ['dist/bin/trailrunner.js', 'extract', source.url, '--to', source.path('trail'), ...source.options];
  for (const segments of [1, 2, 4]) {
    const child = spawn(process.execPath, args, { stdio: 'ignore' });
    onTestFinished(() => endProcess(child));
    await eventually(() => expect(readdirSync(source.path('trail')).length).toBeGreaterThanOrEqual(segments));
    child.kill('SIGKILL');
    await once(child, 'exit');
  }
  await stop();

  await expectRight(source);
});

test('it goes on by itself after a lost connection, an outage of the bucket, a restart and a crash of the server', async () => {
  const source = await bank();
  const stop = traffic(source);
  const running = source.start({
    objects: failingAt(source, 6, true, { error: new TrailError('unavailable', 'the bucket is busy') }),
  });
  const end = (kind) =>
    source.sql(
      `select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'trailrunner' and backend_type = '${kind}'`,
    );
  const faults = [
    () => end('walsender'),
    () => end('client backend'),
    () => source.cluster.control('restart'),
    () => source.cluster.control('restart', 'immediate'),
  ];
  const retries = () => running.said.filter((line) => line.startsWith('Trying again'));
  // Two faults that fall together cost one retry, so each waits until the extract has got over the one before.
  await eventually(() => expect(retries()).toContainEqual(expect.stringContaining('the bucket is busy')));
  for (const fault of faults) {
    await source.sql('insert into history values (1)');
    await source.caughtUp();
    const before = retries().length;
    await fault();
    await eventually(() => expect(retries().length).toBeGreaterThan(before));
  }
  await stop();
  await source.caughtUp();

  expect((await running.stop()).outcome).toBe('interrupted');
  expect(retries().length).toBeGreaterThanOrEqual(5);
  await expectRight(source);
});

test('extracts that start at once take turns, and one that stands by takes over', async () => {
  const source = await bank();
  const stop = traffic(source);
  const [first, second] = [source.start(), source.start()];
  await source.caughtUp();
  await source.extract(0, '--again', 'public.history');
  await first.stop();
  await source.caughtUp();
  await stop();
  await second.stop();

  expect([...first.said, ...second.said]).toContainEqual(expect.stringContaining('Standing by'));
  await expectRight(source);
});

test('a writer that has lost its turn cannot add to the trail', async () => {
  const source = await bank();
  await source.sync();
  const objects = new FolderObjects(source.path('trail'));
  const create = objects.create.bind(objects);
  let rival: Promise<unknown> | undefined;
  objects.create = async (key, body) => {
    rival ??= source
      .sql(
        "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'trailrunner'",
        'insert into history values (7)',
      )
      .then(() => source.extract());
    await rival;
    return create(key, body);
  };
  await source.sql('insert into history values (7)');
  await source.start({ objects, role: 'once' }).ended;

  await expectRight(source);
});

test('a function waits for a command to begin the trail, hands over, and leaves a large load to a command', async () => {
  const source = await bank();
  const asFunction = { role: 'function', mostLoadBytes: 100_000 };
  await source.start(asFunction).ended;
  expect(await source.sql('select from pg_replication_slots')).toEqual([]);
  await source.sync();
  await source.sql('create table small as select 1 as id; create table large as select generate_series(1, 5000) as id');
  await source.sql('alter table small add primary key (id); alter table large add primary key (id)');
  source.configure({ tables: mapped('t', 'history', 'small', 'large') });
  const running = source.start(asFunction);
  await source.caughtUp();
  await source.apply();

  expect((await source.status()).extracts).toMatchObject([
    { waitingTables: ['public.large'], problems: [expect.stringContaining('too large')] },
  ]);
  await source.run(3, 'wait', '--through', '1h');
  await source.run(2, 'repair', 'public.large', '--source', source.url);
  expect(await source.start(asFunction).ended).toMatchObject({ outcome: 'done', segments: 0 });
  await source.sync();
  expect((await running.ended).outcome).toBe('done');
  for (const name of ['small', 'large']) await source.expectSame(name);
});

test('each function whose turn is over hands over to the next', async () => {
  const source = await bank();
  await source.sync();
  const stop = traffic(source);
  const successor = () => source.start({ role: 'function', timing: { ...QUICK, turnMs: 0 } });
  let running = successor();
  for (let turns = 0; turns < 3; turns++) {
    await source.caughtUp();
    const next = successor();
    expect(await running.ended).toMatchObject({ outcome: 'done' });
    expect(running.said).toEqual([]);
    running = next;
  }
  await stop();

  await expectRight(source);
});

test('a load waits for a transaction that is open, while the other tables flow', async () => {
  const source = await sourceWith('create table t (id int primary key); create table u (id int primary key)');
  await source.sync();
  const session = await source.session();
  await session.query('begin; insert into u values (1)');
  source.configure({ tables: mapped('t', 'u') });
  source.start();
  await source.sql('insert into t values (1)');
  await eventually(() =>
    expect(source.records()).toContainEqual(expect.objectContaining({ op: 'insert', table: 'public.t' })),
  );
  await session.query('commit');
  await source.caughtUp();
  await source.apply();

  await source.expectSame('u');
});

test.each([
  'truncate history; insert into history values (1)',
  'alter table history alter id type int8',
  'alter table history rename id to no',
])('a table is not loaded from a snapshot that cannot see its rows: %s', async (statement) => {
  const source = await sourceWith(BANK(5000).replaceAll(' t ', ' a '), mapped('a', 'history'));
  const objects = new FolderObjects(source.path('trail'));
  const create = objects.create.bind(objects);
  let altering: Promise<unknown> | undefined;
  objects.create = async (key, body) => {
    if (body.includes('"total"')) altering ??= source.sql(statement);
    await altering;
    return create(key, body);
  };
  await source.start({ objects, role: 'once' }).ended;
  await source.apply();

  expect(altering).toBeDefined();
  await source.expectSame('history');
});

const GAPS = {
  'has no slot': (source) => source.sql("select pg_drop_replication_slot('trailrunner')"),
  'has moved on': (source) => source.sql("select pg_replication_slot_advance('trailrunner', pg_current_wal_lsn())"),
  'has been dropped': (source) => source.sql('drop publication trailrunner'),
  'has removed WAL': async (source) => {
    await source.sql("alter system set max_slot_wal_keep_size = '1MB'", 'select pg_reload_conf()');
    await eventually(async () => {
      await source.sql("select pg_logical_emit_message(true, 'noise', '')", 'select pg_switch_wal()', 'checkpoint');
      expect(await source.value('select wal_status from pg_replication_slots')).toBe('lost');
    });
    await source.sql('alter system reset all', 'select pg_reload_conf()');
  },
};

test.each(Object.entries(GAPS))('a gap is an error that says how to go on: it %s', async (why, spoil) => {
  const source = await sourceWith(BANK(5), mapped({ name: 't', ignore: ['truncate'] }, 'history'));
  await source.sync();
  await source.sql('delete from t where id = 1; insert into history values (1)');
  await spoil(source);
  await source.sql('delete from t where id = 2');

  expect(await source.extract(1)).toMatch(new RegExp(`slotLost: .*${why}.*\n.*--again '\\*'`));
  await source.extract(1, '--again', 'public.t');
  await source.extract(0, '--again', '*');
  await source.sql('delete from t where id = 3');
  await expectRight(source);
});

test.each([0, 3000])(
  'a server that is put back to an earlier copy is noticed, even %i writes later',
  async (writes) => {
    const source = await bank(5);
    const { cluster } = source;
    const swap = async (...script: string[]) => {
      await cluster.control('stop');
      await cluster.asOwner('sh', '-c', script.join(' && '));
      await cluster.control('start');
    };
    await source.sync();
    await swap('cp -a data copy');
    await source.sql('insert into history select generate_series(1, 500); delete from t where id = 1');
    await source.sync();
    await swap('rm -r data', 'mv copy data');
    await source.sql(`insert into history select generate_series(1, ${writes})`);

    expect(await source.extract(1)).toContain('slotLost');
    await source.extract(0, '--again', '*');
    await source.sql('delete from t where id = 3');
    await expectRight(source);
    await source.run(0, 'verify', '--all', source.url);
  },
);

test('a trail goes on from another server, which has had fewer transactions and lacks a table', async () => {
  const source = await bank(5);
  await source.sql('do $$ begin for n in 1..3000 loop perform txid_current(); commit; end loop; end $$');
  const running = source.start({ timing: { ...QUICK, surveyMs: 60_000 } });
  await eventually(async () => expect((await source.state()).known).toMatchObject({ tables: [{}, {}], waiting: [] }));
  await source.sql('truncate t');
  await eventually(() => expect(source.records()).toContainEqual(expect.objectContaining({ op: 'truncate' })));
  await running.stop();
  const other = await Cluster.start();
  onTestFinished(() => other.stop());
  source.url = other.url();

  expect(await source.extract(2, '--again', '*')).toContain('has no table public.t');
  await other.query('create table t (id int primary key, total int); insert into t values (9, 9)');
  await source.sync('--again', '*');
  await source.expectRows('t', [{ id: 9, total: 9 }]);
  await source.expectRows('history', []);
});

test('an extract that stood by does not go on with tables that are out of date', async () => {
  const source = await sourceWith(BANK(5));
  const running = source.start();
  await source.caughtUp();
  source.configure({ tables: mapped('t', 'history') });
  await source.sync();

  await expect(running.ended).rejects.toThrow('other `tables`');
});

test('only the last segment is needed, and a slot is never taken for a trail that has none', async () => {
  const source = await bank(5);
  await source.sync();
  await source.sync();
  cpSync(source.path('trail'), source.path('copy'), { recursive: true });
  for (const name of readdirSync(source.path('trail')).sort().slice(0, -1)) rmSync(source.path(`trail/${name}`));
  await source.sql('delete from t where id = 3');
  await expectRight(source);

  expect((await source.run(2, 'extract', source.url, '--to', source.path('other'), '--once')).text).toContain(
    'is there already',
  );
  expect((await source.run(1, 'extract', source.url, '--to', source.path('copy'), '--once')).text).toContain(
    'has moved on',
  );
  expect(await source.extract(2, '--slot', 'second')).toContain('is of the slot trailrunner');
  await expectRight(source);
});

test('a trail whose last segment is lost is begun afresh as its error says', async () => {
  const source = await sourceWith('create table t (id int primary key); insert into t values (1), (2)');
  await source.sync();
  rmSync(source.path('trail'), { recursive: true });
  await source.sql('delete from t where id = 1');

  expect(await source.extract(2)).toContain("extract with --again '*' and a new --prefix");
  await source.run(0, 'extract', source.url, '--remove');
  await source.extract(0, '--again', '*', '--prefix', 'second');
  expect(await source.apply(1)).toContain('If that trail was of the same database');
  await source.run(0, 'alter', 'public.t', '--accept');
  await source.expectSame();
});
