import { expect, test } from 'vitest';
import { mapped, usePostgres } from './source.ts';

const sourceWith = usePostgres();
/** SQL for text that does not compress, and so is stored outside its row. */
const large = (seed) => `(select string_agg(md5(${seed} || n::text), '') from generate_series(1, 400) n)`;

/** A type, a value of it in SQL, and the JSON that `dump` prints for that. */
const VALUES = [
  ['int8', '9223372036854775807', '9223372036854775807'],
  ['numeric', '-12345678901234567890.123456789', '-12345678901234567890.123456789'],
  ['numeric', "'NaN'", '"NaN"'],
  ['float8', '0.1::float8 + 0.2', '0.30000000000000004'],
  ['float4', '1.1', '1.1'],
  ['float8', "'-Infinity'", '"-Infinity"'],
  ['float8', '1e20', '100000000000000000000'],
  ['money', "'-1234.50'", '-1234.5'],
  ['money', '0', '0'],
  ['bool', 'false', 'false'],
  ['bytea', "'\\x00ff5c'", '"AP9c"'],
  ['bytea', "''", '""'],
  ['bytea[]', "array['\\x01'::bytea, null]", '["AQ==",null]'],
  ['json', `e'{"a":\\n [1.0000000000000000001, null]}'`, '{"a":[1.0000000000000000001,null]}'],
  ['jsonb', `'"text"'`, '"text"'],
  ['jsonb[]', `array['{"N": "1"}'::jsonb]`, '[{"N":"1"}]'],
  ['int4[]', "'[0:1][1:2]={{1,2},{3,NULL}}'", '[[1,2],[3,null]]'],
  ['text[]', `array['NULL', '', 'a"b\\', ' {x}', null]`, '["NULL","","a\\"b\\\\"," {x}",null]'],
  ['box[]', "array['(1,1),(0,0)'::box, '(2,2),(0,0)']", '["(1,1),(0,0)","(2,2),(0,0)"]'],
  ['prices[]', "array['{1.5}'::prices]", '[[1.5]]'],
  ['price', '2.50', '2.5'],
  ['mood', "'glad'", '"glad"'],
  ['date', "'2024-02-01'", '"2024-02-01"'],
  ['date', "'0044-03-15 BC'", '"0044-03-15 BC"'],
  ['timestamp', "'2024-02-01 10:00'", '"2024-02-01T10:00:00.000000Z"'],
  [
    'timestamptz[]',
    "array['2024-02-01 10:00:00.5+05:30'::timestamptz, 'infinity']",
    '["2024-02-01T04:30:00.500000Z","infinity"]',
  ],
  ['interval', "'1 day 2 hours'", '"1 day 02:00:00"'],
  ['text', "e'\\\\N\\t\\n\\r\\b\\f\\013é😀'", '"\\\\N\\t\\n\\r\\b\\f\\u000bé😀"'],
  ['text', "''", '""'],
  ['text', "'\\.'", '"\\\\."'],
];

test("a load, the stream and a new column's default give each type alike, whatever the database's settings", async () => {
  const columns = (verb) => VALUES.map(([type, value], index) => `${verb} c${index} ${type} default ${value}`).join();
  const source = await sourceWith(
    `create domain price as numeric; create domain prices as price[]; create type mood as enum ('glad');
     create table t (id int primary key, ${columns('')}); insert into t values (1);
     create table u (id int primary key); insert into u values (1)`,
    mapped('t', 'u'),
  );
  const odd = { datestyle: 'SQL, DMY', timezone: 'Asia/Kathmandu', intervalstyle: 'iso_8601', bytea_output: 'escape' };
  for (const [name, value] of Object.entries({ ...odd, extra_float_digits: -3, client_encoding: 'LATIN1' }))
    await source.sql(`alter database ${source.database} set ${name} = '${value}'`);
  await source.sync('--track-ddl');
  await source.sql("set client_encoding = 'UTF8'", `insert into t values (2); alter table u ${columns('add')}`);
  await source.sync();

  const lines = [(await source.run(0, 'dump', 't')).stdout, (await source.run(0, 'dump', 'u')).stdout]
    .join('')
    .trim()
    .split('\n');
  expect(lines).toHaveLength(3);
  for (const line of lines)
    for (const [index, [, , json]] of VALUES.entries())
      expect(line.replace(/}$/, ',')).toContain(`"c${index}":${json},`);
  await source.run(0, 'verify', '--all', source.url);
});

test('bytes are stored as bytes, also after their column is renamed amid a transaction', async () => {
  const hooks =
    'export const row = ({ proposed }) => ({ ...proposed, form: Object.keys(proposed.y ?? proposed.z).join() });';
  const source = await sourceWith(
    "create table t (id int primary key, y bytea); insert into t values (1, 'a')",
    mapped('t'),
    { hooks: 'hooks.ts' },
  );
  source.write('hooks.ts', hooks);
  await source.sync('--track-ddl');
  await source.sql(
    "insert into t values (2, 'a'); alter table t rename y to z; alter table t rename id to no; insert into t values (3, 'a')",
  );
  await source.sync();

  await source.expectRows(
    't',
    [1, 2, 3].map((no) => ({ no, z: 'YQ==', form: 'B' })),
  );
});

