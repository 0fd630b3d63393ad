// What moto never does: throttles, cancellations, part-failed batches and broken connections, from scripted clients.
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { coordinateBatch } from '../../lib/backends/aws/batches.ts';
import { isOutage } from '../../lib/backends/aws/clients.ts';
import { DynamoItems } from '../../lib/backends/aws/dynamodb.ts';
import { merge, wakeOf } from '../../lib/backends/aws/events.ts';
import { S3Objects } from '../../lib/backends/aws/s3.ts';
import { retrySoon, SqsQueue } from '../../lib/backends/aws/sqs.ts';
import { DynamoStreams } from '../../lib/backends/aws/streams.ts';
import { readBytes } from '../../lib/state/objects.ts';
import { upTo } from '../kit/records.ts';

/** Gives the replies in turn, and the last one ever after. An error is thrown. */
function scripted(...replies) {
  const inputs = [];
  async function send({ input }) {
    const reply = replies[Math.min(inputs.push(input), replies.length) - 1];
    if (reply instanceof Error) throw reply;
    return reply;
  }
  return { send, inputs };
}

const failure = (name, more = {}) => Object.assign(new Error(name), { name, ...more });
const cancelled = (...codes) =>
  failure('TransactionCanceledException', {
    CancellationReasons: codes.map((Code) => ({ Code, Message: "Bad value 'secret'" })),
  });
const WRITE = { table: 't', key: { id: 'a' }, action: 'delete' } as const;

function itemsOn(client) {
  const throttles = [];
  const ports = {
    runtime: { sleep: async () => {}, nowMs: () => 0, random: () => 1 },
    telemetry: { count: (metric) => throttles.push(metric) },
  };
  return Object.assign(new DynamoItems(client, (name) => name, ports), { throttles });
}

test('a transaction is tried again after a clash or a throttle, and throttles are counted', async () => {
  const client = scripted(
    cancelled('None', 'TransactionConflict'),
    cancelled('ThrottlingError'),
    failure('ProvisionedThroughputExceededException'),
    failure('TransactionInProgressException'),
    {},
  );
  const items = itemsOn(client);

  expect(await items.commit([WRITE])).toEqual({ outcome: 'committed' });
  expect(items.throttles).toEqual(['Throttles', 'Throttles']);
});

test.each([
  [cancelled('ThrottlingError', 'ConditionalCheckFailed'), { outcome: 'stale' }],
  [cancelled('None', 'ValidationError'), { outcome: 'rejected', index: 1, reason: 'Bad value ...' }],
  [failure('ValidationException'), { outcome: 'rejected', reason: 'ValidationException' }],
])('a transaction that no retry can mend is not retried (%#)', async (error, result) => {
  expect(await itemsOn(scripted(error, {})).commit([WRITE])).toEqual(result);
});

test.each([
  [cancelled('ThrottlingError'), { kind: 'unavailable' }],
  [failure('ResourceNotFoundException'), { kind: 'targetMissing' }],
  [failure('AccessDeniedException'), { name: 'AccessDeniedException' }],
])('a failure that lasts is thrown (%#)', async (error, thrown) => {
  await expect(itemsOn(scripted(error)).commit([WRITE])).rejects.toMatchObject(thrown);
});

test('a settled read is made again while a transaction holds one of its items', async () => {
  const client = scripted(cancelled('TransactionConflict'), { Responses: [{ Item: { id: { S: 'a' } } }] });

  expect(await itemsOn(client).getSettled([WRITE])).toEqual([{ id: 'a' }]);
});

test('a key that was not processed is asked for again, consistently', async () => {
  const [a, b] = ['a', 'b'].map((id) => ({ id: { S: id } }));
  const client = scripted({ Responses: { t: [b] }, UnprocessedKeys: { t: { Keys: [a] } } }, { Responses: { t: [a] } });

  const found = await itemsOn(client).get(['a', 'b', 'c'].map((id) => ({ table: 't', key: { id } })));

  expect(found).toEqual([{ id: 'a' }, { id: 'b' }, undefined]);
  expect(client.inputs[1]).toEqual({ RequestItems: { t: { Keys: [a], ConsistentRead: true } } });
});

test('only the failed part of a batch of wake-ups is sent again', async () => {
  const client = scripted({ Failed: [{ Id: '1', Code: 'InternalError' }] }, {});

  await new SqsQueue(client, { applyQueue: 'q' }).wakeThreads([4, 5, 6]);

  expect(client.inputs[1].Entries).toMatchObject([{ MessageGroupId: 'thread-5' }]);
});

test('a read whose connection breaks goes on from there, in the same version', async () => {
  async function* breaking() {
    yield Buffer.from('012');
    throw failure('ECONNRESET');
  }
  const client = scripted(
    { Body: breaking(), ContentLength: 6, ETag: 'e' },
    { Body: Readable.from([Buffer.from('345')]) },
  );

  expect(String(await readBytes(new S3Objects(client, 'b'), 'k'))).toBe('012345');
  expect(client.inputs[1]).toMatchObject({ Range: 'bytes=3-5', IfMatch: 'e' });
});

