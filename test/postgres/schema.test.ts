import { expect, onTestFinished, test } from 'vitest';
import { eventually, mapped, usePostgres } from './source.ts';

const sourceWith = usePostgres();
const TABLE = `create type mood as enum ('glad', 'sad'); create domain small as int;
  create table t (id int primary key, a int, b text, m mood, s small); alter table t replica identity full;
  insert into t values (1, 1, 'x', 'glad', 1), (2, 2, null, 'sad', 2)`;

const FOLLOWED_EITHER_WAY = {
  'a new type': ['alter table t alter a type text', "update t set b = 'y'"],
  'the same type with other values': ['alter table t alter a type int using a * 10'],
  "an enum's new label": ["alter type mood rename value 'glad' to 'happy'"],
  'other values after a truncate': [
    'truncate t; insert into t values (1, 5); alter table t alter a type int using a * 100',
  ],
  'a truncate': ['truncate t', 'insert into t values (1, 5)'],
  'a table that takes the name': [
    'create table n (like t including all); insert into n values (2, 7), (3, 8)',
    'alter table t rename to old; alter table n rename to t',
    'update old set a = 0; update t set a = a + 1',
  ],
  'a table that is made again': [
    'drop table t; create table t (id int primary key, a int, b text, m mood, s small); insert into t values (1, 9)',
  ],
  'a spell outside the publication': [
    'alter publication trailrunner drop table t',
    'delete from t where id = 1',
    'alter publication trailrunner add table t',
  ],
  'a vacuum': ['vacuum full t', 'update t set a = 3'],
  'a vacuum of the catalog too': ['vacuum full', 'update t set a = 3'],
  'the loss of a key that no entry goes by': [
    'alter table t add constraint u unique (a)',
    'alter table t drop constraint u',
  ],
};

test.each([
  ...Object.entries({
    ...FOLLOWED_EITHER_WAY,
    'a swap of names': [
      'alter table t rename a to z; alter table t rename b to a; alter table t rename z to b',
      'update t set b = 4',
    ],
    'a column that is dropped and added again': ['alter table t drop a, add a int default 7'],
    'a default that differs by row': [
      'alter table t add n serial',
      'update t set a = 4 where id = 1',
      'alter table t rename n to o',
    ],
    'a default beside a new type': ['alter table t add n int default 5, alter a type int8'],
    'a default that is changed at once': [
      'alter table t add n int default 5; alter table t alter n set default 6; insert into t values (3)',
    ],
    'a column that goes with its type': ['drop domain small cascade'],
    'DDL that is rolled back': [
      'begin; alter table t drop a; rollback',
      'begin; savepoint p; alter table t add n int default 1; rollback to p; commit',
    ],
    'a renamed key after a truncate': [
      'truncate t',
      'insert into t values (5); alter table t rename id to no; update t set no = 6',
    ],
    'a label that comes and is renamed': [
      "alter type mood add value 'calm'",
      "update t set m = 'calm'",
      "alter type mood rename value 'calm' to 'still'",
    ],
    'DDL of a replica': ['set session_replication_role = replica; alter table t add n int default 1'],
  }).map(([name, statements]) => ({ name, statements, options: ['--track-ddl'] })),
  ...Object.entries(FOLLOWED_EITHER_WAY).map(([name, statements]) => ({ name, statements, options: [] })),
])('$name is followed with no question, given $options', async ({ statements, options }) => {
  const source = await sourceWith(TABLE);
  await source.sync(...options);
  await source.sql(...statements);
  await source.sync();

  await source.expectSame();
  expect((await source.status()).schemaChanges).toEqual([]);
});

test.each(["alter type mood add value 'calm'", 'alter table only parent alter id set statistics 5'])(
  'a statement that commits late says nothing of a table that it had not locked: %s',
  async (statement) => {
    const source = await sourceWith(`${TABLE}; create table parent (id int primary key); alter table t inherit parent`);
    await source.sync('--track-ddl');
    const session = await source.session();
    await session.query(`begin; ${statement}`);
    await source.sql('alter table t add c int; update t set c = 100');
    await session.query('commit');
    await source.sql('alter table t add d int');
    await source.sync();

    await source.expectSame();
    expect((await source.status()).schemaChanges).toEqual([]);
  },
);

test('a label is followed inside a composite too', async () => {
  const source = await sourceWith(`create type mood as enum ('glad'); create type pair as (n int, m mood[]);
    create table t (id int primary key, p pair); insert into t values (1, (1, '{glad}'))`);
  await source.sync();
  await source.sql("alter type mood rename value 'glad' to 'happy'");
  await source.sync();

  await source.expectSame('t', '(select id, p::text from t)');
});

