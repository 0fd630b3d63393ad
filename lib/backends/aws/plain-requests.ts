import { once } from 'node:events';
import { type DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';

import { limiterOf } from './clients.ts';

/** The client has 50 sockets. A request that had to wait for one could time out there, and would pass for unanswered. */
export const MOST_IN_FLIGHT = 40;

type Signer = Awaited<ReturnType<DynamoDBClient['config']['signer']>>;
type Request = Parameters<Signer['sign']>[0];

interface Reply {
  readonly statusCode: number;
  readonly body: NodeJS.ReadableStream;
}

/** Makes one try, with an input in DynamoDB's own JSON. It throws errors that are named as the SDK's are. */
export type SendPlain = (operation: 'PutItem' | 'UpdateItem', input: object) => Promise<void>;

/**
 * Uses the client's address, signer and sockets, and none of its middleware. With a request for each row, that would
 * take most of the applier's time, and its retries would hide that a try went unanswered.
 */
export function plainSenderOf(client: DynamoDBClient): SendPlain {
  const inTurn = limiterOf(MOST_IN_FLIGHT);
  let preparing: Promise<[Request, Signer]> | undefined;
  const prepare = (): Promise<[Request, Signer]> =>
    Promise.all([sampleRequestOf(client), client.config.signer()]).catch((error: unknown) => {
      preparing = undefined;
      throw error;
    });
  const send: SendPlain = async (operation, input) => {
    preparing ??= prepare();
    const [sample, signer] = await preparing;
    const body = JSON.stringify(input);
    const headers = {
      host: String(sample.headers.host),
      'content-type': 'application/x-amz-json-1.0',
      'content-length': String(Buffer.byteLength(body)),
      'x-amz-target': `DynamoDB_20120810.${operation}`,
    };
    const signingDate = new Date(Date.now() + client.config.systemClockOffset);
    const request = await signer.sign({ ...sample, headers, body }, { signingDate });
    const { response } = (await client.config.requestHandler.handle(request, {})) as { response: Reply };
    const reading = jsonOf(response.body);
    if (response.statusCode === 200) return void (await reading);
    // An error may come from a gateway, in HTML, and its status then has to say it all.
    const answer = (await reading.catch(() => ({}))) as Record<string, string | undefined>;
    const { __type = 'UnknownError', Message, message = Message } = answer;
    const $metadata = { httpStatusCode: response.statusCode };
    throw Object.assign(new Error(message), { name: __type.replace(/.*#/, ''), $metadata });
  };
  return (operation, input) => inTurn(() => send(operation, input));
}

/** Node's own `json` sets up an iterator and a decoder for each stream, which is costly for an answer of two bytes. */
async function jsonOf(body: NodeJS.ReadableStream): Promise<unknown> {
  const chunks: Buffer[] = [];
  await once(
    body.on('data', (chunk) => chunks.push(chunk)),
    'end',
  );
  return JSON.parse(Buffer.concat(chunks).toString());
}

/** A request as the SDK would address it, which is stopped before it is sent. */
async function sampleRequestOf(client: DynamoDBClient): Promise<Request> {
  let sample: unknown;
  const command = new PutItemCommand({ TableName: 'sample', Item: {} });
  command.middlewareStack.add(
    () =>
      async ({ request }) => {
        sample = request;
        return { output: { $metadata: {} }, response: {} };
      },
    { step: 'build', priority: 'low' },
  );
  await client.send(command);
  return sample as Request;
}
