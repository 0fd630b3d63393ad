// A column is the same one through a rename, and a name that passes to another column never mixes the two.
import { expect, test } from 'vitest';
import { ddl, insert, remove, segmentName, transaction, truncate, update, wal } from '../kit/records.ts';
import { entry, Site, siteWith } from '../kit/site.ts';

const T = 's.t';
const rename = (column, to) => ddl(T, 'renameColumn', column, { to });
const add = (column, value?) => ddl(T, 'addColumn', column, { default: value });

test.each([
  ['DDL', [add('email')]],
  ['a row alone', []],
])(
  'a name that a setting uses, and that %s gives to a new column, abends until the setting is edited',
  async (_, added) => {
    const site = siteWith({ rename: { email: 'mail' } });
    site.segment(
      1,
      insert(T, { id: 1, email: 'old' }),
      rename('email', 'former'),
      added,
      insert(T, { id: 2, former: 'old', email: 'new' }),
    );

    expect(await site.apply(1)).toMatch(/schemaChange: .*the name email, which `rename` uses/);
    site.configure({ tables: [entry({ rename: { former: 'mail' } })] });
    await site.apply();

    await site.expectRows('t', [
      { id: 1, mail: 'old' },
      { id: 2, mail: 'old', email: 'new' },
    ]);
  },
);

test('an operator can let a setting pass to the new column, and the old one gets its own attribute', async () => {
  const site = siteWith({ rename: { email: 'mail' } });
  site.segment(1, insert(T, { id: 1, email: 'old' }), rename('email', 'former'), add('email', 'new'));
  await site.apply(1);

  await site.run(0, 'alter', T, '--accept');

  await site.expectRows('t', [{ id: 1, former: 'old', mail: 'new' }]);
});

test.each([
  ['the key is dropped', {}, [ddl(T, 'dropColumn', 'id')]],
  ['a column of `where` is dropped', { where: { a: 1 } }, [ddl(T, 'dropColumn', 'a')]],
  ["the key's name passes on", {}, [rename('id', 'former'), rename('a', 'id')]],
])('only another configuration goes on once %s', async (_, more, changes) => {
  const site = siteWith(more);
  site.segment(1, insert(T, { id: 1, a: 1 }), changes);

  expect(await site.apply(1)).toContain('schemaChange');
  expect((await site.run(2, 'alter', T, '--accept')).text).toContain('Have the setting name a column');
});

test('a column that was not kept cannot take the name of one that is', async () => {
  const site = siteWith({ columns: ['id', 'amount'] });
  site.segment(1, insert(T, { id: 1, amount: 1, next: 2 }), ddl(T, 'dropColumn', 'amount'), rename('next', 'amount'));

  expect(await site.apply(1)).toContain('the name amount, which `columns` uses, passes to the column that was next');
});

test('`delta` and `latest` follow a rename, and a replay of the renamed delta is refused', async () => {
  const site = siteWith({ conflicts: { delta: ['qty'], latest: 'at' } });
  site.segment(1, insert(T, { id: 1, qty: 10, at: 5, v: 'kept' }), rename('qty', 'stock'), rename('at', 'time'));
  site.segment(2, update(T, { id: 1, stock: 0, time: 1 }, { stock: 5, time: 2, v: 'older' }));
  await site.apply();

  await site.run(2, 'reposition', '--to', segmentName(2));

  await site.expectRows('t', [{ id: 1, stock: 15, time: 5, v: 'kept' }]);
});

test.each(['start', segmentName(2), segmentName(3)])(
  'a replay from %s applies no DDL twice, and brings older changes forward',
  async (to) => {
    const site = siteWith();
    site.segment(1, insert(T, { id: 1, email: 'ann', gone: 1 }));
    site.segment(2, insert(T, { id: 2, email: 'bo', gone: 1 }), update(T, { id: 1 }, { email: 'anne' }));
    site.segment(
      3,
      rename('email', 'former'),
      add('email', 'none'),
      ddl(T, 'dropColumn', 'gone'),
      update(T, { id: 2 }, { email: null }),
    );
    await site.apply();

    await site.run(0, 'reposition', '--to', to);

    await site.expectRows('t', [
      { id: 1, former: 'anne', email: 'none' },
      { id: 2, former: 'bo' },
    ]);
  },
);