test('with no trigger, a new column that is then given other values is read again', async () => {
  const source = await sourceWith(TABLE);
  await source.sync();
  await source.sql("alter table t add v text; update t set v = 'Ab'; alter table t alter v type text using lower(v)");
  await source.sync();

  await source.expectSame();
});

test('a survey that cannot yet see DDL which the stream has brought does not undo it', async () => {
  const source = await sourceWith(TABLE);
  await source.sync('--track-ddl');
  // A commit that waits for a standby is in the log, and other sessions do not see it.
  const setStandby = (name) =>
    source.sql(`alter system set synchronous_standby_names = '${name}'`, 'select pg_reload_conf()');
  onTestFinished(() => setStandby(''));
  await setStandby('absent');
  await eventually(async () => expect(await source.value('show synchronous_standby_names')).toBe('absent'));
  source.start();
  const altering = source.sql('alter table t add n int default 4');
  await eventually(() => expect(source.records()).toContainEqual(expect.objectContaining({ action: 'addColumn' })));
  for (const _ of [1, 2, 3]) await source.caughtUp();
  await setStandby('');
  await altering;
  await source.sync();

  await source.expectSame();
  expect((await source.status()).schemaChanges).toEqual([]);
});

test('a column with new values is read again, and the table is not emptied for it', async () => {
  const source = await sourceWith(TABLE);
  await source.sync();
  await source.sql('alter table t alter a type int8 using a * 10');
  await source.sync();

  const written = source.records().filter(({ op }) => op === 'truncate' || op === 'update');
  expect(written.map(({ before, after }) => [before, after])).toEqual([1, 2].map((id) => [{ id }, { a: id * 10 }]));
});

test.each([true, false])(
  'with no trigger, a new column is a question, whether or not a row has shown it (%s)',
  async (hasRow) => {
    const source = await sourceWith(TABLE);
    await source.sync();
    await source.sql('alter table t add n int default 5', hasRow ? 'insert into t (id, n) values (3, null)' : 'select');

    expect(await source.sync()).toContain('the column n appeared');
    await source.run(0, 'alter', 'public.t', '--add', 'n', '--default', '5');
    await source.expectSame();
  },
);

test.each([
  ['alter table t alter a type int8 using a * 100; alter table t rename a to z'],
  ['alter table t alter a type int using a * 100; alter table t rename a to z', "update t set b = 'y' where id = 1"],
  [
    'alter table t alter a type text',
    'insert into t values (3)',
    'alter table t rename a to z',
    'insert into t values (4)',
  ],
])('with no trigger, a column that is given other values and renamed is read again: %s', async (...statements) => {
  const source = await sourceWith(TABLE, mapped('t'), { conflicts: 'standard' });
  await source.sync();
  await source.sql(...statements);
  await source.sync();
  await source.run(0, 'alter', 'public.t', '--rename', 'a:z');

  await source.expectSame();
});

test('DDL while the trigger is off is found, though the trigger is on again before the next heartbeat', async () => {
  const source = await sourceWith(TABLE);
  await source.sync('--track-ddl');
  const turn = (how) => ['end', 'redo'].map((one) => `alter event trigger trailrunner_ddl_trailrunner_${one} ${how}`);
  await source.sql(...turn('disable'), 'alter table t alter a type int using a * 10', ...turn('enable always'));
  await source.sql('alter table t alter b set default 1', 'alter table t add n int default 4');
  await source.sync();

  await source.expectSame();
});

test('a column that the trigger could not describe is a question, whatever a later note says of its default', async () => {
  const source = await sourceWith(TABLE);
  await source.sync('--track-ddl');
  await source.sql(
    'begin isolation level repeatable read; alter table t add n int default 5; commit',
    'vacuum full t',
    'alter table t alter a set default 0',
  );

  expect(await source.sync()).toContain('the column n appeared');
  await source.run(0, 'alter', 'public.t', '--add', 'n', '--default', '5');
  await source.expectSame();
});

const WIDER_KEY = 'alter table t drop constraint t_pkey; alter table t add primary key (id, a)';
const UNIQUE =
  'create table t (id int not null unique, a int); alter table t replica identity full; insert into t values (1, 1)';

