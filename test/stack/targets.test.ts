import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Table } from 'aws-cdk-lib/aws-dynamodb';
import { expect, test } from 'vitest';
import { createStorage } from '../../lib/cdk/storage.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { entry, scratchFolder } from '../kit/site.ts';

const tables = [entry({ types: { n: 'number' }, item: { attributes: { G: '{v}' } } })];
const indexes = {
  All: { partitionKey: 'G', sortKey: 'n' },
  Keys: { partitionKey: 'n', projection: 'keys' },
  Some: { partitionKey: 'n', sortKey: '_key', projection: ['v'] },
};
const targets = { t: { indexes, ttl: 'n', warmWriteUnits: 20_000 } };

/** Only the storage is made, since bundling the functions is slow. */
function tablesOf(config, propsOf = (_: Stack) => ({})) {
  const stack = new Stack(new App({ outdir: scratchFolder() }), 'Test');
  createStorage(stack, parseConfig(config), propsOf(stack));
  return Template.fromStack(stack).findResources('AWS::DynamoDB::Table');
}

test('a target gains its indexes, TTL and warm throughput, and stays the same resource', () => {
  const [before, after] = [tablesOf({ tables }), tablesOf({ tables, targets })];

  const id = Object.keys(before).find((one) => one.startsWith('Target'));
  const WarmThroughput = { WriteUnitsPerSecond: 20_000 };
  const index = (IndexName, keys, Projection) => ({
    IndexName,
    KeySchema: keys.map((AttributeName, at) => ({ AttributeName, KeyType: at ? 'RANGE' : 'HASH' })),
    Projection,
    WarmThroughput,
  });
  expect(Object.keys(after)).toEqual(Object.keys(before));
  expect(after[id].Properties).toEqual({
    ...before[id].Properties,
    AttributeDefinitions: Object.entries({ _key: 'S', G: 'S', n: 'N' }).map(([AttributeName, AttributeType]) => ({
      AttributeName,
      AttributeType,
    })),
    GlobalSecondaryIndexes: [
      index('All', ['G', 'n'], { ProjectionType: 'ALL' }),
      index('Keys', ['n'], { ProjectionType: 'KEYS_ONLY' }),
      index('Some', ['n', '_key'], { ProjectionType: 'INCLUDE', NonKeyAttributes: ['v'] }),
    ],
    TimeToLiveSpecification: { AttributeName: 'n', Enabled: true },
    WarmThroughput,
  });
});

test("they are refused for a table of the user's own", () => {
  const given = (stack) => ({ tables: { t: Table.fromTableName(stack, 'Own', 'own') } });

  expect(() => tablesOf({ tables, targets }, given)).toThrow(/targets.t is for a table that the construct makes/);
});
