import { expect, test } from 'vitest';
import { eventually, mapped, usePostgres } from './source.ts';

const sourceWith = usePostgres();
const tableWith = (key: string) => `create table t (id int ${key}, v text) partition by range (id);
  create table low partition of t for values from (0) to (10);
  create table high partition of t for values from (10) to (30) partition by range (id);
  create table teens (v text, id int not null); alter table high attach partition teens for values from (10) to (20);
  create table rest partition of t default;
  insert into t values (1, 'a'), (2, 'b'), (11, 'c'), (41, 'd'), (51, 'e');`;

const CHANGES = {
  'a row that moves': ['update t set id = 12 where id = 1'],
  "a partition's truncate": ['truncate low', "insert into t values (1, 'new')"],
  "the root's truncate": ['truncate t', "insert into t values (11, 'new')"],
  'a dropped partition': ['drop table high', "insert into t values (3, 'new')"],
  'a detached partition that lives on': [
    'alter table t detach partition low',
    "update low set v = 'gone'; insert into low values (60)",
  ],
  'a new partition': [
    'create table twenties partition of high for values from (20) to (30)',
    'insert into t values (21)',
    'update t set id = 22 where id = 2',
  ],
  'an attached table with rows': [
    "create table n (like t); insert into n values (31, 'own')",
    'alter table t attach partition n for values from (30) to (40)',
    "update t set v = 'all'",
  ],
  'a partition that changes while it is out': [
    'alter table t detach partition low',
    'delete from low where id = 1; insert into low values (5)',
    'alter table t attach partition low for values from (0) to (10)',
  ],
  'rows that are moved out of the default partition': [
    `alter table t detach partition rest; create table forties partition of t for values from (40) to (50);
     insert into t select * from rest where id < 50; delete from rest where id < 50; alter table t attach partition rest default`,
  ],
};

test.each(
  Object.entries(CHANGES).flatMap(([name, statements]) =>
    [[], ['--track-ddl']].map((options) => ({ name, statements, options })),
  ),
)('$name, given $options', async ({ statements, options }) => {
  const source = await sourceWith(tableWith('primary key'));
  await source.sync(...options);
  await source.sql(...statements);
  await source.sync();

  await source.expectSame();
});

test.each([
  { options: ['--track-ddl'], level: 'read committed', isAsked: false },
  { options: ['--track-ddl'], level: 'repeatable read', isAsked: true },
  { options: [], level: 'read committed', isAsked: true },
])(
  'a partition that was unlogged for a while is loaded again, or is a question, given $options and $level',
  async ({ options, level, isAsked }) => {
    // The altered column is read again, also for the row that was never logged.
    const source = await sourceWith(tableWith('primary key'), mapped('t'), { conflicts: { updateMissing: 'ignore' } });
    const setLow = (how) => `begin isolation level ${level}; alter table low set ${how}; commit`;
    await source.sync(...options);
    await source.sql(
      setLow('unlogged'),
      'insert into t values (3)',
      setLow('logged'),
      "alter table t alter v set default ''",
    );

    expect((await source.sync()).includes('SET UNLOGGED')).toBe(isAsked);
    if (isAsked) await source.run(0, 'repair', '--all', source.url);
    await source.expectSame();
  },
);

test("a new column's default reaches every partition's rows", async () => {
  const source = await sourceWith(tableWith('primary key'));
  await source.sync('--track-ddl');
  await source.sql('alter table t add n int default 4', 'update t set n = 5 where id in (1, 11)');
  await source.sync();

  await source.expectSame();
});

test('an entry that ignores truncates keeps the rows of a dropped partition', async () => {
  const source = await sourceWith(tableWith('primary key'), mapped({ name: 't', ignore: ['truncate'] }));
  await source.sync();
  await source.sql('create table before as select * from t; drop table low');
  await source.sync();

  await source.expectSame('t', 'before');
});

test('a row that a repair has put back still goes with its partition', async () => {
  const source = await sourceWith(tableWith('primary key'));
  await source.sync();
  await source.run(0, 'repair', 'public.t', ...source.exported({ id: 41, v: 'd' }));
  await source.run(0, 'repair', 'public.t', '--source', source.url);
  await source.sql('truncate low');
  await source.sync();

  await source.expectSame();
});

test('with no key, a new partition is not published until it logs whole rows, and the others go on meanwhile', async () => {
  const full = (name) => `alter table ${name} replica identity full;`;
  const source = await sourceWith(tableWith('') + ['low', 'teens', 'rest'].map(full).join(''));
  source.start();
  await source.caughtUp();
  await source.sql(
    'create table twenties partition of high for values from (20) to (30)',
    'insert into t values (21), (21), (1)',
  );
  await source.caughtUp();
  await source.sql("update t set v = 'all'");
  await source.caughtUp();
  await source.apply();

  expect((await source.status()).extracts[0].problems).toEqual([
    expect.stringContaining('ALTER TABLE public.twenties REPLICA IDENTITY FULL;'),
  ]);
  await source.expectSame('t', '(select * from t where id <> 21)');
  await source.sql(full('twenties'));
  await eventually(async () => expect((await source.state()).known.waiting).toEqual([]));
  await source.apply();
  await source.expectSame();
});