test.each([
  { table: TABLE, sql: WIDER_KEY, options: [] },
  { table: `${TABLE}; alter table t replica identity default`, sql: WIDER_KEY, options: ['--track-ddl'] },
  { table: UNIQUE, sql: 'alter table t drop constraint t_id_key', options: [] },
  {
    table: UNIQUE,
    sql: 'alter table t rename id to no; alter table t drop constraint t_id_key',
    options: ['--track-ddl'],
  },
])('the loss of the key that an entry goes by is a question: $sql $options', async ({ table, sql, options }) => {
  const source = await sourceWith(table, mapped({ name: 't', key: ['id'] }), { conflicts: 'upsert' });
  await source.sync(...options);
  await source.sql(sql, 'insert into t values (1, 5)');

  expect(await source.sync()).toContain('the loss of its key on');
  expect((await source.status()).schemaChanges).toHaveLength(1);
});

test('a key that is lost while no extract runs is a question, though the table is loaded again', async () => {
  const source = await sourceWith(
    `${TABLE}; alter table t replica identity default`,
    mapped({ name: 't', key: ['id'] }),
  );
  await source.sync();
  await source.sql('alter table t drop constraint t_pkey');
  await source.extract(2);
  await source.sql('alter table t add primary key (id, a)');

  expect(await source.sync()).toContain('the loss of its key on id');
});

test.each([
  [['id'], 1],
  [['id', 'a'], 0],
])(
  'a wider key, of the table or of one that takes its name, is a question unless the entry has it: %j',
  async (key, count) => {
    const source = await sourceWith(
      `${TABLE}; create table u (like t including all); alter table u replica identity full`,
      mapped({ name: 't', key }, { name: 'u', key }),
    );
    await source.sync();
    await source.sql(WIDER_KEY, 'drop table u; create table u (like t including all)');
    await source.sync();

    expect((await source.status()).schemaChanges).toHaveLength(count * 2);
  },
);

test.each([
  { ddl: 'alter table t alter b type text using upper(b)', later: 'select', options: [] },
  {
    ddl: 'alter table t alter s type small using s * 10',
    later: 'alter table t alter s type int8; update t set a = 9 where id = 2',
    options: [],
  },
  {
    ddl: "begin isolation level repeatable read; alter type mood rename value 'glad' to 'happy'; commit",
    later: "alter type mood add value 'calm'",
    options: ['--track-ddl'],
  },
])(
  'DDL that is seen late is a question if `latest` may have passed a change over: $ddl',
  async ({ ddl, later, options }) => {
    const source = await sourceWith(TABLE, mapped({ name: 't', conflicts: { latest: 'a' } }));
    await source.sync(...options);
    await source.sql(ddl, 'update t set a = 0 where id = 1', later);

    expect(await source.sync()).toContain('passed over as mismatches');
    expect((await source.status()).schemaChanges).toHaveLength(1);
  },
);

test('a load that nobody asked for keeps the rows that `ignore` has kept, unless that is accepted', async () => {
  const entries = (more) => mapped({ name: 't', ...more }, { name: 't', target: 'all', ignore: ['delete'], ...more });
  const source = await sourceWith(TABLE, entries({}));
  const remake =
    'create table n (like t including all); insert into n values (2, 7); drop table t; alter table n rename to t';
  await source.sync();
  await source.sql(remake);
  await source.extract();

  expect(await source.apply(1)).toContain('would also remove any rows that `ignore` or a hook has kept');
  source.configure({ tables: entries({ conflicts: { insertExists: 'overwrite' } }) });
  await source.run(0, 'start', '--skip-transaction');
  await source.run(0, 'repair', '--all', source.url, '--yes');
  await source.expectSame();
  expect((await source.json('dump', 'all')).map(({ a }) => a).sort()).toEqual([1, 7]);

  await source.sql(remake);
  await source.extract();
  await source.apply(1);
  await source.run(0, 'alter', 'public.t', '--accept');
  await source.expectSame('all', 't');
  await source.sql('delete from t');
  await source.sync('--again', 'public.t');
  await source.expectSame('all', 't');
});

test.each([
  { entry: { key: 'none', ignore: ['truncate'] }, top: {}, remedy: 'Do not skip it' },
  { entry: {}, top: { hooks: 'hooks.mjs' }, remedy: 'To keep them' },
])('such a load also stops for a keyless table, and for a hook: $remedy', async ({ entry, top, remedy }) => {
  const source = await sourceWith(TABLE, mapped({ name: 't', ...entry }), top);
  source.write('hooks.mjs', "export const change = (c) => (c.op === 'delete' ? [] : c);");
  await source.sync();
  await source.sql('alter publication trailrunner drop table t');
  await source.extract();

  expect(await source.apply(1)).toContain(remedy);
  await source.run(0, 'alter', 'public.t', '--accept');
  await source.expectSame();
});

