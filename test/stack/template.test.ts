import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { AttributeType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountRootPrincipal, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { describe, expect, test } from 'vitest';
import { createStorage } from '../../lib/cdk/storage.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { Trailrunner } from '../../lib/index.ts';
import { upTo } from '../kit/records.ts';
import { entry, scratchFolder } from '../kit/site.ts';
import { PEER, SITE, synth } from './synth.ts';

const STATEFUL = ['AWS::S3::Bucket', 'AWS::DynamoDB::Table', 'AWS::Logs::LogGroup'];
const actionsOf = (statements) => statements.flatMap(({ Action }) => Action);

test('with no configuration, it is safe, least-privileged, and keeps its data', () => {
  const { template, all, propertiesOf, statementsOf, findings } = synth();

  expect(findings).toEqual([]);
  expect(STATEFUL.flatMap(all).map(({ DeletionPolicy }) => DeletionPolicy)).toEqual(upTo(8, () => 'Retain'));
  template.allResourcesProperties('AWS::Lambda::Function', {
    Runtime: 'nodejs24.x',
    Architectures: ['arm64'],
    RecursiveLoop: 'Allow',
  });
  template.allResourcesProperties('AWS::DynamoDB::Table', {
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  });
  template.allResourcesProperties('AWS::S3::Bucket', {
    PublicAccessBlockConfiguration: { BlockPublicPolicy: true, BlockPublicAcls: true },
  });
  template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 });
  for (const policy of [...propertiesOf('AWS::S3::BucketPolicy'), ...propertiesOf('AWS::SQS::QueuePolicy')]) {
    expect(policy.PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } }),
    );
  }
  const statements = [...statementsOf('Coordinator'), ...statementsOf('Applier'), ...statementsOf('Relay')];
  expect(statements.filter(({ Action, Resource }) => String(Action).includes('*') || Resource === '*')).toEqual([]);
  expect(JSON.stringify(statementsOf('Applier'))).not.toContain('TrailrunnerTrails');
});

test('segments and the schedule wake the coordinator, and threads run side by side', () => {
  const { template, propertiesOf } = synth(() => ({ config: { trails: [{ prefix: 'cdc/' }], conflictDays: 7 } }));
  const Targets = [Match.objectLike({ SqsParameters: { MessageGroupId: 'control' } })];

  template.hasResourceProperties('AWS::S3::Bucket', {
    NotificationConfiguration: { EventBridgeConfiguration: { EventBridgeEnabled: true } },
  });
  template.hasResourceProperties('AWS::S3::Bucket', {
    LifecycleConfiguration: {
      Rules: ['conflicts/', 'repairs/'].map((Prefix) => ({ Prefix, ExpirationInDays: 7, Status: 'Enabled' })),
    },
  });
  template.hasResourceProperties('AWS::Events::Rule', {
    EventPattern: { source: ['aws.s3'], detail: { object: { key: [{ prefix: 'cdc/' }] } } },
    Targets: [Match.objectLike({ Arn: { 'Fn::GetAtt': [Match.stringLikeRegexp('RelayQueue'), 'Arn'] } })],
  });
  template.hasResourceProperties('AWS::Events::Rule', { ScheduleExpression: 'rate(1 minute)', Targets });
  template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
    FunctionResponseTypes: ['ReportBatchItemFailures'],
  });
  expect(propertiesOf('AWS::Lambda::Function').map(({ Timeout }) => Timeout)).toEqual([180, 60, 10]);
  expect(propertiesOf('AWS::SQS::Queue')).toMatchObject([
    { FifoQueue: true, ContentBasedDeduplication: true, VisibilityTimeout: 190 },
    {
      FifoQueue: true,
      DeduplicationScope: 'messageGroup',
      FifoThroughputLimit: 'perMessageGroupId',
      VisibilityTimeout: 70,
    },
    { VisibilityTimeout: 20 },
  ]);
});

