// One deployment, taken through its life in order.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DynamoDBClient, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { s3Client } from '../../lib/backends/aws/s3.ts';
import { Trailrunner } from '../../lib/index.ts';
import { bootstrap, deploy } from '../kit/moto/cdk.ts';
import { Deployed } from '../kit/moto/deployed.ts';
import { useMoto } from '../kit/moto/moto.ts';
import { auditCaller, auditCalls } from '../kit/moto/permissions.ts';
import {
  commit,
  debezium,
  insert,
  jsonLines,
  open,
  remove,
  segmentName,
  transaction,
  update,
  upTo,
} from '../kit/records.ts';
import { command, inOrder, parseLines } from '../kit/site.ts';

const calls = useMoto();
const home = mkdtempSync(join(tmpdir(), 'trailrunner-stack-'));
const config = join(home, 'trailrunner.yaml');
const [T, LOG] = ['shop.item', 'shop.log'];
const INSPECTING = ['status', 'conflicts', 'transactions', 'dump'];
let stack: Deployed;

async function run(exit: number, ...args: string[]) {
  // The command's clients are new and take this key, and those that feed the functions keep the one that they have.
  vi.stubEnv('AWS_ACCESS_KEY_ID', INSPECTING.includes(args[0]) ? 'inspector' : 'operator');
  const result = await stack.during(command([...args, '--stack', 'Shop']).finally(vi.unstubAllEnvs));
  expect(result.exit, result.stderr).toBe(exit);
  expect(result.stderr).toContain('the stack Shop');
  return result.stdout;
}

const status = async () => JSON.parse(await run(0, 'status', '--json'));
const rows = async () => inOrder(parseLines(await run(0, 'dump', 'items')).map(({ id, v }) => ({ id, v })));

const put = (number: number, ...records) => putIn('db', number, ...records);

async function putIn(trail: string, number: number, ...records) {
  await s3Client().send(
    new PutObjectCommand({
      Bucket: stack.wiring.bucket,
      Key: `${trail}/${segmentName(number)}`,
      Body: gzipSync(jsonLines(records)),
    }),
  );
  await stack.pump();
}

beforeAll(async () => {
  const item = { partitionKey: { name: 'PK', value: '{id}', type: 'number' } };
  const tables = [
    { source: T, target: 'items', key: ['id'], item },
    { source: LOG, target: 'log', key: 'none' },
    { source: 's.t', target: 'notes', key: ['id'], drop: ['card'] },
  ];
  writeFileSync(config, JSON.stringify({ stack: 'Shop', threads: 3, hooks: 'hooks.ts', tables }));
  writeFileSync(
    join(home, 'hooks.ts'),
    "export const change = (one: { after?: { v: unknown } }) => (one.after?.v === 'hidden' ? null : one);",
  );
  await bootstrap();
  await deploy(join(home, 'out'), '-c', `config=${config}`);
  stack = await Deployed.attach('Shop', join(home, 'out'));
});

afterAll(() => {
  stack?.close();
  rmSync(home, { recursive: true });
});

test("a segment in the bucket becomes rows, by the bucket's event alone", async () => {
  const long = `{"op":"insert","table":"${T}","after":{"id":9007199254740993,"v":0.1234567890123456789012345678}}`;

  await put(
    1,
    long,
    transaction(
      'a',
      upTo(6, (id) => insert(T, { id, v: 'new' })),
    ),
    insert(T, { id: 7, v: 'hidden' }),
  );

  const items = (await stack.items('items')).map(({ PK, v }) => `${PK.N} ${v.S ?? v.N}`);
  expect(items.sort()).toEqual([...upTo(6, (id) => `${id} new`), '9007199254740993 0.1234567890123456789012345678']);
});

test("an update leaves the application's attribute, and a delete, a move and a truncate take effect", async () => {
  const key = { TableName: stack.tableName('items'), Key: { PK: { N: '1' } } };
  await new DynamoDBClient({}).send(
    new UpdateItemCommand({
      ...key,
      UpdateExpression: 'SET seen = :s',
      ExpressionAttributeValues: { ':s': { BOOL: true } },
    }),
  );

  await put(
    2,
    update(T, { id: 1, v: 'secret-value' }, { v: 'changed' }),
    update(T, { id: 2 }, { id: 20 }),
    update(T, { id: 3 }, { v: 'new' }),
    `{"op":"delete","table":"${T}","before":{"id":9007199254740993}}`,
    insert(LOG, { n: 1 }),
    { op: 'truncate', table: LOG },
    insert(LOG, { n: 2 }),
    insert(LOG, { n: 2 }),
  );

  expect((await stack.items('items')).find(({ PK }) => PK.N === '1')).toMatchObject({
    v: { S: 'changed' },
    seen: { BOOL: true },
  });
  expect(await rows()).toEqual(inOrder([{ id: 1, v: 'changed' }, ...[20, 3, 4, 5, 6].map((id) => ({ id, v: 'new' }))]));
  expect(parseLines(await run(0, 'dump', 'log'))).toEqual([{ n: 2 }, { n: 2 }]);
  expect(parseLines(await run(0, 'conflicts', '--json', '--kind', 'updateMismatch'))).toMatchObject([
    { line: 1, key: { id: 1 } },
  ]);
});

