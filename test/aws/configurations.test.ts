// Each mode, and the examples' formats and hooks, each through a deployment of its own.

import { join, resolve } from 'node:path';
import { DynamoDBClient, QueryCommand } from '@aws-sdk/client-dynamodb';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { readLargeValue } from '../../lib/values.ts';
import { bootstrap, deploy, synthesize } from '../kit/moto/cdk.ts';
import { Deployed } from '../kit/moto/deployed.ts';
import { useMoto } from '../kit/moto/moto.ts';
import { auditCalls } from '../kit/moto/permissions.ts';
import { insert, remove, segmentName, transaction, update, upTo } from '../kit/records.ts';
import { command, entry, inOrder, Site, scratchFolder, siteWith } from '../kit/site.ts';
import { BYTES, filesOfEveryCodec, INT, parquetFile } from '../kit/typed.ts';
import { canalRow, cdc, changes, changesName, load, put, schemaFile, version } from '../names/files.ts';
import { AGGREGATE, child, EMBED, family, LOOKUP, P, parent } from '../relations/family.ts';
import { debezium, ENDS, my, myDdl, myEnd, TopicSite, tables } from '../topics/records.ts';

const calls = useMoto();

beforeAll(() => bootstrap());

/** Deploys the folder's configuration and uploads its trail. No schedule fires, so the stack must wake itself. */
async function applied(name: string, folder: string, make = deploy) {
  const assembly = scratchFolder();
  const config = resolve(folder, 'trailrunner.yaml');
  await make(assembly, '-c', `config=${config}`, '-c', `stack=${name}`);
  const stack = await Deployed.attach(name, assembly);
  onTestFinished(() => stack.close());
  const { exit, stderr } = await command(['upload', join(folder, 'trail'), '--stack', name, '--config', config]);
  expect(exit, stderr).toBe(0);
  await stack.pump();
  expect(auditCalls(stack, calls).refused).toEqual([]);
  return stack;
}

const itemsOf = async (stack: Deployed, target: string) =>
  inOrder((await stack.items(target)).map(({ _trail, _key, ...item }) => item));

const N = (value: number) => ({ N: String(value) });
const S = (value: string) => ({ S: value });

const [ACCOUNT, PAYMENT] = ['bill.account', 'bill.payment'];
const TRANSFERS = 60;
const BANK = [
  { source: ACCOUNT, target: 'accounts', key: ['id'] },
  { source: PAYMENT, target: 'payments', key: ['id'], foreignKeys: [{ columns: ['account'], references: ACCOUNT }] },
];

/** Opens the accounts 2n - 1 and 2n with 100 each, moves n from one to the other, and records the payment. */
const transfer = (n: number) => [
  transaction(`open-${n}`, insert(ACCOUNT, { id: 2 * n - 1, sum: 100 }), insert(ACCOUNT, { id: 2 * n, sum: 100 })),
  transaction(
    `move-${n}`,
    update(ACCOUNT, { id: 2 * n - 1, sum: 100 }, { sum: 100 - n }),
    update(ACCOUNT, { id: 2 * n, sum: 100 }, { sum: 100 + n }),
    insert(PAYMENT, { id: n, account: 2 * n }),
  ),
];

/** Each of the appliers' DynamoDB transactions that put accounts: its thread, and the money that it made or lost. */
function commitsOf(stack: Deployed) {
  return calls
    .filter(({ caller, operation }) => caller === `${stack.name}.applier` && operation === 'TransactWriteItems')
    .map(({ body }) => ({
      thread: /thread#\d+/.exec(String(body))[0],
      sums: JSON.parse(String(body)).TransactItems.flatMap(({ Put }) => Put?.Item.sum?.N ?? []),
    }))
    .filter(({ sums }) => sums.length > 0)
    .map(({ thread, sums }) => ({ thread, surplus: sums.reduce((all, sum) => all + Number(sum) - 100, 0) }));
}

