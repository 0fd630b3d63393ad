import { randomUUID } from 'node:crypto';
import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { SQS } from '../../base/limits.ts';
import type { Queue } from '../../base/ports.ts';
import { Backoff, CLIENT_OPTIONS, inBatches } from './clients.ts';
import { CONTROL_GROUP } from './wiring.ts';

export interface Message {
  readonly group: string;
  readonly body: object;
}

/** By default the SDK calls the host in a queue's URL, whatever endpoint is configured. */
export function sqsClient(): SQSClient {
  return new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
}

export class SqsQueue implements Queue {
  readonly #client: SQSClient;
  readonly #urls: { readonly controlQueue: string; readonly applyQueue: string };

  constructor(client: SQSClient, urls: { readonly controlQueue: string; readonly applyQueue: string }) {
    this.#client = client;
    this.#urls = urls;
  }

  wakeCoordinator(): Promise<void> {
    return send(this.#client, this.#urls.controlQueue, [{ group: CONTROL_GROUP, body: {} }]);
  }

  wakeThreads(threads: readonly number[]): Promise<void> {
    const messages = threads.map((thread) => ({ group: `thread-${thread}`, body: { thread } }));
    return send(this.#client, this.#urls.applyQueue, messages);
  }
}

/** Each send has a fresh deduplication id, or SQS would drop a second wake-up for five minutes. */
export async function send(client: SQSClient, url: string, messages: readonly Message[]): Promise<void> {
  const sendBatch = async (batch: readonly Message[]): Promise<void> => {
    const backoff = new Backoff('sending a wake-up');
    let entries = batch.map(({ group, body }, index) => ({
      Id: String(index),
      MessageGroupId: group,
      MessageDeduplicationId: randomUUID(),
      MessageBody: JSON.stringify(body),
    }));
    for (;;) {
      const { Failed: failed = [] } = await client.send(
        new SendMessageBatchCommand({ QueueUrl: url, Entries: entries }),
      );
      entries = entries.filter((entry) => failed.some(({ Id }) => Id === entry.Id));
      if (entries.length === 0) return;
      await backoff.pause(failed[0]?.Code ?? 'no reason given');
    }
  };
  await Promise.all(inBatches(messages, SQS.batchMessages).map(sendBatch));
}
