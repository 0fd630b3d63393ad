import { expect, test } from 'vitest';
import { commit, ddl, insert, open, remove, segmentName, transaction, update } from '../kit/records.ts';
import { Site, siteWith } from '../kit/site.ts';

const T = 's.t';

test('one source fills several targets, each by its own entry', async () => {
  const site = new Site({
    tables: [
      { source: T, target: 'all', key: ['id'], ignore: ['delete'] },
      { source: T, target: 'eu', key: ['id'], where: { region: 'EU' }, columns: ['id'] },
    ],
  });
  site.segment(
    1,
    [1, 2].map((id) => insert(T, { id, region: 'EU' })),
    insert(T, { id: 3, region: 'US' }),
    remove(T, { id: 1 }),
  );

  await site.apply();

  expect(await site.json('dump', 'all')).toHaveLength(3);
  await site.expectRows('eu', [{ id: 2 }]);
});

test('a column is one column in any letter case, and any name is only a name', async () => {
  const site = siteWith({ key: ['ID'] });
  site.segment(
    1,
    insert(T, { id: 1, Name: 'a', constructor: 1, 'a.b': 2 }),
    update('S.T', { ID: 1 }, { NAME: 'b', toString: 3 }),
  );

  await site.apply();

  await site.expectRows('t', [{ id: 1, Name: 'b', constructor: 1, 'a.b': 2, toString: 3 }]);
});

test('settings follow a column that the source renames, so a dropped one stays out', async () => {
  const site = siteWith({ drop: ['card'], rename: { amt: 'amount' } });
  site.segment(
    1,
    insert(T, { id: 1, card: 'secret', amt: 1 }),
    ['id', 'card', 'amt'].map((column) => ddl(T, 'renameColumn', column, { to: `${column}2` })),
  );
  await site.apply();
  site.segment(2, update(T, { id2: 1 }, { card2: 'secret', amt2: 2 }));

  await site.apply();

  await site.expectRows('t', [{ id2: 1, amount: 2 }]);
});

test('a row that moves in with some of its columns is inserted, and recorded', async () => {
  const site = siteWith({ where: { region: 'EU' } });
  site.segment(1, insert(T, { id: 1, region: 'US', name: 'a' }), update(T, { id: 1, region: 'US' }, { region: 'EU' }));

  await site.apply();

  await site.expectRows('t', [{ id: 1, region: 'EU' }]);
  expect(await site.json('conflicts')).toMatchObject([{ kind: 'updateMissing', resolution: 'insert' }]);
});

test.each([
  ['a misspelt where column', { where: { regon: 'EU' } }, [{ id: 1, region: 'EU' }], /regon/],
  ['a column named like the bookkeeping', {}, [{ id: 1, _trail: 'x' }], /_trail/],
  ['a rename onto another column', { rename: { a: 'b' } }, [{ id: 1, a: 1, b: 2 }], /not free/],
  [
    'a NULL in an item key',
    { item: { partitionKey: { name: 'PK', value: '{id}#{a}' } } },
    [{ id: 1, a: null }],
    /badItemKey/,
  ],
  [
    'two keys that a template joins',
    { key: ['a', 'b'], conflicts: 'upsert', item: { partitionKey: { name: 'PK', value: '{a}#{b}' } } },
    [
      { a: 'x#', b: 'y' },
      { a: 'x', b: '#y' },
    ],
    /same item keys/,
  ],
])('abends on %s', async (_, more, rows, message) => {
  const site = siteWith(more);
  site.segment(
    1,
    rows.map((row) => insert(T, row)),
  );

  expect(await site.apply(1)).toMatch(message);
});

test('a change that cannot be mapped can be mended in its segment, though its transaction was read to its commit', async () => {
  const site = siteWith({});
  const records = (row) => [
    open('other', insert(T, { id: 3 })),
    insert(T, { id: 1 }),
    transaction('a', insert(T, row)),
    commit('other'),
  ];
  site.segment(1, records({ di: 2 }));
  expect(await site.apply(1)).toContain(':3: missingColumn');

  site.segment(1, records({ id: 2 }));
  await site.apply();

  await site.expectRows('t', [{ id: 1 }, { id: 2 }, { id: 3 }]);
});

test('warns of an unmapped table and of a name that fits no column', async () => {
  const site = siteWith({ drop: ['crad'] });
  site.segment(1, insert('s.other\nError: forged', { id: 1 }), insert(T, { id: 1, card: 1 }));

  const text = await site.apply();

  expect(text).toContain('s.other\\u000aError: forged is not mapped');
  expect(text).toContain('the column crad');
  expect((await site.status()).totals.unmappedChanges).toBe(1);
});

test("a filled table's new key is refused until it is repositioned, and then no old item is left", async () => {
  const site = siteWith({});
  site.segment(1, insert(T, { id: 1, code: 'a' }));
  await site.apply();
  site.configure({ tables: [{ source: T, target: 't', key: ['code'] }] });
  site.segment(2, update(T, { code: 'a' }, { id: 2 }));

  expect(await site.apply(1)).toContain('mappingChanged');
  await site.run(2, 'reposition', '--to', segmentName(1));
  await site.run(0, 'reposition', '--to', 'start', '--table', T);

  await site.expectRows('t', [{ id: 2, code: 'a' }]);
});

test.each([
  [
    'change',
    'export const change = (one) => { if (one.after.id === 2) throw new Error("no twos"); return one; };',
    /:2: hookFailed: .*no twos/,
  ],
  [
    'row',
    'export default { row({ proposed }) { if (proposed.id === 2) throw new Error("no twos"); return proposed; } };',
    /:2: hookFailed: .*no twos/,
  ],
  [
    'async',
    'export const row = ({ proposed }) => (proposed.id === 2 ? Promise.resolve(proposed) : proposed);',
    /:2: hookFailed: .*async/,
  ],
])('a %s hook that fails is an error at its line', async (_, code, message) => {
  const site = siteWith({}, { hooks: 'hooks.ts', mode: 'serial' });
  site.write('hooks.ts', code);
  site.segment(1, insert(T, { id: 1 }), insert(T, { id: 2 }));

  expect(await site.apply(1)).toMatch(message);
  await site.expectRows('t', [{ id: 1 }]);
});

test.each(['export const chnage = () => null;', 'export const change = (;'])(
  'the module %j is a fault of the configuration',
  async (code) => {
    const site = siteWith({}, { hooks: 'hooks.ts' });
    site.write('hooks.ts', code);

    expect(await site.apply(2)).toContain('hooks:');
  },
);