test("the functions fit in a new account's concurrency of 10, and more threads bring a warning", () => {
  const concurrencyOf = ({ propertiesOf }) =>
    propertiesOf('AWS::Lambda::EventSourceMapping').map(({ ScalingConfig }) => ScalingConfig?.MaximumConcurrency);
  const warningsOf = ({ construct }) => construct.node.metadata.filter(({ type }) => type === 'aws:cdk:warning');

  const [shared, own] = [undefined, 64].map((applierConcurrency) =>
    synth(() => ({ config: { threads: 64 }, applierConcurrency })),
  );

  expect([shared, own].map(concurrencyOf)).toEqual([
    [undefined, 6, 2],
    [undefined, 64, 2],
  ]);
  expect([shared, own].map(warningsOf)).toMatchObject([
    [{ data: expect.stringContaining('set applierConcurrency to 64') }],
    [],
  ]);
});

test('the logical ids of what holds data never change, with a grant to DMS too', () => {
  const assumedBy = new ServicePrincipal('dms.amazonaws.com');
  const { template, statementsOf } = synth(undefined, (replica) =>
    replica.grantDms(new Role(replica, 'Dms', { assumedBy })),
  );

  expect(statementsOf('Dms')).toMatchObject([
    { Action: expect.arrayContaining(['s3:PutObject', 's3:DeleteObject']), Resource: { 'Fn::Join': ['', [{}, '/*']] } },
    { Action: 's3:ListBucket', Resource: { 'Fn::GetAtt': ['TrailrunnerTrailsCB484048', 'Arn'] } },
  ]);

  expect(STATEFUL.flatMap((type) => Object.keys(template.findResources(type))).sort()).toMatchInlineSnapshot(`
    [
      "TrailrunnerApplierLogs14074BB3",
      "TrailrunnerCoordinatorLogs0318AA57",
      "TrailrunnerLinksB3E22065",
      "TrailrunnerRelayLogs634FC693",
      "TrailrunnerState0B23C9F4",
      "TrailrunnerTargetrows6C28C671",
      "TrailrunnerTrailsCB484048",
      "TrailrunnerWork82894114",
    ]
  `);
});

test('400 targets fit in the environment, the policies and the stack', () => {
  const tables = upTo(400, (n) => ({ source: `schema.table_${n}`, target: `target_${n}`, key: ['id'] }));

  const { template, propertiesOf } = synth(
    () => ({ config: { tables } }),
    (replica) => replica.grantOperate(new Role(replica, 'Operator', { assumedBy: new AccountRootPrincipal() })),
  );

  for (const { Environment } of propertiesOf('AWS::Lambda::Function'))
    expect(JSON.stringify(Environment).length).toBeLessThan(2000);
  for (const { PolicyDocument } of propertiesOf('AWS::IAM::Policy'))
    expect(JSON.stringify(PolicyDocument).length).toBeLessThan(6000);
  expect(JSON.stringify(template.toJSON()).length).toBeLessThan(1_000_000);
});

test('an existing bucket and table are used, with their keys, and the bucket delivers to EventBridge', () => {
  const { template, statementsOf } = synth((stack) => {
    const keyOf = (id) => Key.fromKeyArn(stack, id, `arn:aws:kms:eu-west-1:111111111111:key/${id}`);
    return {
      bucket: Bucket.fromBucketAttributes(stack, 'Bucket', { bucketName: 'theirs', encryptionKey: keyOf('of-bucket') }),
      tables: {
        rows: Table.fromTableAttributes(stack, 'Table', { tableName: 'their-rows', encryptionKey: keyOf('of-table') }),
      },
    };
  });

  template.resourceCountIs('AWS::S3::Bucket', 1);
  template.resourceCountIs('AWS::DynamoDB::Table', 2);
  template.hasResourceProperties('Custom::S3BucketNotifications', {
    Managed: false,
    NotificationConfiguration: { EventBridgeConfiguration: {} },
  });
  expect(JSON.stringify(statementsOf('Coordinator'))).toContain('key/of-bucket');
  expect(JSON.stringify(statementsOf('Applier'))).toMatch(/their-rows.*key\/of-table/);
});

