import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TIMING } from '../../lib/extract/request.ts';
import { upTo } from '../kit/records.ts';
import { command, Site } from '../kit/site.ts';
import { eventually, mapped, usePostgres } from './source.ts';

const sourceWith = usePostgres();
const ROWS = 'create table t (id int primary key, n int); insert into t values (1, 1), (2, 2), (3, 3)';
const SHOP = `create table customers (id serial primary key, name text unique);
  create table orders (id int primary key, customer_id int references customers, referrer text references customers (name));
  create table lines (order_id int references orders, no int, qty int, primary key (order_id, no));
  alter table orders replica identity full;
  insert into customers (name) values ('Ann'); insert into orders values (1, 1); insert into lines values (1, 1, 5);`;

test('init writes a configuration that works, and so do the relations that it suggests', async () => {
  const source = await sourceWith(SHOP);
  await source.run(0, 'init', source.url, '--force');
  const text = readFileSync(source.path('trailrunner.yaml'), 'utf8');
  expect(text).toContain('key: [order_id, no]');
  expect(text).toContain('# referrer refers to public.customers, but not to its key');
  source.write(
    'trailrunner.yaml',
    text.replace(/# (embed:|lookup:| {2}- )/g, '$1').replace('target: lines', 'target: orders'),
  );
  await source.sync();
  await source.sql("update customers set name = 'Anne'; insert into lines values (1, 2, 6)");
  await source.sync();

  const lines = [1, 2].map((no) => ({ order_id: 1, no, qty: 4 + no }));
  await source.expectRows('orders', [{ id: 1, customer_id: 1, customer_name: 'Anne', lines }]);
  await source.expectRows('sequences', [{ name: 'public.customers_id_seq', value: 2 }]);
  expect((await source.run(0, 'verify', '--all', source.url)).stderr).not.toContain('Warning');
  await source.sync('--again', 'public.orders', '--again', 'public.lines', '--again', 'public.customers');
  await source.expectRows('orders', [{ id: 1, customer_id: 1, customer_name: 'Anne', lines }]);
});

test("a sequence's item is never a value that has been given out, and is written only when it moves", async () => {
  const source = await sourceWith(
    'create sequence up cache 20; create sequence down increment -2; create sequence unused start 50; create sequence reset',
    [{ source: 'public.*', target: 't' }],
  );
  await source.sync();
  await source.sql("select nextval('up'), nextval('down'), setval('reset', 9007199254740993, false)");
  await source.sync();
  const { changes } = (await source.status()).totals;
  await source.sync();

  expect((await source.run(0, 'dump', 't')).stdout.match(/-?\d+/g).sort()).toEqual([
    '-3',
    '40',
    '50',
    '9007199254740993',
  ]);
  expect((await source.status()).totals.changes).toBe(changes);
});

test('many sequences, and a foreign key to a table that is not mapped, do not hinder whole transactions', async () => {
  const sequences = upTo(120, (n) => `create sequence s${n};`).join('');
  const source = await sourceWith(
    `${sequences} create table u (id int primary key); create table t (id int primary key, u int unique references u);
     insert into u values (1); insert into t values (1, 1)`,
    [...mapped('t'), { source: 'public.s*', target: 's' }],
    { mode: 'transactional', largeTransactions: 'abend' },
  );
  await source.sync();
  await source.sql('delete from t', 'insert into t values (2, 1)');
  await source.sync();

  await source.expectSame();
  expect(await source.json('dump', 's')).toHaveLength(120);
});

test('verify and repair need no running extract, and wait if the slot holds a change', async () => {
  const source = await sourceWith(`${ROWS}; create table u (id int primary key)`, mapped('t', 'u'));
  const against = (exit, verb) => source.run(exit, verb, 'public.t', '--source', source.url);
  await source.sync();
  await source.run(0, 'repair', 'public.t', ...source.exported({ id: 1, n: 0 }, { id: 2, n: 2 }, { id: 9 }));
  await source.sql('insert into u values (1)');

  expect((await against(1, 'verify')).text).toContain('1 missing, 1 extra, 1 different');
  await source.sql('delete from t where id = 2');
  await against(3, 'repair');
  await source.extract();
  await against(0, 'repair');
  await source.sql('update t set n = n + 1');
  await source.sync();
  await source.expectSame();
  await source.expectSame('u');
});

test('verify proves a table with no key while it is written, extracted and applied', async () => {
  const source = await sourceWith('create table t (n int); alter table t replica identity full');
  source.start({ timing: TIMING });
  await source.caughtUp();
  await source.apply();
  let isOver = false;
  const writing = (async () => {
    while (!isOver)
      await source.sql('insert into t values (1), (2)', 'update t set n = 3 where n = 2', 'select pg_sleep(0.02)');
  })();
  try {
    for (let round = 0; round < 3; round++) await source.run(0, 'verify', '--all', source.url);
  } finally {
    isOver = true;
    await writing;
  }
});

test("verify refuses a database that is not the trail's", async () => {
  const [source, other] = [await sourceWith(ROWS), await sourceWith(ROWS)];
  await source.sync();

  expect((await source.run(2, 'repair', '--all', other.url)).text).toContain('Check the URL');
});

test('repair carries a table over to new keys from the database, while its changes wait', async () => {
  const source = await sourceWith(ROWS);
  await source.sync();
  source.configure({
    conflicts: 'strict',
    tables: [{ source: 'public.t', target: 'n', item: { partitionKey: { name: 'PK', value: 'T#{id}' } } }],
  });
  await source.sql('delete from t where id = 1');
  await source.extract();
  expect(await source.apply(1)).toContain('mappingChanged');
  await source.run(0, 'repair', '--all', source.url);
  await source.sql('update t set n = 7');
  await source.sync();

  await source.expectSame('n', `(select *, 'T#' || id as "PK" from t)`);
});

test('a table that leaves the configuration is unpublished, and is loaded afresh when it comes back', async () => {
  const source = await sourceWith(`${ROWS}; create table u (id int primary key)`, mapped('t', 'u'));
  await source.sync();
  source.configure({ tables: mapped('u') });
  expect((await source.status()).extracts[0].problems).toEqual([expect.stringContaining('other `tables`')]);
  await source.sync();
  expect(await source.sql('select tablename from pg_publication_tables')).toEqual([{ tablename: 'u' }]);
  await source.sql('delete from t where id = 1');
  source.configure({ tables: mapped('t', 'u') });
  await source.sync();

  await source.expectSame();
  expect(await source.extract(2, '--again', 'public.nothing')).toContain('no mapped table');
});

test('a second entry for a table that is loaded is a question, and a repair fills it', async () => {
  const source = await sourceWith(ROWS);
  await source.sync();
  source.configure({ tables: [...mapped('t'), { source: 'public.t', target: 'copy' }] });

  expect(await source.sync()).toContain('a new entry');
  await source.run(0, 'repair', '--all', source.url);
  await source.expectSame('copy', 't');
  await source.run(0, 'alter', 'public.t', '--accept');
  source.configure({ tables: ['t', 'copy', 'third'].map((target) => ({ source: 'public.t', target })) });
  expect(await source.sync('--again', 'public.t')).not.toContain('a new entry');
  await source.expectSame('third', 't');
});

test("a second load asks before it removes another database's rows", async () => {
  const [source, other] = [
    await sourceWith(ROWS),
    await sourceWith('create table t (id int primary key, n int); insert into t values (9, 9)'),
  ];
  await source.sync();
  await source.run(
    0,
    'extract',
    other.url,
    '--to',
    source.path('trail'),
    '--prefix',
    'west',
    '--slot',
    'west',
    '--once',
  );
  await source.apply();
  await source.extract(0, '--again', 'public.t');

  expect(await source.apply(1)).toContain('would also remove the rows that came from west/extract*');
  expect(await source.json('dump', 't')).toHaveLength(4);
});

test.each(['coordinated', 'transactional', 'serial'])(
  'a trail with loads and DDL replays, and so does its dump, in %s mode',
  async (mode) => {
    const source = await sourceWith(
      `create table t (id int primary key, y bytea) partition by list (id); create table odd partition of t for values in (1, 3);
     create table even partition of t for values in (2, 4); insert into t values (1, 'a'), (2, 'b')`,
      mapped({ name: 't', ignore: ['delete'] }),
      { mode },
    );
    await source.sync('--track-ddl');
    const middle = await source.value('select pg_current_wal_lsn()');
    await source.sql("alter table t rename y to z; insert into t values (3, 'c')", 'delete from t where id = 3');
    await source.sync('--again', 'public.t');
    await source.sql("alter table t add n int default 1; truncate even; insert into t values (4, 'd')");
    await source.sync();
    const rows = [
      { id: 1, z: 'YQ==', n: 1 },
      { id: 4, z: 'ZA==', n: 1 },
    ];

    for (const place of ['start', `csn:${middle}`]) {
      await source.run(0, 'reposition', '--to', place);
      await source.expectRows('t', rows);
    }
    expect((await source.run(0, 'trace', 'public.t', 'id=1')).text).toContain('insert');
    const copy = new Site({ mode, tables: mapped({ name: 't', ignore: ['delete'] }) });
    copy.write('trail/dump.jsonl', (await source.run(0, 'logdump', source.path('trail'), '--json')).stdout);
    await copy.apply();
    await copy.expectRows('t', rows);
  },
);

test('apply --follow keeps a local target in step, through a table that is added', async () => {
  const source = await sourceWith(`${ROWS}; create table u (id int primary key); insert into u values (1)`);
  await source.apply();
  let isOver = false;
  const following = command(['apply', source.path('trail'), '--follow', ...source.options], { isEnding: () => isOver });
  try {
    await source.extract();
    await eventually(() => source.expectSame());
    source.configure({ tables: mapped('t', 'u') });
    await source.sql('delete from t where id = 1');
    await source.extract();
    await eventually(() => Promise.all([source.expectSame(), source.expectSame('u')]));
  } finally {
    isOver = true;
  }
  expect((await following).exit).toBe(130);
});
