import { expect, test, vi } from 'vitest';
import { SqliteItems } from '../../lib/backends/local/sqlite.ts';
import { TrailError } from '../../lib/base/errors.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { targetsOf } from '../../lib/config/targets.ts';
import { remove, update } from '../kit/records.ts';
import { command } from '../kit/site.ts';
import { AGGREGATE, C, child, EMBED, family, LOOKUP, P, parent, removeChild, rename, siteOf } from './family.ts';

/** Writes an item as an application would. */
async function tamper(site, source: string, id: number, write) {
  const items = new SqliteItems(site.path('.trailrunner/items.db'));
  items.useTargets(targetsOf(parseConfig(family())));
  const key = { _key: JSON.stringify([source, id]) };
  await items.commit([{ table: 't', key, ...write, ...(write.item && { item: { ...key, ...write.item } }) }]);
  items.close();
}

async function filled(relations) {
  const site = siteOf(relations);
  site.segment(1, parent(1, { name: 'a' }), child(1, 1, { qty: 2 }), child(2, 1, { qty: 3 }));
  await site.apply();
  return site;
}

const rows = (more = {}) => [
  { no: 1, parent: 1, qty: 2, ...more },
  { no: 2, parent: 1, qty: 3, ...more },
];

test('relations that are added to filled tables, or taken away, wait for a relink, which needs no trail', async () => {
  const site = await filled({});
  site.configure(family({ ...AGGREGATE, ...LOOKUP }));
  expect(await site.apply(1)).toMatch(
    /mappingChanged: the aggregate between s.child and s.parent.*reposition --to end/s,
  );
  await site.run(0, 'reposition', '--to', 'end');
  await site.apply();
  await site.expectRows('t', [{ id: 1, name: 'a', n: 2, units: 5 }, ...rows({ parentName: 'a' })]);

  site.configure(family(LOOKUP));
  await site.apply(1);
  await site.run(0, 'reposition', '--to', 'end');
  site.segment(2, rename(1, 'b'));
  await site.apply();
  await site.expectRows('t', [{ id: 1, name: 'b' }, ...rows({ parentName: 'b' })]);

  site.configure(family());
  await site.run(0, 'reposition', '--to', 'end');
  await site.apply();
  await site.expectRows('t', [{ id: 1, name: 'b' }, ...rows()]);
});

test('a filled table is embedded, and given items again, by a replay from the start', async () => {
  const site = await filled({});
  for (const [relations, expected] of [
    [EMBED, [{ id: 1, name: 'a', children: rows() }]],
    [{ embed: { ...EMBED.embed, as: 'kids' } }, [{ id: 1, name: 'a', kids: rows() }]],
    [{}, [{ id: 1, name: 'a' }, ...rows()]],
  ]) {
    site.configure(family(relations));
    expect(await site.apply(1)).toContain('mappingChanged');
    await site.run(0, 'reposition', '--to', 'start', '--table', C);
    await site.apply();
    await site.expectRows('t', expected);
  }
});

test("a parent's new item keys keep its embedded rows, which are not replayed", async () => {
  const site = await filled(EMBED);
  site.configure(family(EMBED, { item: { partitionKey: { name: 'PK', value: 'P{id}' } } }));
  await site.run(0, 'reposition', '--to', 'start', '--table', P);
  await site.apply();

  await site.expectRows('t', [{ PK: 'P1', id: 1, name: 'a', children: rows() }]);
});