test('with no trigger, a rename of a dropped column stops before the column can leak', async () => {
  const source = await sourceWith(TABLE, mapped({ name: 't', drop: ['b'] }));
  await source.sync();
  await source.sql("alter table t rename b to c; insert into t values (3, 3, 'secret')");
  await source.extract();

  await source.apply(1);
  await source.run(0, 'alter', 'public.t', '--rename', 'b:c');
  await source.expectSame('t', '(select id, a, m, s from t)');
});

test.each([
  {
    what: 'a new type or default for id',
    sql: 'alter table t alter id type int8 using id + 100',
    options: ['--track-ddl'],
  },
  { what: 'a new type or default for id', sql: 'alter table t alter id type int using id + 100', options: [] },
  { what: 'a new column under the old name a', sql: 'alter table t drop a, add a int default 7', options: [] },
  {
    what: 'does not log the old key',
    sql: `alter table t alter a set not null; create unique index i on t (a); alter table t replica identity using index i;
      update t set id = 9 where id = 1; alter table t replica identity full`,
    options: [],
  },
])('what cannot be followed stops the target, and a repair mends it: $what', async ({ what, sql, options }) => {
  const source = await sourceWith(TABLE, mapped({ name: 't', ignore: ['ddl'] }), { conflicts: 'upsert' });
  await source.sync(...options);
  await source.sql(sql);
  await source.extract();

  expect(await source.apply(1)).toContain(what);
  await source.run(0, 'alter', 'public.t', '--accept');
  await source.run(0, 'repair', 'public.t', '--source', source.url);
  await source.expectSame();
});

test('a dropped table loses its items, and a renamed one stops the target until that is accepted', async () => {
  const like = (name) => `create table ${name} (id int primary key); insert into ${name} values (1);`;
  const source = await sourceWith(['t', 'u', 'v'].map(like).join(''), mapped('t', 'u', 'v'));
  await source.sync();
  await source.sql('drop table u; alter table v rename to w; insert into t values (2)');

  await source.extract();
  expect(await source.apply(1)).toContain('its renaming to public.w');
  await source.run(0, 'alter', 'public.v', '--accept');
  await source.sync();
  await source.expectSame();
  await source.expectRows('u', []);
  await source.expectRows('v', [{ id: 1 }]);
  expect(await source.sql('select tablename from pg_publication_tables')).toEqual([{ tablename: 't' }]);
});

test("a parent's DDL reaches the tables that inherit from it, whose rows are their own", async () => {
  const source = await sourceWith(
    'create table t (id int primary key); create table u (primary key (id)) inherits (t); insert into t values (1); insert into u values (2)',
    mapped('t', 'u'),
  );
  await source.sync('--track-ddl');
  await source.sql('alter table t add n int default 4');
  await source.sync();

  await source.expectSame('t', 'only t');
  await source.expectSame('u');
});

test("the trigger serves a user who has no rights to it, and that user's messages move nothing", async () => {
  const source = await sourceWith(`${TABLE}; create role visitor; alter table t owner to visitor`);
  await source.sync('--track-ddl');
  await source.sql(`set role visitor; alter table t add n int default 4; create temp table scratch (x int); alter table scratch add y int;
    select pg_logical_emit_message(true, 'trailrunner', '{"dropped": [1]}'), pg_logical_emit_message(false, 'other', '\\xff'::bytea)`);
  await source.sync();

  await source.expectSame();
  await expect(
    source.sql("set role visitor; insert into trailrunner_ddl_trailrunner.notes values ('{}')"),
  ).rejects.toThrow('permission denied');
});

test('`partitions` that take in a table which only inherits are refused, also by a repair', async () => {
  const source = await sourceWith(
    'create table t (id int primary key); create table t_p1 (primary key (id)) inherits (t); insert into t_p1 values (2)',
    mapped({ name: 't', key: ['id'], partitions: 'public.t_p*' }),
  );
  const refusal = 'takes in public.t_p1, which is a table and no partition';

  expect(await source.extract(2)).toContain(refusal);
  source.segment(1, { op: 'insert', table: 'public.t_p1', after: { id: 2 } });
  await source.apply();
  expect((await source.run(2, 'repair', '--all', source.url, '--yes')).text).toContain(refusal);
  await source.expectSame();
});
