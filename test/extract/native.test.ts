// The native records that an extract writes beside rows, which any other program may write too.
import { expect, test } from 'vitest';
import { ddl, insert, open, transaction, truncate } from '../kit/records.ts';
import { Site } from '../kit/site.ts';

const T = 's.t';
const siteWith = (more = {}, top = {}) => new Site({ ...top, tables: [{ source: T, target: 't', ...more }] });
const table = (more = {}) => ({ op: 'table', table: T, primaryKey: ['id'], ...more });
const inPartition = (record, tablePartition) => ({ ...record, tablePartition });

test("a table record's types hold where the configuration gives none, and follow a rename", async () => {
  const site = siteWith({ types: { b: 'string' } });
  const row = { a: '\\x01', b: '\\x01', c: ['\\x02', null] };
  site.segment(
    1,
    table({ types: { a: 'binary', b: 'binary', c: 'list(binary)' } }),
    insert(T, { id: 1, ...row }),
    ddl(T, 'renameColumn', 'a', { to: 'z' }),
    insert(T, { id: 2, z: '\\x03' }),
  );
  await site.apply();

  await site.expectRows('t', [
    { id: 1, z: 'AQ==', b: '\\x01', c: ['Ag==', null] },
    { id: 2, z: 'Aw==' },
  ]);
});

test('a type that is not known is an error at its line', async () => {
  const site = siteWith();
  site.segment(1, table({ types: { a: 'bytea' } }));

  expect(await site.apply(1)).toContain(':1: unreadableRecord: "types" gives a a type');
});

test('a table record of a transaction holds from its place there, across a restart, and not after a rollback', async () => {
  const site = siteWith();
  const typed = table({ types: { a: 'binary' } });
  site.segment(
    1,
    table(),
    open('lost', typed),
    { op: 'rollback', xid: 'lost' },
    open('x', insert(T, { id: 1, a: '\\x01' }), typed),
  );
  await site.apply();
  site.segment(2, transaction('x', insert(T, { id: 2, a: '\\x01' })));
  await site.apply();

  await site.expectRows('t', [
    { id: 1, a: '\\x01' },
    { id: 2, a: 'AQ==' },
  ]);
});

test("a partition's truncate takes its own rows alone", async () => {
  const site = siteWith();
  site.segment(
    1,
    table(),
    inPartition(insert(T, { id: 1 }), 'a'),
    inPartition(insert(T, { id: 2 }), 'b'),
    inPartition(truncate(T), 'a'),
  );
  await site.apply();

  await site.expectRows('t', [{ id: 2 }]);
});

test("a partition's truncate stops where a hook has sent the rows elsewhere", async () => {
  const site = new Site({ hooks: 'hooks.ts', tables: [{ source: 's.u', target: 'u', key: ['id'] }] });
  site.write('hooks.ts', "export const change = (one) => ({ ...one, table: 's.u' });");
  site.segment(1, inPartition(insert(T, { id: 1 }), 'a'), inPartition(truncate(T), 'b'));

  expect(await site.apply(1)).toContain('a partition of s.t is emptied');
  await site.expectRows('u', [{ id: 1 }]);
});

test.each([
  { ignore: ['truncate'], record: truncate(T), left: 1 },
  { ignore: ['truncate', 'ddl'], record: { ...truncate(T), beforeLoad: true }, left: 0 },
  { ignore: ['ddl'], record: { op: 'ddl', table: T, action: 'dropTable' }, left: 1 },
  { ignore: [], record: { op: 'ddl', table: T, action: 'dropTable' }, left: 0 },
])('under ignore: $ignore, $record leaves $left rows', async ({ ignore, record, left }) => {
  const site = siteWith({ ignore });
  site.segment(1, table(), insert(T, { id: 1 }), record);
  await site.apply();

  expect(await site.json('dump', 't')).toHaveLength(left);
});

test.each([false, true])(
  'other DDL is a question, which stops the target if it must be asked (%s)',
  async (mustAsk) => {
    const site = siteWith();
    site.segment(1, table(), insert(T, { id: 1 }), {
      op: 'ddl',
      table: T,
      action: 'other',
      what: 'a new collation',
      mustAsk,
    });

    expect(await site.apply(Number(mustAsk))).toContain('a new collation may have changed its rows');
  },
);
