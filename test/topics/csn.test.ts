import { expect, test } from 'vitest';
import { compareCsns } from '../../lib/pipeline/formats/csn.ts';
import { insert, mysql, sql, wal } from '../kit/records.ts';
import { Site, siteWith } from '../kit/site.ts';

test.each([
  ['9', '10'],
  ['0/FFFFFFFF', '1/0'],
  ['0/16B3748', '23803721'],
  ['000012:000000000000121', '000013:000000000000004'],
  ['binlog.000004:580', '000004:580:0'],
  ['0X00000d7e:0000036b:01bd', '00000D7F:00000001:0001'],
  ['123455.9', '123455.10'],
])('%s comes before %s', (a, b) => {
  expect([compareCsns(a, b) < 0, compareCsns(b, a) > 0, compareCsns(a, a)]).toEqual([true, true, 0]);
});

const goldenGate = (csn, id) => ({ table: 's.t', op_type: 'I', xid: `x${id}`, csn, txind: 3, after: { id } });
const committed = (lsn, id) => [{ action: 'B' }, wal('I', 't', { id }), { action: 'C', lsn }];

test.each([
  [
    11,
    [
      { ...insert('s.t', { id: 1 }), csn: 11 },
      { ...insert('s.t', { id: 0 }), csn: 12 },
      { op: 'truncate', table: 's.t' },
      insert('s.t', { id: 2 }),
    ],
  ],
  ['0/1F', [committed('0/1F', 1), committed('0/20', 2)]],
  ['000012:121', [goldenGate('000012:000000000000121', 1), goldenGate('000013:4', 2)]],
  ['bin.000001:200', [mysql('c', { id: 1 }, 100), mysql('c', { id: 2 }, 200)]],
])('afterCsn %s leaves out the commits through it', async (afterCsn, records) => {
  const site = siteWith({}, { trails: [{ afterCsn }] });
  site.segment(1, records);
  await site.apply();
  await site.expectRows('t', [{ id: 2 }]);
});

test.each([
  ['it has no CSN', insert('s.t', { id: 1 })],
  ['is of another form', goldenGate('000012:000000000000121', 1)],
])('afterCsn abends where %s', async (message, record) => {
  const site = siteWith({}, { trails: [{ afterCsn: '11' }] });
  site.segment(1, record);
  expect(await site.apply(1)).toContain(message);
});

test('a CSN with a quote in it stays text', async () => {
  const site = siteWith();
  site.segment(1, goldenGate('a"b\\', 1));
  await site.apply();
  expect((await site.status()).through.csn).toBe('a"b\\');
});

test('a truncate that comes late takes only the older rows, though a later one has the same values', async () => {
  const site = siteWith();
  site.segmentIn('rows', 1, mysql('c', { id: 1 }, 10), mysql('c', { id: 2 }, 20));
  await site.apply();
  site.segmentIn('rows', 2, mysql('c', { id: 2 }, 40), mysql('c', { id: 3 }, 50));
  await site.apply();
  site.segmentIn('other', 1, sql('ALTER TABLE t ADD COLUMN n int DEFAULT 7', 60));
  await site.apply();
  site.segmentIn('schema', 1, sql('TRUNCATE TABLE t', 30));
  await site.apply();
  await site.expectRows('t', [
    { id: 2, n: 7 },
    { id: 3, n: 7 },
  ]);
});

test.each([[{ key: 'none' }], [{ conflicts: { insertExists: 'ignore' } }]])(
  'a late truncate abends under %j',
  async (entry) => {
    const site = siteWith(entry);
    site.segmentIn('rows', 1, mysql('c', { id: 1 }, 10), mysql('c', { id: 1 }, 40));
    await site.apply();
    site.segmentIn('schema', 1, sql('TRUNCATE TABLE t', 30));
    expect(await site.apply(1)).toContain('follow this truncate');
  },
);

test.each([
  ['truncate', [{ id: 1 }, { id: 2 }, { id: 3 }]],
  ['ddl', [{ id: 2 }, { id: 3 }]],
])('rows that a truncate and a drop have overtaken go only to an entry that ignores %s', async (ignored, kept) => {
  const entry = { source: 's.t', key: ['id'] };
  const site = new Site();
  site.configure({
    tables: [
      { ...entry, target: 'emptied' },
      { ...entry, target: 'kept', ignore: [ignored] },
    ],
  });
  site.segmentIn('schema', 1, sql('TRUNCATE TABLE t', 20), sql('DROP TABLE t', 40));
  await site.apply();
  site.segmentIn('rows', 1, mysql('c', { id: 1 }, 10), mysql('c', { id: 2 }, 30), mysql('c', { id: 3 }, 50));
  await site.apply();
  await site.expectRows('emptied', [{ id: 3 }]);
  await site.expectRows('kept', kept);
});

test('a late truncate abends at a row that repair has written', async () => {
  const site = siteWith();
  site.segmentIn('rows', 1, mysql('c', { id: 1 }, 10), mysql('c', { id: 2 }, 40));
  await site.apply();
  await site.run(0, 'repair', 's.t', ...site.exported({ id: 2 }, { id: 5 }));
  site.segmentIn('schema', 1, sql('TRUNCATE TABLE t', 30));
  expect(await site.apply(1)).toContain('came late');
  await site.expectRows('t', [{ id: 2 }, { id: 5 }]);
});

test('a schema topic is read before the topics of its tables', async () => {
  const site = siteWith({ drop: ['card'] });
  site.segmentIn('topics/d.s.t', 1, mysql('c', { id: 1, card: 'x' }, 10), mysql('c', { id: 2, pan: 'y' }, 30));
  site.segmentIn('topics/d', 1, sql('ALTER TABLE t RENAME COLUMN card TO pan', 20));
  await site.apply();
  await site.expectRows('t', [{ id: 1 }, { id: 2 }]);
});