test.each([
  { mode: 'coordinated', isParallel: true, isWhole: false },
  { mode: 'transactional', isParallel: true, isWhole: true },
  { mode: 'serial', isParallel: false, isWhole: true },
])('the mode $mode ends with the same items, and commits as it promises', async ({ mode, ...promised }) => {
  const site = new Site({ mode, threads: 3, tables: BANK });
  site.segment(1, upTo(TRANSFERS, transfer));
  site.segment(2, remove(PAYMENT, { id: 1, account: 2 }));

  const stack = await applied(`Bank-${mode}`, site.home);

  const accounts = upTo(TRANSFERS, (n) => [
    { id: N(2 * n - 1), sum: N(100 - n) },
    { id: N(2 * n), sum: N(100 + n) },
  ]);
  const payments = upTo(TRANSFERS, (n) => ({ id: N(n), account: N(2 * n) })).slice(1);
  expect(await itemsOf(stack, 'accounts')).toEqual(inOrder(accounts.flat()));
  expect(await itemsOf(stack, 'payments')).toEqual(inOrder(payments));
  const commits = commitsOf(stack);
  expect({
    isParallel: new Set(commits.map(({ thread }) => thread)).size > 1,
    isWhole: commits.every(({ surplus }) => surplus === 0),
  }).toEqual(promised);
  expect(commits.length).toBeGreaterThan(1);
});

test('the mode compacted loads and updates by plain writes, and deletes in a transaction', async () => {
  const site = siteWith({}, { mode: 'compacted', threads: 1, conflicts: 'strict' });
  site.segment(
    1,
    upTo(30, (id) => insert('s.t', { id, v: 0 })),
  );
  const stack = await applied('Compacted', site.home);
  const changes = [0, 1].map((v) => update('s.t', { id: 1, v }, { v: v + 1 }));
  site.segment(2, changes, update('s.t', { id: 2, v: 0 }, { v: 0 }), remove('s.t', { id: 3 }));

  await command(['upload', site.path(`trail/${segmentName(2)}`), '--stack', stack.name]);
  await stack.pump();

  const rows = upTo(30, (id) => ({ id: N(id), v: N(id === 1 ? 2 : 0) })).toSpliced(2, 1);
  expect(await itemsOf(stack, 't')).toEqual(inOrder(rows));
  const onRows = calls.filter(({ caller, body }) => caller === 'Compacted.applier' && String(body).includes('_key'));
  expect(onRows.map(({ operation }) => operation).filter((name) => name !== 'BatchGetItem')).toEqual([
    ...upTo(30, () => 'PutItem'),
    'TransactGetItems',
    'UpdateItem',
    'TransactWriteItems',
  ]);
  expect(auditCalls(stack, calls).refused).toEqual([]);
});

test('new bundles change the mode to compacted and back, with no stop', async () => {
  const site = siteWith({});
  const plainWrites = [];
  let stack: Deployed;
  for (const [v, mode] of ['coordinated', 'compacted', 'coordinated'].entries()) {
    site.configure({ mode, threads: 1, conflicts: 'strict', tables: [entry()] });
    site.segment(v + 1, v === 0 ? insert('s.t', { id: 1, v }) : update('s.t', { id: 1, v: v - 1 }, { v }));
    const earlier = calls.length;
    stack = await applied('Changing', site.home, v === 0 ? deploy : synthesize);
    const own = calls.slice(earlier).filter(({ body }) => String(body).includes('_key'));
    plainWrites.push(own.filter(({ operation }) => operation === 'UpdateItem').length);
  }

  expect(await itemsOf(stack, 't')).toEqual([{ id: N(1), v: N(2) }]);
  expect(plainWrites).toEqual([0, 1, 0]);
});

test('a Debezium trail becomes a read model, through the `change` and `row` hooks', async () => {
  const stack = await applied('Orders', 'examples/debezium-read-model');

  expect(await itemsOf(stack, 'customer_orders')).toMatchObject([
    {
      PK: S('CUSTOMER#7'),
      SK: S('ORDER#0000000001'),
      total: N(120.5),
      placed_at: S('2024-03-01T08:01:00.000000Z'),
      expires: N(Date.UTC(2024, 4, 30, 8, 1) / 1000),
      history: S('placed > shipped'),
    },
    { PK: S('CUSTOMER#7'), SK: S('ORDER#0000000002'), total: N(15), history: S('placed') },
  ]);
});