test('an open transaction is spilled and listed, and then collected', async () => {
  await put(
    3,
    open(
      'long',
      upTo(3, () => update(T, { id: 4 }, { v: 'x'.repeat(100_000) })),
      update(T, { id: 4 }, { v: 'long' }),
    ),
  );
  const listed = parseLines(await run(0, 'transactions', '--json'));
  await put(4, commit('long', { csn: 7, time: '2024-01-01T00:00:00Z' }));

  await run(0, 'wait', '--through', '2024-01-01T00:00:00Z');

  expect(listed).toMatchObject([{ xid: 'long', changes: 4 }]);
  expect(await rows()).toContainEqual({ id: 4, v: 'long' });
  expect(calls.some(({ url, body }) => url.searchParams.has('delete') && String(body).includes('spills/'))).toBe(true);
});

test('an abend is shown with its remedy, and its transaction can be skipped', async () => {
  await put(5, remove(T, { id: 404 }), update(T, { id: 5 }, { v: 'after' }));
  const abended = await status();

  await run(1, 'wait');
  await run(0, 'start', '--skip-transaction');

  expect(abended).toMatchObject({ state: 'abended', abends: [{ kind: 'deleteMissing', line: 1, canSkip: true }] });
  expect(await rows()).toContainEqual({ id: 5, v: 'after' });
  expect(parseLines(await run(0, 'conflicts', '--json', '--kind', 'skip'))).toMatchObject([{ key: { id: 404 } }]);
});

test('stop, sync, upload and start', async () => {
  mkdirSync(join(home, 'outbox'));
  writeFileSync(
    join(home, 'outbox', segmentName(6)),
    jsonLines({ ...update(T, { id: 6 }, { v: 'uploaded' }), csn: 9 }),
  );

  await run(0, 'stop', '--now');
  await run(0, 'sync');
  await run(0, 'upload', join(home, 'outbox'), '--prefix', 'db');
  const stopped = await status();
  await run(0, 'start');
  const again = await run(0, 'upload', join(home, 'outbox'), '--prefix', 'db');
  await run(0, 'stop');

  expect(stopped).toMatchObject({ state: 'stopped', isLevel: true, backlog: { segments: 1 } });
  expect(again).toContain('1 already there');
  expect((await status()).threads.map(({ csn }) => csn)).toEqual(['9', '9', '9']);
  await run(0, 'start');
});

test('a repair as of a CSN holds the stack for its writes, and is undone', async () => {
  const before = await rows();
  const source = ['--source', join(home, 'items.jsonl'), '--as-of', '9', '--config', config];
  writeFileSync(source[1], jsonLines(before.slice(1)));

  await run(0, 'repair', T, ...source);
  const repaired = await rows();
  await run(0, 'repair', '--undo', '--config', config);

  expect(repaired).toEqual(before.slice(1));
  expect(await rows()).toEqual(before);
  expect(parseLines(await run(0, 'stats', '--table', T, '--json'))).toMatchObject([{ isMapped: true, discards: 1 }]);
  expect(parseLines(await run(0, 'trace', T, 'id=6', '--json', '--config', config))).toMatchObject([
    { lastChange: { csn: '9' } },
  ]);
  expect(parseLines(await run(0, 'logdump', `db/${segmentName(6)}`, '--json'))).toMatchObject([
    { op: 'update', line: 1 },
  ]);
  await run(0, 'retry', '--config', config);
});

test('verify finds what differs, repair mends it, and a reposition replays', async () => {
  const before = await rows();
  const wanted = [...before.filter(({ id }) => id !== 3), { id: 8, v: 'only in the source' }];
  const source = ['--source', join(home, 'items.csv'), '--config', config];
  writeFileSync(source[1], `id,v\n${wanted.map(({ id, v }) => `${id},${v}\n`).join('')}`);

  const found = parseLines(await run(1, 'verify', T, ...source, '--json'));
  await run(0, 'repair', T, ...source);
  await run(0, 'verify', T, ...source);
  await run(0, 'reposition', '--to', 'start', '--table', T);
  await run(0, 'wait');

  expect(found.map(({ kind }) => kind).sort()).toEqual(['extra', 'missing']);
  expect(await rows()).toEqual(inOrder([...before, wanted.at(-1)]));
});

test('a conflict is settled once, a skipped row is retried, and a replay says how it has ended', async () => {
  await put(7, { ...update(T, { id: 30 }, { id: 30, v: 'settled' }), csn: 10 });
  await run(1, 'status', '--check');
  await run(0, 'start', '--resolve', 'insert');
  await put(8, { ...insert(T, { id: 30, v: 'retried' }), csn: 11 });
  await run(0, 'start', '--skip-transaction');
  const settled = await rows();

  await run(0, 'retry', '--skipped', '--config', config);
  const retried = await rows();
  // The early commits of this trail have no CSN.
  const refused = await run(1, 'reposition', '--to', 'csn:10', '--table', T);
  const replay = await run(0, 'reposition', '--to', 'start', '--table', T);

  expect(settled).toContainEqual({ id: 30, v: 'settled' });
  expect(retried).toContainEqual({ id: 30, v: 'retried' });
  expect(refused).toContain('The replay is not through.');
  expect(replay).toContain('The replay is through.');
  expect(await rows()).toEqual(retried);
});

