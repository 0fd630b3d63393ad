import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { DynamoItems } from '../../lib/backends/aws/dynamodb.ts';
import { S3Objects, s3Client } from '../../lib/backends/aws/s3.ts';
import { SqsQueue, sqsClient } from '../../lib/backends/aws/sqs.ts';
import { systemRuntime } from '../../lib/base/runtime.ts';
import { listAll } from '../../lib/state/objects.ts';
import { describePorts } from '../contract/ports.ts';
import { useMoto } from '../kit/moto/moto.ts';
import { upTo } from '../kit/records.ts';

useMoto();

async function objects() {
  const Bucket = systemRuntime.freshName();
  await s3Client().send(new CreateBucketCommand({ Bucket }));
  return new S3Objects(s3Client(), Bucket);
}

async function items() {
  const client = new DynamoDBClient({});
  const prefix = systemRuntime.freshName();
  for (const [name, keys] of Object.entries({
    one: { id: 'S' },
    two: { p: 'B', s: 'N' },
    links: { id: 'S', member: 'S' },
  } as const)) {
    await client.send(
      new CreateTableCommand({
        TableName: prefix + name,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: Object.entries(keys).map(([AttributeName, AttributeType]) => ({
          AttributeName,
          AttributeType,
        })),
        KeySchema: Object.keys(keys).map((AttributeName, index) => ({
          AttributeName,
          KeyType: index ? 'RANGE' : 'HASH',
        })),
      }),
    );
  }
  return new DynamoItems(client, (name) => prefix + name.replace('#', ''), {
    runtime: systemRuntime,
    telemetry: undefined,
  });
}

async function takeMessages(QueueUrl: string) {
  const client = sqsClient();
  const { Messages = [] } = await client.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
  for (const { ReceiptHandle } of Messages) await client.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  return Messages.length === 0
    ? []
    : [...Messages.map(({ Body }) => ({ body: Body })), ...(await takeMessages(QueueUrl))];
}

async function queue() {
  const create = async () => {
    const input = { QueueName: `${systemRuntime.freshName()}.fifo`, Attributes: { FifoQueue: 'true' } };
    return (await sqsClient().send(new CreateQueueCommand(input))).QueueUrl;
  };
  const urls = { controlQueue: await create(), applyQueue: await create() };
  const woken = async () => ({
    coordinator: (await takeMessages(urls.controlQueue)).length > 0,
    threads: (await takeMessages(urls.applyQueue)).map(({ body }) => JSON.parse(body).thread).sort((a, b) => a - b),
  });
  return { queue: new SqsQueue(sqsClient(), urls), woken };
}

describePorts('AWS', { objects, items, queue });

test('a listing goes on past the first page', async () => {
  const bucket = await objects();
  const keys = upTo(1005, (n) => `k ${String(n).padStart(4, '0')}+`);
  for (const key of keys) await bucket.create(key, Buffer.alloc(0));
  const pages = [];

  for await (const page of listAll(bucket, 'k ')) pages.push(page.map(({ key }) => key));

  expect(pages).toEqual([keys.slice(0, 1000), keys.slice(1000)]);
});

test('a table that does not exist is named', async () => {
  await expect((await items()).get([{ table: 'gone', key: { id: 'a' } }])).rejects.toMatchObject({
    kind: 'targetMissing',
  });
});