test('sets are stored and compared as sets, an index is filled, and a key that it would refuse is discarded', async () => {
  const site = siteWith(
    { types: { tags: 'set', sizes: 'set(number)', path: 'list', mail: 'string' }, where: { id: { gt: 0 } } },
    {
      conflicts: 'strict',
      onError: 'discard',
      targets: { t: { indexes: { ByMail: { partitionKey: 'mail' } }, ttl: 'expires', warmWriteUnits: 5000 } },
    },
  );
  const row = { id: 1, mail: 'ann', tags: '{b,a}', sizes: '{10,9.0}', path: '{x,NULL}', expires: 4e9 };
  site.segment(1, insert('s.t', row), insert('s.t', { id: 2, mail: '' }), insert('s.t', { id: 0, mail: 'ann' }));
  const stack = await applied('Indexed', site.home);
  const onStack = (...args) => command([...args, '--stack', 'Indexed', '--config', site.path('trailrunner.yaml')]);

  site.segment(2, update('s.t', { ...row, tags: ['a', 'b'], sizes: [9, 10] }, { tags: '{d,c}' }));
  await onStack('upload', site.path('trail'));
  await stack.pump();

  const { Items } = await new DynamoDBClient({}).send(
    new QueryCommand({
      TableName: stack.tableName('t'),
      IndexName: 'ByMail',
      KeyConditionExpression: 'mail = :mail',
      ExpressionAttributeValues: { ':mail': S('ann') },
    }),
  );
  const path = { L: [S('x'), { NULL: true }] };
  expect(Items).toMatchObject([{ id: N(1), tags: { SS: ['c', 'd'] }, sizes: { NS: ['9', '10'] }, path }]);
  expect(JSON.parse((await onStack('conflicts', '--json')).stdout).message).toContain('mail is empty');
  expect((await onStack('verify', 's.t', ...site.exported({ ...row, tags: '{c,d}' }))).exit).toBe(0);
});

test('the bundled functions read Parquet and Avro with every codec, and a large file by ranges', async () => {
  const site = siteWith();
  const files = Object.entries(filesOfEveryCodec());
  for (const [key, bytes] of files) site.write(`trail/${key}`, bytes);
  // The table is not mapped, so that moto need not store its rows.
  const large = upTo(6, (id) => ({ id, v: Buffer.alloc(1 << 20, id) }));
  const options = { codec: 'UNCOMPRESSED', rowGroupSize: 2 };
  site.write('trail/s/large/LOAD00000001.parquet', parquetFile({ id: INT, v: BYTES }, large, options));

  const stack = await applied('Typed', site.home);

  expect(await itemsOf(stack, 't')).toHaveLength(files.length);
  const { stdout } = await command(['status', '--json', '--stack', 'Typed', '--config', site.path('trailrunner.yaml')]);
  expect(JSON.parse(stdout)).toMatchObject({ state: 'running', backlog: { segments: 0 } });
});

test("a DMS trail's loads and changes become one table", async () => {
  const stack = await applied('Billing', 'examples/dms-single-table');

  const items = await itemsOf(stack, 'billing');
  const byKey = Object.fromEntries(items.map(({ PK, SK, ...rest }) => [`${PK.S} ${SK.S}`, rest]));
  const paid = (paidAt: string) => ({
    status: S('paid'),
    GSI1PK: S('STATUS#paid'),
    paidAt: S(paidAt),
    expires: N(Date.parse(paidAt) / 1000 + 3650 * 86_400),
  });
  expect(byKey).toEqual({
    'ACCOUNT#1 PROFILE': { ID: N(1), name: S('Fjell, Fjord & Co'), region: S('EU') },
    'ACCOUNT#2 PROFILE': { ID: N(2), name: S('Harbour Books Ltd'), region: S('UK') },
    'ACCOUNT#1 PAYMENT#00000070': { ID: N(70), ACCOUNT: N(1), amount: N(120.5), ...paid('2024-02-27T14:03:00.000Z') },
    'ACCOUNT#2 PAYMENT#00000071': { ID: N(71), ACCOUNT: N(2), amount: N(18), ...paid('2024-03-01T08:04:39.000Z') },
  });
});

