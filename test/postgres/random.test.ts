// Random changes and DDL, while an extract is stopped and started at random. PostgreSQL's own tables are the oracle.
// SEEDS=FIRST-LAST tries other seeds. A seed fixes the statements, but not how they fall against the extract's work.
import { expect, test } from 'vitest';
import { upTo } from '../kit/records.ts';
import { Random } from '../kit/simulator/random.ts';
import { mapped, QUICK, usePostgres } from './source.ts';

const sourceWith = usePostgres();
const [FIRST, LAST] = (process.env.SEEDS ?? '1-3').split('-').map(Number);
const TABLES = `create table plain (id int primary key deferrable, c0 int); alter table plain replica identity full;
  create table heap (id int, c0 int); alter table heap replica identity full;
  create table parted (id int primary key, c0 int) partition by range (id); create table rest partition of parted default;
  create table p0 partition of parted for values from (0) to (10); create table p1 partition of parted for values from (10) to (20);
  ${['plain', 'heap', 'parted'].map((name) => `insert into ${name} select n, n from generate_series(1, 29, 2) n;`).join('')}`;
const NAMES = ['plain', 'heap', 'parted'];
/** A statement may clash with a key, or name what is not there. It then changes nothing. */
const REFUSED = /^(?:23|42|40P01)/;

test.each(upTo(LAST - FIRST + 1, (n) => FIRST + n - 1))('seed %i', async (seed) => {
  const random = new Random(seed);
  const below = (count) => Math.floor(random.fraction() * count);
  const pick = (all) => all[below(all.length)];
  const source = await sourceWith(TABLES, mapped(...NAMES), {
    mode: pick(['coordinated', 'transactional', 'compacted']),
    threads: 4,
  });
  const session = await source.session();
  const statement = () => {
    const [table, keyed, id, part] = [pick(NAMES), pick(['plain', 'parted']), below(30), below(2)];
    const [column, other] = [`c${below(4)}`, `c${below(4)}`];
    const rows = [
      `insert into ${table} (id) values (${id})`,
      `insert into ${table} (id, ${column}) values (${id}, ${below(9)})`,
      `update ${table} set ${column} = ${below(9)} where id % 4 = ${id % 4}`,
      `update ${table} set id = (id + ${below(12)}) % 30 where id between ${id} and ${id + 3}`,
      `delete from ${table} where id = ${id}`,
    ];
    const ddl = [
      `alter table ${table} add ${column} int default ${pick(['null', 7])}`,
      `alter table ${table} rename ${column} to ${other}`,
      `alter table ${table} drop ${column}`,
      `alter table ${keyed} add ${column} int default (random() * 9)::int`,
      `alter table ${keyed} alter ${column} type ${pick(['int4', 'int8', 'numeric'])} using ${column} + 1`,
      `alter table parted detach partition p${part}`,
      `alter table parted attach partition p${part} for values from (${part * 10}) to (${part * 10 + 10})`,
      `drop table p${part}`,
      `create table p${part} partition of parted for values from (${part * 10}) to (${part * 10 + 10})`,
      `delete from p${part} where id = ${id}`,
      `truncate ${pick([table, `p${part}`])}`,
    ];
    return pick(below(5) === 0 ? ddl : rows);
  };
  const start = (again = []) =>
    source.start({ again, timing: { ...QUICK, segmentBytes: 1, surveyMs: pick([20, 5000]) } });
  await source.sync('--track-ddl');
  let running = start();
  for (let step = 0; step < 400; step++) {
    const text = upTo(1 + below(3), statement).join(';');
    await session.query(text).catch((error) => expect(error.code).toMatch(REFUSED));
    const turn = below(40);
    if (turn < 2) await running.stop();
    if (turn === 0) running = start(below(2) === 0 ? [`public.${pick(NAMES)}`] : []);
    if (turn === 2) await source.apply();
  }
  await running.stop();
  await source.sync();

  for (const name of NAMES) await source.expectSame(name);
  expect(await source.status()).toMatchObject({ schemaChanges: [], totals: { conflicts: 0, replaysDropped: 0 } });
});
