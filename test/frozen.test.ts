// test/fixtures/format-1 was written by the first release: stopped in mid-plan, with a spilled open transaction, and
// its segment since deleted. It is never made again. `items.json` holds the same items as DynamoDB would.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fromAttributes } from '../lib/base/values/dynamodb-json.ts';
import { readCheckpoints } from '../lib/state/checkpoint.ts';
import { readConflicts } from '../lib/state/conflicts.ts';
import { CalmStack } from './kit/calm.ts';
import { commit, insert, jsonLines, remove, segmentName, update, upTo } from './kit/records.ts';
import { inOrder, Site } from './kit/site.ts';

const FIXTURE = 'test/fixtures/format-1';
const CONFIG = parse(readFileSync(`${FIXTURE}/trailrunner.yaml`, 'utf8'));
const KEYS = { '#state': 'id', stock: '_key', tags: '_key', notes: 'PK' };
const NEXT = [
  { ...insert('s.stock', { id: 50 }), csn: 3 },
  commit('long'),
  remove('s.tag', { a: 1 }),
  update('s.note', { id: 1 }, { seen: true }),
];
const STOCK = upTo(8, (id) => ({ id, qty: id === 1 ? 109 : 9 }));

function localFolder() {
  const site = new Site(CONFIG);
  cpSync(`${FIXTURE}/local`, site.path('.trailrunner'), { recursive: true });
  return site;
}

function stack(edit = (text) => text) {
  const restored = new CalmStack(CONFIG);
  for (const [table, items] of Object.entries<object[]>(
    JSON.parse(edit(readFileSync(`${FIXTURE}/items.json`, 'utf8'))),
  )) {
    for (const item of items.map(fromAttributes))
      restored.items.commitNow([{ table, key: { [KEYS[table]]: item[KEYS[table]] }, action: 'put', item }]);
    restored.items.identities.set(table, `${table}[["${KEYS[table]}","string"]]`);
  }
  for (const folder of ['plans', 'spills', 'conflicts']) {
    for (const name of readdirSync(`${FIXTURE}/local/${folder}`))
      restored.work.put(`${folder}/${name}`, readFileSync(`${FIXTURE}/local/${folder}/${name}`));
  }
  return restored;
}

test('a local folder of format 1 opens and finishes', async () => {
  const site = localFolder();
  const { backlog, openTransactions } = await site.status();
  site.segment(2, NEXT);

  await site.apply();

  expect([backlog.steps > 0, openTransactions]).toMatchObject([true, [{ xid: 'long' }]]);
  await site.expectRows('stock', STOCK);
  await site.expectRows('tags', [{ a: 1 }]);
  await site.expectRows('notes', [{ PK: 'NOTE#1', id: 1, body: 'text', seen: true }]);
});

test("a stack's items and objects of format 1 open and finish", async () => {
  const restored = stack();

  await restored.run(() => restored.upload(segmentName(2), jsonLines(NEXT)));

  const records = [];
  for (const checkpoint of await readCheckpoints(restored.items, [1, 2])) {
    for await (const batch of readConflicts(restored.work, checkpoint)) records.push(...batch.records);
  }
  expect(inOrder(restored.items.itemsOf('stock').map(({ id, qty }) => ({ id, qty })))).toEqual(STOCK);
  expect(records).toMatchObject([{ kind: 'deleteMissing', key: { id: 99 } }]);
});

test('a newer local folder, state item or item is refused clearly', async () => {
  const site = localFolder();
  const database = new Database(site.path('.trailrunner/items.db'));
  database.exec('PRAGMA user_version = 3');
  database.close();
  const newerState = stack((text) => text.replace(/("format": \{\s+"N": )"1"/g, '$1"3"'));
  const newerItems = stack((text) => text.replaceAll('{\\"v\\":1,', '{\\"v\\":2,'));

  await newerItems.run();

  expect(await site.apply(1)).toContain('is in format 3');
  await expect(newerState.run()).rejects.toMatchObject({ kind: 'newerFormat' });
  expect(newerItems.abends[0]).toMatchObject({ kind: 'newerFormat' });
});