test('two in one stack share no name', () => {
  const { template } = synth((stack) => new Trailrunner(stack, 'Second') && {});

  const names = Object.values(template.toJSON().Resources).flatMap(
    ({ Properties: all = {} }) => all.TableName ?? all.QueueName ?? all.AlarmName ?? all.DashboardName ?? [],
  );

  expect(new Set(names.map((name) => JSON.stringify(name))).size).toBe(34);
});

test("a peer in another account and region may write only its own site's folder", () => {
  const { template, statementsOf, propertiesOf, findings, outdir } = synth(() => ({ config: SITE, peer: PEER }));

  expect(findings).toEqual([]);
  template.hasResourceProperties('AWS::DynamoDB::Table', {
    StreamSpecification: { StreamViewType: 'NEW_AND_OLD_IMAGES' },
  });
  expect(JSON.stringify(statementsOf('Capture'))).toContain(':s3:::west-trails/sites/east/*');
  expect(actionsOf(statementsOf('Capture'))).not.toContain('dynamodb:UpdateItem');
  expect(JSON.stringify(propertiesOf('AWS::S3::BucketPolicy'))).toMatch(/222222222222.*\/sites\/west\/\*/);
  // W3005 is a dependency that the CDK states twice.
  const lint = spawnSync('cfn-lint', ['--ignore-checks', 'W3005', '--', join(outdir, 'Test.template.json')], {
    encoding: 'utf8',
  });
  if (!lint.error) expect(lint.stdout + lint.stderr).toBe('');
});

test("capture has no trigger on the streams, and its queue's delay sets its pace", () => {
  const { propertiesOf, statementsOf } = synth(() => ({ config: SITE, peer: PEER }));

  expect(JSON.stringify(propertiesOf('AWS::Lambda::EventSourceMapping'))).not.toContain('StreamArn');
  expect(actionsOf(statementsOf('Capture'))).toContain('dynamodb:GetRecords');
  expect(propertiesOf('AWS::SQS::Queue').flatMap(({ DelaySeconds }) => DelaySeconds ?? [])).toEqual([2]);
});

test.each([
  [() => ({ config: { treads: 4 } }), /treads is not a setting/],
  [() => ({ config: { hooks: 'none.ts' } }), /there is no none.ts/],
  [() => ({ config: { hooks: 'lib/base/limits.ts' } }), /must export a function/],
  [(stack) => ({ config: { site: stack.stackId } }), /cannot hold a token/],
  [(stack) => ({ tables: { other: Table.fromTableName(stack, 'T', 'name') } }), /no target/],
  [
    (stack) => ({
      tables: { rows: new Table(stack, 'T', { partitionKey: { name: 'id', type: AttributeType.STRING } }) },
    }),
    /has the keys id/,
  ],
  [() => ({ applierConcurrency: 1 }), /from 2 to 1000/],
  [() => ({ conflictAlarmPercent: Number.NaN }), /above 0/],
  [() => ({ peer: PEER }), /`site` must name this site/],
  [
    () => ({ peer: PEER, config: { ...SITE, conflicts: 'upsert' } }),
    /needs conflicts.latest.*updateMissing must be ignore/,
  ],
  [() => ({ peer: PEER, config: { ...SITE, tables: [{ source: 's.seq', target: 'sequences' }] } }), /a sequence/],
  [() => ({ peer: PEER, config: { ...SITE, trails: [{ prefix: 'cdc/' }] } }), /prefix: sites\/west\//],
])('a wrong setting fails at synth (%#)', (props, message) => {
  expect(() => synth(props)).toThrow(message);
});

describe('targets', () => {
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
});
