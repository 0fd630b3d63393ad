// One table's DDL and rows in several trails, and DDL that comes twice.
import { expect, test } from 'vitest';
import { ddl, debezium, insert, jsonLines, mysql, sql, transaction, truncate, wal } from '../kit/records.ts';
import { siteWith } from '../kit/site.ts';

const T = 's.t';
const EXPORT_FIRST = {
  trails: [
    { prefix: 'export/', table: T },
    { prefix: 'changes/', after: 'export/' },
  ],
};
const created = (lsn, row, more = {}) => debezium('c', null, row, { lsn, ts_ms: lsn * 1000, ...more });

function truncatedBetweenTwoRows(trails) {
  const site = siteWith({}, { trails });
  site.segmentIn('rows', 1, mysql('c', { id: 1 }, 1), mysql('c', { id: 2 }, 30));
  site.segmentIn('ddl', 1, sql('TRUNCATE TABLE t', 20));
  return site;
}

test('with the rows `after` the DDL, positions say which rows a truncate takes, even when it is sent again', async () => {
  const site = truncatedBetweenTwoRows([{ prefix: 'ddl/' }, { prefix: 'rows/', after: 'ddl/' }]);

  await site.apply();
  site.segmentIn('ddl', 2, sql('TRUNCATE TABLE t', 20));
  await site.apply();

  await site.expectRows('t', [{ id: 2 }]);
});

test('`after` does not make a truncate take rows that follow it', async () => {
  const site = truncatedBetweenTwoRows([{ prefix: 'rows/' }, { prefix: 'ddl/', after: 'rows/' }]);

  await site.apply();

  await site.expectRows('t', [{ id: 2 }]);
});

test('an export that comes after a truncate in another trail is asked about', async () => {
  const site = siteWith({}, { trails: [{ prefix: 'export/', table: T }, { prefix: 'changes/' }] });
  site.segmentIn('changes', 1, truncate(T));
  await site.apply();
  site.write('trail/export/a.csv', 'id,a\n1,x\n');

  expect(await site.apply(1)).toContain('nothing shows that this row follows the truncate');
});

test.each([
  'ALTER TABLE t DROP a, RENAME COLUMN b TO a',
  "ALTER TABLE t RENAME COLUMN a TO c, ADD a varchar(9) DEFAULT 'none'",
])('%s, sent twice with no position, is not applied twice', async (text) => {
  const site = siteWith();
  site.segment(1, mysql('c', { id: 1, a: 'first', b: 'second' }), sql(text));
  await site.apply();
  const rows = await site.json('dump', 't');
  site.segment(2, sql(text));

  expect(await site.apply(1)).toContain('this DDL does not fit the table');
  await site.run(0, 'start', '--skip-transaction');

  await site.expectRows('t', rows);
  await site.run(0, 'verify', T, ...site.exported(...rows));
});

test('a rename that an export has had already is asked about', async () => {
  const site = siteWith({}, EXPORT_FIRST);
  site.write('trail/export/a.jsonl', jsonLines({ id: 1, old: 'ann', email: 'new' }));
  site.segmentIn('changes', 1, sql('ALTER TABLE t RENAME COLUMN email TO old', 10));

  expect(await site.apply(1)).toContain('it renames email to old, which is there already');
});

test('DDL that is logged for the root and for a partition is applied once', async () => {
  const site = siteWith({ partitions: 's.t_p*' });
  const swap = (table) => [ddl(table, 'dropColumn', 'a'), ddl(table, 'renameColumn', 'b', { to: 'a' })];
  site.segment(1, insert('s.t_p1', { id: 1, a: 'old', b: 'new' }), transaction('x', swap(T), swap('s.t_p1')));

  await site.apply();

  await site.expectRows('t', [{ id: 1, a: 'new' }]);
});