test.each(['default', 'full'])(
  'a large value that an update leaves alone stays, under the replica identity %s',
  async (identity) => {
    const source =
      await sourceWith(`create table t (id int primary key, n int, body text); alter table t replica identity ${identity};
    insert into t select id, 0, ${large("'a'")} from generate_series(1, 3) id`);
    await source.sync();
    await source.sql(
      'update t set n = 1',
      'update t set id = 7 where id = 1',
      `update t set body = ${large("'b'")} where id = 2`,
    );
    await source.sync();

    await source.expectSame();
  },
);

test.each([
  ['full', 0],
  ['default', 1],
])(
  'under the replica identity %s, a hook gets the large value that it reads, or the target stops',
  async (identity, exit) => {
    const source = await sourceWith(
      `create table t (id int primary key, n int, body text); alter table t replica identity ${identity}; insert into t values (1, 0, ${large("'a'")})`,
      mapped({ name: 't', drop: ['body'] }),
      { hooks: 'hooks.ts' },
    );
    source.write(
      'hooks.ts',
      `export const change = Object.assign((one) => ({ ...one, after: { ...one.after, size: (one.after.body ?? '').length } }), { reads: () => ['body'] });`,
    );
    await source.sync();
    await source.sql('update t set n = 1');
    await source.extract();

    await source.apply(exit);
    await source.expectRows('t', [{ id: 1, n: 1 - exit, size: 12_800 }]);
  },
);

test('a row that moves into `where` brings its large value, and an index may be the replica identity', async () => {
  const source = await sourceWith(
    `create table t (id int primary key, n int, body text); alter table t replica identity full;
     insert into t values (1, 0, ${large("'a'")});
     create table u (id int primary key, shop int not null, v int); create unique index pair on u (shop, id);
     alter table u replica identity using index pair; insert into u values (1, 1, 1), (2, 1, 1)`,
    mapped({ name: 't', where: { n: 1 } }, { name: 'u', item: { partitionKey: { name: 'PK', value: '{shop}#{id}' } } }),
  );
  await source.sync();
  await source.sql('update t set n = 1; update u set v = 2; update u set shop = 2 where id = 1');
  await source.sync();

  await source.expectSame();
  await source.expectSame('u', `(select *, shop || '#' || id as "PK" from u)`);
});

test('a row that moves into `where` without its large value stops the target, unless the value is dropped', async () => {
  const source = await sourceWith(
    `create table t (id int, n int, body text, primary key (id, n)); insert into t values (1, 0, ${large("'a'")})`,
    mapped({ name: 't', where: { n: 1 } }),
  );
  await source.sync();
  await source.sql('update t set n = 1');
  await source.extract();

  expect(await source.apply(1)).toContain('lacks body, and moves its row into `where`');
  await source.expectRows('t', []);
  source.configure({ tables: mapped({ name: 't', where: { n: 1 }, drop: ['body'] }) });
  await source.run(0, 'start');
  await source.apply();
  await source.expectSame('t', '(select id, n from t)');
});

test('a generated column is right where the server logs it, and elsewhere is left out with a warning', async () => {
  const source = await sourceWith(
    'create table t (id int primary key, n int, twice int generated always as (n * 2) stored); insert into t values (1, 1)',
  );
  const said = await source.sync();
  await source.sql('insert into t values (2, 2); update t set n = n + 5');
  await source.sync();

  const isLogged = source.cluster.version >= 18;
  expect(said.includes('stored without twice')).toBe(!isLogged);
  await source.expectSame('t', isLogged ? 't' : '(select id, n from t)');
  await source.run(0, 'verify', '--all', source.url);
});

test('names stay text, whatever they hold', async () => {
  const table = '"Odd ""one"";\n$body$"."a.b\'s"';
  const source = await sourceWith(
    `create schema "Odd ""one"";\n$body$"; create table ${table} ("__proto__" int primary key, "a""b" text, "A""B" text);
     insert into ${table} values (1, 'x', 'y')`,
    [{ source: '*', target: 't' }],
  );
  await source.sync('--track-ddl');
  await source.sql(`alter table ${table} add "x\\" int default 3; insert into ${table} values (2, 'p', 'q', 4)`);
  await source.sync();

  await source.expectSame('t', table);
});

test('a row past the limit of a record loses the columns that are dropped, or stops the target and can be skipped', async () => {
  const source = await sourceWith(
    'create table t (id int primary key, body text); create table u (like t including all)',
    mapped({ name: 't', drop: ['body'] }, 'u'),
  );
  await source.sync();
  await source.sql(
    "insert into t values (1, repeat('x', 17000000)); insert into u values (1, repeat('x', 17000000)), (2, 'y')",
  );
  await source.extract();

  expect(await source.apply(1)).toContain('a row of public.u is longer than the limit of 16 MiB');
  await source.run(0, 'start', '--skip-transaction');
  await source.expectRows('t', [{ id: 1 }]);
  await source.expectRows('u', [{ id: 2, body: 'y' }]);
});
