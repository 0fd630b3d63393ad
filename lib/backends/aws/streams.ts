import { DescribeTableCommand, type DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  type _Record,
  DescribeStreamCommand,
  type DynamoDBStreamsClient,
  GetRecordsCommand,
  GetShardIteratorCommand,
} from '@aws-sdk/client-dynamodb-streams';
import { TrailError } from '../../base/errors.ts';
import type { Shard, StreamRecord, Streams } from '../../base/ports.ts';
import { fromAttributes } from '../../base/values/dynamodb-json.ts';
import { nameOf } from './clients.ts';

/** A quiet stretch of a shard gives empty pages. An iterator that is kept goes on from where the last call got to. */
const EMPTY_PAGES = { fresh: 25, kept: 2 };

export class DynamoStreams implements Streams {
  readonly #tables: DynamoDBClient;
  readonly #client: DynamoDBStreamsClient;
  readonly #tableOf: (target: string) => string;
  readonly #arns = new Map<string, string>();
  readonly #iterators = new Map<string, { readonly after?: string; readonly iterator: string }>();

  constructor(tables: DynamoDBClient, client: DynamoDBStreamsClient, tableOf: (target: string) => string) {
    this.#tables = tables;
    this.#client = client;
    this.#tableOf = tableOf;
  }

  async describe(target: string): Promise<{ stream: string; shards: Shard[] }> {
    const { Table } = await this.#tables.send(new DescribeTableCommand({ TableName: this.#tableOf(target) }));
    const { LatestStreamArn: stream, StreamSpecification: specification } = Table ?? {};
    if (!stream || specification?.StreamViewType !== 'NEW_AND_OLD_IMAGES') {
      throw new TrailError('streamLost', `the table of ${target} has no stream with NEW_AND_OLD_IMAGES`);
    }
    this.#arns.set(target, stream);
    const shards: Shard[] = [];
    let after: string | undefined;
    do {
      const command = new DescribeStreamCommand({ StreamArn: stream, ExclusiveStartShardId: after });
      const { StreamDescription: page } = await this.#client.send(command);
      for (const { ShardId = '', ParentShardId } of page?.Shards ?? [])
        shards.push({ id: ShardId, parent: ParentShardId });
      after = page?.LastEvaluatedShardId;
    } while (after !== undefined);
    return { stream, shards };
  }

  async read(target: string, shard: string, after?: string): Promise<{ records: StreamRecord[]; isEnd: boolean }> {
    const id = `${target} ${shard}`;
    const kept = this.#iterators.get(id);
    this.#iterators.delete(id);
    const isKept = kept !== undefined && kept.after === after;
    try {
      let iterator = isKept ? kept.iterator : await this.#open(target, shard, after);
      let records: StreamRecord[] = [];
      for (let left = EMPTY_PAGES[isKept ? 'kept' : 'fresh']; iterator && records.length === 0 && left > 0; left--) {
        const page = await this.#client.send(new GetRecordsCommand({ ShardIterator: iterator }));
        records = (page.Records ?? []).map(recordOf);
        iterator = page.NextShardIterator;
      }
      if (iterator) this.#iterators.set(id, { after: records.at(-1)?.sequence ?? after, iterator });
      return { records, isEnd: !iterator };
    } catch (error) {
      if (isKept && nameOf(error) === 'ExpiredIteratorException') return this.read(target, shard, after);
      if (nameOf(error) !== 'TrimmedDataAccessException') throw error;
      throw new TrailError('streamLost', `the stream of ${target} has dropped writes that were not read`);
    }
  }

  async #open(target: string, shard: string, after: string | undefined): Promise<string | undefined> {
    const { ShardIterator } = await this.#client.send(
      new GetShardIteratorCommand({
        StreamArn: this.#arns.get(target),
        ShardId: shard,
        ShardIteratorType: after === undefined ? 'TRIM_HORIZON' : 'AFTER_SEQUENCE_NUMBER',
        SequenceNumber: after,
      }),
    );
    return ShardIterator;
  }
}

function recordOf({ eventName, dynamodb: record = {} }: _Record): StreamRecord {
  const { SequenceNumber = '', ApproximateCreationDateTime, Keys = {}, OldImage = {}, NewImage = {} } = record;
  return {
    sequence: SequenceNumber,
    timeMs: ApproximateCreationDateTime?.getTime(),
    key: fromAttributes(Keys),
    before: eventName === 'INSERT' ? undefined : fromAttributes(OldImage),
    after: eventName === 'REMOVE' ? undefined : fromAttributes(NewImage),
  };
}