test('a listing passes an empty page, and a create outlasts a race', async () => {
  const pages = scripted(
    { IsTruncated: true, NextContinuationToken: 'n' },
    { EncodingType: 'url', Contents: [{ Key: 'a+b%2B' }] },
  );
  const puts = scripted(...[409, 412].map((httpStatusCode) => failure('Conflict', { $metadata: { httpStatusCode } })));

  expect(await new S3Objects(pages, 'b').list('')).toMatchObject({ objects: [{ key: 'a b+' }], more: false });
  expect(await new S3Objects(puts, 'b').create('k', Buffer.alloc(0))).toBe(false);
});

test("a stream's last page is read, and its refusals are told apart", async () => {
  const record = { eventName: 'REMOVE', dynamodb: { SequenceNumber: '7', OldImage: { id: { S: 'a' } } } };
  const read = (reply) => new DynamoStreams(undefined, scripted(reply), String).read('stream', 'iterator');

  expect(await read({ Records: [record] })).toMatchObject({
    records: [{ sequence: '7', after: undefined }],
    next: undefined,
  });
  expect(await read(failure('ExpiredIteratorException'))).toBe('expired');
  await expect(read(failure('LimitExceededException'))).rejects.toMatchObject({ kind: 'unavailable' });
  await expect(read(failure('TrimmedDataAccessException'))).rejects.toMatchObject({ kind: 'streamLost' });
});

test('a batch of control messages becomes one wake, whatever they hold and however a key is spelt', async () => {
  const keys = ['t+0+1.json', 'a+b%2B.json', '100%.json'];
  const bodies = [
    ...keys.map((key) => ({ detail: { object: { key } } })),
    { 'detail-type': 'Scheduled Event' },
    {},
    null,
  ];
  const records = [...bodies.map((body) => JSON.stringify(body)), 'not JSON'].map((body) => ({ body }));

  const wake = await wakeOf(merge(records), { head: async (key) => key === 'a b+.json' });

  expect(wake).toEqual({ keys: ['t+0+1.json', 'a b+.json', '100%.json'], tick: true });
});

test('a caller that paces itself is told of a throttle at once, and not of a clash', async () => {
  const client = scripted(cancelled('TransactionConflict'), cancelled('None', 'ThrottlingError'), {});
  const items = itemsOn(client);

  expect(await items.commit([WRITE], { isPaced: true })).toEqual({ outcome: 'throttled' });
  expect(items.throttles).toEqual(['Throttles']);
});

const delivered = (receives, body = {}) => ({
  receiptHandle: `handle ${receives}`,
  body: JSON.stringify(body),
  attributes: { ApproximateReceiveCount: String(receives) },
});

test.each([
  [[1], 1],
  [[3, 1], 4],
  [[2000], 30],
])('messages that have been received %j times come back after %i s', async (receives, VisibilityTimeout) => {
  const client = scripted(failure('ReceiptHandleIsInvalid'), {});

  await retrySoon(
    client,
    'q',
    receives.map((times) => delivered(times)),
  );

  expect(client.inputs).toEqual(
    receives.map((times) => ({ QueueUrl: 'q', ReceiptHandle: `handle ${times}`, VisibilityTimeout })),
  );
});

test('a timer goes through the relay', async () => {
  const client = scripted({});

  await new SqsQueue(client, { relayQueue: 'relay' }).wakeCoordinator(4);

  expect(client.inputs).toMatchObject([{ QueueUrl: 'relay', DelaySeconds: 4 }]);
});

test.each([
  ['is full', 10, 1, 1, 'merged'],
  ['is not full', 9, 1, 1, 'run'],
  ['has failed before', 10, 2, 1, 'run'],
  ['would be too large as one message', 10, 1, 30_000, 'run'],
])('a batch of the control queue that %s', async (_, count, receives, keyLength, what) => {
  const keys = upTo(count, (n) => String(n).padStart(keyLength, 'k'));
  const done = [];
  const ports = {
    coordinator: { run: async (wake) => void done.push({ run: wake }) },
    tell: async (merged) => void done.push({ merged }),
  };

  await coordinateBatch(
    ports,
    keys.map((key, index) => delivered(receives, { keys: [key], tick: index === 3 })),
    {},
  );

  expect(done).toEqual([{ [what]: { keys, tick: true } }]);
});

test.each([
  [failure('InternalServerError', { $metadata: { httpStatusCode: 500 } }), true],
  [failure('RequestThrottled', { $metadata: { httpStatusCode: 400 } }), true],
  [failure('Error', { code: 'ECONNRESET' }), true],
  [failure('Error', { code: 'EAI_AGAIN' }), true],
  [failure('TimeoutError'), true],
  [failure('AccessDeniedException', { $metadata: { httpStatusCode: 400 } }), false],
  [failure('RangeError', { code: 'ERR_STRING_TOO_LONG' }), false],
])('an outage is told from an error that would only come again (%#)', (error, expected) => {
  expect(isOutage(error)).toBe(expected);
});
