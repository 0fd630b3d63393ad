// A stack on moto. moto runs no Lambda code, so this feeds each queue's messages to the bundle that was deployed.
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CloudFormationClient, DescribeStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { PutBucketNotificationConfigurationCommand } from '@aws-sdk/client-s3';
import { DeleteMessageBatchCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { readWiring } from '../../../lib/backends/aws/deployment.ts';
import { s3Client } from '../../../lib/backends/aws/s3.ts';
import { send, sqsClient } from '../../../lib/backends/aws/sqs.ts';
import type { Wiring } from '../../../lib/backends/aws/wiring.ts';

function cdk(...args: string[]) {
  return promisify(execFile)(resolve('node_modules/.bin/cdk'), [...args, '--no-notices']);
}

export const bootstrap = () => cdk('bootstrap', 'aws://123456789012/us-east-1', '--app', '');

/** moto forgets the outputs of a stack that is made by a change set. */
export const deploy = (assembly: string, ...args: string[]) =>
  cdk('deploy', ...args, '--output', assembly, '--method', 'direct', '--require-approval', 'never');

export async function takeMessages(QueueUrl: string) {
  const client = sqsClient();
  const records = [];
  for (;;) {
    const { Messages = [] } = await client.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    if (Messages.length === 0) return records;
    const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    await client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    records.push(
      ...Messages.map(({ MessageId, Body }) => ({ messageId: MessageId, body: Body, eventSource: 'aws:sqs' })),
    );
  }
}

async function lambdaApi(path: string) {
  const authorization = `AWS4-HMAC-SHA256 Credential=test/20240101/${process.env.AWS_REGION}/lambda/aws4_request`;
  return (await fetch(`${process.env.AWS_ENDPOINT_URL}/2015-03-31/${path}`, { headers: { authorization } })).json();
}

export class Deployed {
  /** Each line that a function logged, metrics included. */
  readonly logs: string[] = [];
  readonly physicalIds = new Map<string, string>();
  readonly name: string;
  readonly template;
  wiring: Wiring;
  readonly #assembly: string;
  readonly #functions = new Map<string, ReturnType<typeof fork>>();

  private constructor(name: string, assembly: string) {
    this.name = name;
    this.#assembly = assembly;
    this.template = JSON.parse(readFileSync(join(assembly, `${name}.template.json`), 'utf8'));
  }

  static async attach(name: string, assembly: string) {
    const stack = new Deployed(name, assembly);
    stack.wiring = await readWiring(name);
    const { StackResources } = await new CloudFormationClient({}).send(
      new DescribeStackResourcesCommand({ StackName: name }),
    );
    for (const one of StackResources) stack.physicalIds.set(one.LogicalResourceId, one.PhysicalResourceId);
    for (const [id, { Properties }] of stack.resources('AWS::Lambda::Function')) await stack.#start(id, Properties);
    // moto skips this property of the template.
    const NotificationConfiguration = { EventBridgeConfiguration: {} };
    await s3Client().send(
      new PutBucketNotificationConfigurationCommand({ Bucket: stack.wiring.bucket, NotificationConfiguration }),
    );
    return stack;
  }

  resources(type: string) {
    return Object.entries<{ Type: string; Properties }>(this.template.Resources).filter(
      ([, { Type }]) => Type === type,
    );
  }

  tableName(target: string) {
    return this.wiring.tablePrefix + target;
  }

  /** The items, as a plain SDK client sees them. */
  async items(target: string) {
    const items = [];
    for await (const page of paginateScan({ client: new DynamoDBClient({}) }, { TableName: this.tableName(target) })) {
      items.push(...page.Items);
    }
    return items;
  }

  tick() {
    const body = { id: String(Math.random()), source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };
    return send(sqsClient(), this.wiring.controlQueue, [{ group: 'control', body }]);
  }

  async invoke(name: string, Records: object[]) {
    const child = this.#functions.get(name);
    child.send({ Records });
    const [{ error, result }] = await once(child, 'message');
    if (error || result?.batchItemFailures.length > 0)
      throw new Error(`${name} failed: ${error}\n${this.logs.slice(-5).join('\n')}`);
  }

  /** Delivers messages until every queue is empty. True if there were any. */
  async pump() {
    const { controlQueue, applyQueue, peer } = this.wiring;
    const queues = Object.entries({
      coordinator: controlQueue,
      applier: applyQueue,
      ...(peer && { capture: peer.queue }),
    });
    for (let rounds = 0; ; rounds++) {
      let delivered = 0;
      for (const [name, url] of queues) {
        const records = await takeMessages(url);
        delivered += records.length;
        while (records.length > 0) await this.invoke(name, records.splice(0, 10));
      }
      if (delivered === 0) return rounds > 0;
    }
  }

  /** Keeps delivering while a command waits for the stack. */
  async during<Result>(waiting: Promise<Result>): Promise<Result> {
    let isOver = false;
    const over = waiting.finally(() => {
      isOver = true;
    });
    over.catch(() => {});
    while (!isOver) if (!(await this.pump())) await setTimeout(50);
    await this.pump();
    return over;
  }

  close() {
    for (const child of this.#functions.values()) child.kill();
  }

  async #start(id: string, { Description, Code }) {
    const name = Description.split(' ').at(-1);
    const functionName = this.physicalIds.get(id);
    const { Environment } = await lambdaApi(`functions/${functionName}/configuration`);
    const bundle = join(this.#assembly, `asset.${Code.S3Key.replace('.zip', '')}`, 'index.mjs');
    const env = { ...process.env, ...Environment.Variables, AWS_ACCESS_KEY_ID: `${this.name}.${name}` };
    const child = fork(resolve('test/kit/moto/lambda.mjs'), [bundle], { env, execArgv: [], silent: true });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => this.logs.push(...String(chunk).split('\n').filter(Boolean)));
    }
    this.#functions.set(name, child);
    await Promise.race([
      once(child, 'message'),
      once(child, 'exit').then(() => Promise.reject(new Error(this.logs.join('\n')))),
    ]);
  }
}