test('a table that is mapped later is replayed through the DDL that came before', async () => {
  const site = new Site({ tables: [entry({ source: 's.other' })] });
  site.segment(
    1,
    insert(T, { id: 1, card: 'secret', a: 1 }),
    rename('card', 'pan'),
    rename('a', 'b'),
    insert(T, { id: 2, pan: 'secret', b: 2 }),
  );
  await site.apply();
  site.configure({ tables: [entry({ drop: ['card'] })] });

  await site.run(0, 'reposition', '--to', 'start', '--table', T);

  await site.expectRows('t', [
    { id: 1, b: 1 },
    { id: 2, b: 2 },
  ]);
});

test('a replay from a segment takes the whole of a transaction that began before it', async () => {
  const site = siteWith();
  const [first, ...rest] = transaction(
    'shift',
    [1, 2].map((id) => update(T, { id, v: id }, { id: id + 1, v: id })),
  );
  site.segment(
    1,
    [1, 2].map((id) => insert(T, { id, v: id })),
    first,
  );
  site.segment(2, rest);
  await site.apply();

  await site.run(0, 'reposition', '--to', segmentName(2));

  await site.expectRows('t', [
    { id: 2, v: 1 },
    { id: 3, v: 2 },
  ]);
});

test('a replayed key change that lacks columns keeps those of its own row, and never takes those of a newer one', async () => {
  const site = siteWith();
  site.segment(1, insert(T, { id: 1, v: 'first', n: 0 }));
  site.segment(2, update(T, { id: 1 }, { n: 1 }), update(T, { id: 1 }, { id: 2 }));
  await site.apply();
  await site.run(0, 'reposition', '--to', segmentName(2));
  await site.expectRows('t', [{ id: 2, v: 'first', n: 1 }]);
  site.segment(3, insert(T, { id: 1, v: 'second' }));
  await site.apply();

  expect((await site.run(1, 'reposition', '--to', segmentName(2))).text).toContain('a newer row may have its old key');
  await site.run(0, 'reposition', '--to', 'start');

  await site.expectRows('t', [
    { id: 1, v: 'second' },
    { id: 2, v: 'first', n: 1 },
  ]);
});

test('a replay that ends with only a part of a row says so', async () => {
  const site = siteWith();
  site.segment(1, insert(T, { id: 1, v: 'kept' }));
  site.segment(2, insert(T, { id: 2, v: 'gone' }), remove(T, { id: 2 }), update(T, { id: 1 }, { id: 2 }));
  await site.apply();

  expect((await site.run(1, 'reposition', '--to', segmentName(2))).text).toContain('with only the columns');
  await site.run(0, 'start', '--skip-transaction');
  await site.run(0, 'reposition', '--to', 'start');

  await site.expectRows('t', [{ id: 2, v: 'kept' }]);
});

test.each([
  ['is discarded after a rename', [rename('card', 'pan'), insert(T, { id: 2, n: 'bad', pan: 'secret' })]],
  ['cannot be read', ['{"op":"insert","table":"s.t","after":{"id":2,"card":"secret"']],
  ['lacks its key', [remove(T, { card: 'secret' })]],
])('the record of a change that %s holds no dropped value', async (_, records) => {
  const site = siteWith({ drop: ['card'], types: { n: 'number' } }, { onError: 'discard' });
  site.segment(1, insert(T, { id: 1, card: 'secret' }), records);

  await site.apply();

  const recorded = await site.json('conflicts');
  expect(recorded).toHaveLength(1);
  expect(JSON.stringify(recorded)).not.toContain('secret');
});