test('topics are joined, `status` names the one that lags, and a late truncate takes only the older rows', async () => {
  const trails = [
    { prefix: 'topics/d.s.', afterCsn: 'bin.000001:90', debezium },
    { prefix: 'topics/d/', debezium },
  ];
  const site = new TopicSite(debezium, {
    mode: 'transactional',
    tables: tables('a', 'b'),
    trails: trails.map((one) => ({ ...one, settleSeconds: 0 })),
  });
  site.send(ENDS, myEnd(1, { a: 1 }), myEnd(2, { a: 1 }), myEnd(4, { a: 1, b: 1 }));
  site.send(
    'd.s.a',
    ...[
      [1, 50],
      [2, 200],
      [4, 400],
    ].map(([n, pos]) => my(n, 1, 'a', 'c', { id: n }, pos)),
  );
  const stack = await applied('Topics', site.home);
  const onStack = (...args) => command([...args, '--stack', 'Topics', '--config', site.path('trailrunner.yaml')]);
  const send = async (topic: string, record) => {
    site.send(topic, record);
    expect((await onStack('upload', site.path('trail'))).exit).toBe(0);
    await stack.pump();
  };

  expect(await itemsOf(stack, 'a')).toEqual([{ id: N(2) }]);
  expect((await onStack('status')).stdout).toContain('Waiting for topics/d.s.b/');
  await send('d.s.b', my(4, [2, 1], 'b', 'c', { id: 4 }, 401));
  expect(await itemsOf(stack, 'b')).toEqual([{ id: N(4) }]);
  await send('d', myDdl(3, 'TRUNCATE TABLE a', 300));

  expect(await itemsOf(stack, 'a')).toEqual([{ id: N(4) }]);
  expect(auditCalls(stack, calls).refused).toEqual([]);
});

test("a parallel load comes before its changes, and TiCDC's DDL between its versions", async () => {
  const site = new Site({ trails: [{ settleSeconds: 0 }], tables: tables('t', 'u') });
  put(
    site,
    ['s/u/SEGMENT1_LOAD00000001.csv', load('1,old')],
    ['s/u/SEGMENT2_LOAD00000001.csv', load('2,gone')],
    [`s/u/${changesName(1)}`, changes('U,1,new', 'D,2,gone')],
    schemaFile(1),
    [`s/t/${version(1)}/${cdc(1)}`, canalRow('INSERT', 1, 'gone')],
    schemaFile(2, 'TRUNCATE TABLE `t`'),
    [`s/t/${version(2)}/${cdc(1)}`, canalRow('INSERT', 2, 'kept')],
  );

  const stack = await applied('Stages', site.home);

  expect(await itemsOf(stack, 'u')).toEqual([{ id: S('1'), v: S('new') }]);
  expect(await itemsOf(stack, 't')).toEqual([{ id: N(2), v: S('kept') }]);
});

test('relations and large values work within their roles, and a replaced value is listed for collection', async () => {
  const relations = { ...EMBED, ...AGGREGATE, ...LOOKUP };
  const site = new Site(family(relations, { largeValues: 's3' }));
  const [first, second] = ['a', 'b'].map((letter) => letter.repeat(450_000));
  site.segment(1, child(1, 1, { qty: 2 }), parent(1, { name: 'a', photo: first }));
  const stack = await applied('Related', site.home);
  const options = ['--stack', 'Related', '--config', site.path('trailrunner.yaml')];
  site.segment(2, update(P, { id: 1 }, { name: 'b', photo: second }));

  await command(['upload', site.path(`trail/${segmentName(2)}`), ...options]);
  await stack.during(command(['wait', ...options]));

  const [{ photo, ...item }] = await itemsOf(stack, 't');
  const children = { L: [{ M: { no: N(1), parent: N(1), qty: N(2), parentName: S('b') } }] };
  expect(item).toEqual({ id: N(1), name: S('b'), n: N(1), units: N(2), children });
  expect(await readLargeValue(photo)).toBe(second);
  expect((await command(['dump', 't', ...options])).stdout).toContain(second);
  const { used, refused } = auditCalls(stack, calls);
  expect(refused).toEqual([]);
  expect(used.coordinator).toContain('dynamodb:Query');
});