test('every table is verified from one folder', async () => {
  const folder = join(home, 'exports');
  mkdirSync(folder);
  const exports = { [T]: await rows(), [LOG]: [{ n: 2 }], 's.t': [] };
  for (const [table, own] of Object.entries(exports)) writeFileSync(join(folder, `${table}.jsonl`), jsonLines(own));

  const found = await run(1, 'verify', '--all', folder, '--as-of', '11', '--config', config, '--json');

  expect(parseLines(found)).toMatchObject([{ kind: 'extra', table: LOG }]);
});

const notes = async () => inOrder(parseLines(await run(0, 'dump', 'notes')));

test('a key change that is cut between two segments keeps its unlogged value, `__proto__` and all', async () => {
  const body = JSON.parse('{"__proto__":1}');
  await putIn(
    'kafka',
    1,
    debezium('c', null, { id: 1, body, card: 'secret-value' }, { lsn: 1 }),
    debezium('d', { id: 1, body: null, card: null }, null, { lsn: 2 }),
  );
  const between = await notes();

  await putIn('kafka', 2, debezium('c', null, { id: 2, body: '__debezium_unavailable_value', card: null }, { lsn: 2 }));

  expect(between).toEqual([]);
  expect(JSON.stringify(await notes())).toContain('"body":{"__proto__":1}');
  expect(await notes()).toMatchObject([{ id: 2 }]);
});

test('a dropped column that may have been renamed abends until `alter` answers', async () => {
  await putIn('kafka', 3, debezium('c', null, { id: 3, body: 'text', pan: 'secret-value' }, { lsn: 3 }));
  const { abends } = await status();

  await run(0, 'alter', 's.t', '--rename', 'card:pan');
  await run(0, 'wait');

  expect(abends).toMatchObject([{ kind: 'schemaChange', question: { appeared: ['pan'], vanished: ['card'] } }]);
  expect(await notes()).toContainEqual({ id: 3, body: 'text' });
});

test('the functions used each permission of their roles, and needed no other', () => {
  const { used, refused } = auditCalls(stack, calls);

  expect(refused).toEqual([]);
  expect(used).toEqual({
    coordinator: [
      'dynamodb:BatchGetItem',
      'dynamodb:DescribeTable',
      'dynamodb:PutItem',
      's3:DeleteObject',
      's3:GetObject',
      's3:ListBucket',
      's3:PutObject',
      'sqs:SendMessage',
    ],
    applier: [
      'dynamodb:BatchGetItem',
      'dynamodb:ConditionCheckItem',
      'dynamodb:DeleteItem',
      'dynamodb:DescribeTable',
      'dynamodb:GetItem',
      'dynamodb:PutItem',
      'dynamodb:Scan',
      'dynamodb:UpdateItem',
      's3:GetObject',
      's3:PutObject',
      'sqs:SendMessage',
    ],
    relay: ['sqs:SendMessage'],
  });
});

test("the command's calls were within `grantOperate`, and those that only read within `grantInspect`", () => {
  // The same stack has the same logical ids, so these statements name the deployed resources.
  const twin = new Stack(new App({ outdir: join(home, 'twin') }), 'Shop');
  const replica = new Trailrunner(twin, 'Trailrunner', { config });
  const audit = (name: string, grant: 'grantOperate' | 'grantInspect') => {
    const { principalStatements } = replica[grant](new Role(twin, name, { assumedBy: new AccountRootPrincipal() }));
    return auditCaller(stack, calls, name, twin.resolve(principalStatements.map((one) => one.toStatementJson())));
  };

  const [operator, inspector] = [audit('operator', 'grantOperate'), audit('inspector', 'grantInspect')];

  expect([operator.refused, inspector.refused]).toEqual([[], []]);
  expect(operator.used).toEqual(expect.arrayContaining(['dynamodb:DeleteItem', 's3:PutObject', 'sqs:SendMessage']));
  expect(inspector.used).toEqual(expect.arrayContaining(['cloudformation:DescribeStacks', 'dynamodb:Scan']));
});

test("the logs hold metrics under the deployment's name, the abend, and no row's value", async () => {
  await stack.tick();
  await stack.pump();
  const lines = stack.logs.map((line) => JSON.parse(line));

  expect(lines.findLast((line) => 'LagSeconds' in line)).toMatchObject({
    service: 'Shop-Trailrunner',
    Abended: 0,
    PendingSteps: 0,
  });
  expect(lines.find(({ level }) => level === 'ERROR')).toMatchObject({
    kind: 'deleteMissing',
    segment: `db/${segmentName(5)}`,
  });
  expect(stack.logs.join()).not.toContain('secret-value');
});