test('an item that an application has put anew stops the totals, until they are worked out afresh', async () => {
  const site = await filled(AGGREGATE);
  await tamper(site, C, 1, { action: 'put', item: rows()[0] });
  site.segment(2, update(C, { no: 1, parent: 1 }, { qty: 7 }));
  expect(await site.apply(1)).toMatch(/does not say what it has added to its parent's totals.*reposition --to end/s);

  await site.run(0, 'reposition', '--to', 'end');
  await site.apply();
  await site.expectRows('t', [{ id: 1, name: 'a', n: 2, units: 10 }, { no: 1, parent: 1, qty: 7 }, rows()[1]]);
});

test('a parent whose item is gone already takes its copies with it', async () => {
  const site = await filled(LOOKUP);
  await tamper(site, P, 1, { action: 'delete' });
  site.configure(family(LOOKUP, { conflicts: 'upsert' }));
  site.segment(2, remove(P, { id: 1 }));
  await site.apply();

  await site.expectRows('t', rows());
});

test('verify finds a derived attribute that was overwritten, and repair puts it back', async () => {
  const site = await filled({ ...EMBED, ...AGGREGATE });
  await tamper(site, P, 1, { action: 'update', set: { n: 9, children: { L: [] } }, condition: { exists: true } });
  const exported = site.exported({ id: 1, name: 'a' });

  expect((await site.run(1, 'verify', P, ...exported)).stdout).toContain('in n, children');
  await site.run(0, 'repair', P, ...exported);
  await site.expectRows('t', [{ id: 1, name: 'a', n: 2, units: 5, children: rows() }]);
});

test.each([{}, { ignore: ['truncate'] }])(
  'a row that an application deleted counts once when repair puts it back: %j',
  async (more) => {
    const site = await filled({ ...AGGREGATE, ...LOOKUP, ...more });
    await tamper(site, C, 1, { action: 'delete' });
    expect((await site.run(1, 'verify', C, ...site.exported(rows()[1]))).stdout).toContain('in n, units');

    await site.run(0, 'repair', C, ...site.exported(...rows()));
    await site.run(0, 'repair', P, ...site.exported({ id: 1, name: 'b' }));
    site.segment(2, removeChild(2, 1));
    await site.apply();
    await site.expectRows('t', [{ id: 1, name: 'b', n: 1, units: 2 }, rows({ parentName: 'b' })[0]]);
  },
);

test('repair does not fill a related table that no trail has', async () => {
  const site = siteOf(AGGREGATE);
  site.segment(1, child(1, 1, { qty: 1 }));
  await site.apply();

  expect((await site.run(2, 'repair', P, ...site.exported({ id: 1 }))).text).toContain('no trail has filled it yet');
});

test('repair refuses an export that does not say whose each embedded row is', async () => {
  const site = await filled(EMBED);

  expect((await site.run(2, 'repair', C, '--source', site.write('rows.csv', 'no,qty\n1,2\n'))).text).toContain(
    'lacks parent',
  );
});

test('an edit that a relink cannot follow needs a replay, which empties the table', async () => {
  const site = await filled({});
  site.configure(family(AGGREGATE));
  await site.run(0, 'reposition', '--to', 'end');
  site.configure(family({ ...AGGREGATE, where: { qty: { gt: 2 } } }));
  expect((await site.run(1, 'reposition', '--to', 'end')).text).toContain('--to start');

  await site.run(0, 'reposition', '--to', 'start');
  await site.expectRows('t', [{ id: 1, name: 'a', n: 1, units: 3 }, rows()[1]]);
});

test('a second entry that embeds a filled table needs a replay of it', async () => {
  const site = await filled({});
  site.configure({ tables: [...family().tables, family(EMBED).tables[1]] });

  expect((await site.run(2, 'reposition', '--to', 'end')).text).toContain('has a new embed');
});

test("a replay of the parent does not discard a child's change", async () => {
  const site = await filled(AGGREGATE);
  site.segment(2, child(3, 1, { qty: 1, note: 'n'.repeat(450_000) }));
  await site.apply(1);

  expect((await site.run(1, 'reposition', '--to', 'start', '--table', P)).text).toContain('itemTooLarge');
});

test('a repair that is interrupted on its way to the rows is noticed, and finished by the next', async () => {
  const site = await filled(LOOKUP);
  const exported = site.exported({ id: 1, name: 'b' });
  const { members } = SqliteItems.prototype;
  const spy = vi.spyOn(SqliteItems.prototype, 'members').mockImplementation(function (id, ...rest) {
    if (id.startsWith('>')) throw new TrailError('unavailable', 'interrupted');
    return members.call(this, id, ...rest);
  });
  await command(['repair', P, ...exported, ...site.options]).finally(() => spy.mockRestore());

  expect((await site.run(1, 'verify', P, ...exported)).text).toContain('to all its rows');
  await site.run(0, 'repair', P, ...exported);
  await site.expectRows('t', [{ id: 1, name: 'b' }, ...rows({ parentName: 'b' })]);
});

test('a lookup that is added over a value in the bucket is refused, and can be taken out again', async () => {
  const site = siteOf({}, { largeValues: 's3' });
  const name = 'n'.repeat(450_000);
  site.segment(1, parent(1, { name }), child(1, 1, { qty: 2 }));
  await site.apply();
  site.configure(family(LOOKUP, { largeValues: 's3' }));
  expect((await site.run(1, 'reposition', '--to', 'end')).text).toContain('cannot copy name');

  site.configure(family({}, { largeValues: 's3' }));
  await site.run(0, 'reposition', '--to', 'end');
  await site.expectRows('t', [{ id: 1, name }, rows()[0]]);
});