test('skipping a transaction lets no dropped column in, whether it held the rename or only showed it', async () => {
  const site = siteWith({ drop: ['card'] });
  site.segment(
    1,
    insert(T, { id: 1, card: 'secret' }),
    transaction('a', rename('card', 'pan'), insert(T, { pan: 'secret' })),
    insert(T, { id: 2, pan: 'secret' }),
  );
  await site.apply(1);
  await site.run(0, 'start', '--skip-transaction');
  site.segment(2, wal('I', 't', { id: 3, pan: 'secret' }), wal('I', 't', { id: 4, number: 'secret' }));
  await site.apply(1);
  await site.run(0, 'start', '--skip-transaction');

  await site.expectRows('t', [{ id: 1 }, { id: 2 }, { id: 3 }]);
  expect(JSON.stringify(await site.json('conflicts'))).not.toContain('secret');
});

test('`repair` refuses an export in which a dropped column may have another name', async () => {
  const site = siteWith({ drop: ['card'] });
  site.segment(1, insert(T, { id: 1, card: 'secret' }));
  await site.apply();

  await site.run(2, 'repair', T, ...site.exported({ id: 1, pan: 'secret' }));

  await site.expectRows('t', [{ id: 1 }]);
});

test('a CSV export is verified under the present name of its key', async () => {
  const site = siteWith();
  site.segment(1, insert(T, { id: 1, v: 'a' }), rename('id', 'number'));
  await site.apply();

  await site.run(0, 'verify', T, '--source', site.write('same.csv', 'number,v\n1,a\n'));
  await site.run(1, 'verify', T, '--source', site.write('other.csv', 'number,v\n1,b\n'));
});

test('a truncate of a table that the hook renames takes its rows alone, and its DDL is asked about', async () => {
  const site = siteWith({}, { hooks: 'hooks.ts' });
  site.write('hooks.ts', 'export const change = (one) => ({ ...one, table: "s.t" });');
  site.segment(
    1,
    insert('east.t', { id: 1 }),
    insert('west.t', { id: 2, a: 1 }),
    truncate('east.t'),
    ddl('west.t', 'renameColumn', 'a', { to: 'b' }),
  );

  expect(await site.apply(1)).toContain('the change hook sends it the rows of west.t');
  await site.run(0, 'alter', T, '--accept');

  await site.expectRows('t', [{ id: 2, b: 1 }]);
});

test('`__proto__` is only a name: of a column, in the configuration and inside a JSON value', async () => {
  const site = new Site();
  site.write(
    'trailrunner.yaml',
    'tables: [{ source: s.t, target: t, key: [id], types: { __proto__: number, text: json }, where: { __proto__: [1, 2] } }]',
  );
  const json = '{"__proto__":{"long":12345678901234567890}}';
  site.segment(
    1,
    `{"op":"insert","table":"s.t","after":{"id":1,"__proto__":"1","map":${json},"text":${JSON.stringify(json)}}}`,
    '{"op":"insert","table":"s.t","after":{"id":2,"__proto__":"3"}}',
  );
  await site.apply();
  site.segment(2, '{"op":"update","table":"s.t","before":{"id":1,"__proto__":1},"after":{"__proto__":2}}');

  await site.apply();

  expect((await site.run(0, 'dump', 't')).stdout).toBe(`{"id":1,"__proto__":2,"map":${json},"text":${json}}\n`);
  expect(await site.json('conflicts')).toEqual([]);
});

test('in a local folder, a step that was planned for other keys stops, and its remedy works', async () => {
  const keyedBy = (name) => ({
    conflicts: 'strict',
    tables: [entry({ item: { partitionKey: { name, value: 'T#{id}' } } })],
  });
  const site = new Site(keyedBy('PK'));
  site.segment(1, insert(T, { id: 1, v: 0 }));
  await site.apply();
  site.segment(2, update(T, { id: 7, v: 1 }, { id: 7, v: 2 }));
  await site.apply(1);
  site.configure(keyedBy('pk'));

  const { text } = await site.run(1, 'reposition', '--to', 'start');
  site.configure(keyedBy('PK'));
  await site.apply(1);
  site.configure(keyedBy('pk'));
  await site.apply();

  expect(text).toContain('planned for other keys');
  await site.expectRows('t', [
    { pk: 'T#1', id: 1, v: 0 },
    { pk: 'T#7', id: 7, v: 2 },
  ]);
});