test('a late rename whose old name has been used again is asked about', async () => {
  const site = siteWith();
  site.segmentIn('rows', 1, mysql('c', { id: 1, e: 'ann' }, 1), mysql('c', { id: 2, old: 'bo', e: 'new' }, 30));
  await site.apply();
  site.segmentIn('ddl', 1, sql('ALTER TABLE t RENAME COLUMN e TO old', 20));

  expect(await site.apply(1)).toContain('rows with both have been applied');
});

test('what a skipped DROP COLUMN leaves in the items is found by verify, and removed by repair', async () => {
  const site = siteWith();
  site.segmentIn('rows', 1, mysql('c', { id: 1, ssn: 'secret' }, 1), mysql('u', { id: 1 }, 30));
  await site.apply();
  site.segmentIn('ddl', 1, sql('ALTER TABLE t DROP ssn', 20));
  await site.apply(1);
  await site.run(0, 'start', '--skip-transaction');

  await site.run(1, 'verify', T, ...site.exported({ id: 1 }));
  await site.run(0, 'repair', T, ...site.exported({ id: 1 }));

  await site.expectRows('t', [{ id: 1 }]);
});

test("a lagging partition's update goes to the column that had the name then", async () => {
  const site = siteWith();
  site.segmentIn('p0', 1, created(1, { id: 1, e: 'a' }));
  site.segmentIn('p1', 1, created(2, { id: 2, e: 'b' }));
  await site.apply();
  site.segmentIn('p0', 2, created(10, { id: 3, old: 'c' }));
  await site.apply();
  await site.run(0, 'alter', T, '--rename', 'e:old');
  site.segmentIn('p0', 3, created(20, { id: 4, old: 'd', e: 'new' }));
  await site.apply();
  await site.run(0, 'alter', T, '--add', 'e');
  site.segmentIn('p1', 2, debezium('u', null, { id: 2, e: 'changed' }, { lsn: 4 }));

  await site.apply();

  expect(await site.json('dump', 't')).toContainEqual({ id: 2, old: 'changed' });
});

test('a lagging partition does not let a dropped column in under a name that it had in between', async () => {
  const site = siteWith({ drop: ['card'] });
  site.segmentIn('p0', 1, created(1, { id: 1, card: 'secret' }));
  site.segmentIn('p1', 1, created(2, { id: 2, card: 'secret' }));
  await site.apply();
  site.segmentIn('p0', 2, created(30, { id: 3 }));
  await site.apply();
  site.segmentIn('p1', 2, created(10, { id: 4, pan: 'secret' }));

  expect(await site.apply(1)).toContain('`drop` names card, which may have been renamed');
});

test('a rename that shows in the first record after an export is seen whole', async () => {
  const site = siteWith({ types: { id: 'number' } }, EXPORT_FIRST);
  site.write('trail/export/a.csv', 'id,a\n1,x\n');
  site.segmentIn('changes', 1, wal('I', 't', { id: 2, b: 'y' }));

  expect(await site.apply()).toContain('the column b appeared and the column a vanished');
  await site.run(0, 'alter', T, '--rename', 'a:b');

  await site.expectRows('t', [
    { id: 1, b: 'x' },
    { id: 2, b: 'y' },
  ]);
});

test('a lower position in the same millisecond does not make a row an older one', async () => {
  const site = siteWith();
  const atOnce = { ts_ms: 50_000 };
  site.segment(1, created(1, { id: 1 }), created(20, { id: 2, n: 1 }, atOnce), created(15, { id: 3, n: null }, atOnce));
  await site.apply();

  await site.run(0, 'alter', T, '--add', 'n', '--default', '7');

  await site.expectRows('t', [{ id: 1, n: 7 }, { id: 2, n: 1 }, { id: 3 }]);
});

test('under a wildcard, SQL that spells the table in another case is asked about', async () => {
  const site = siteWith({ source: 's.*' });
  site.segment(1, mysql('c', { id: 1 }), sql('TRUNCATE TABLE S.T'));

  expect(await site.apply(1)).toContain('differs only in letter case');
  await site.run(0, 'alter', T, '--accept');

  await site.expectRows('t', []);
});
