// Checks the calls that the functions made against their roles in the template, which moto does not do.
import type { Deployed } from './deployed.ts';
import type { Call } from './moto.ts';

const ACCOUNT = '123456789012';
const TRANSACTION_ACTIONS = {
  Put: 'PutItem',
  Update: 'UpdateItem',
  Delete: 'DeleteItem',
  ConditionCheck: 'ConditionCheckItem',
};

const arn = (service: string, resource: string) =>
  `arn:aws:${service}:${process.env.AWS_REGION}:${ACCOUNT}:${resource}`;

/** Each action and resource that IAM would ask about. */
function needsOf({ service, operation, method, url, body }: Call): [string, string][] {
  if (service === 's3') {
    const [, bucket, ...parts] = decodeURIComponent(url.pathname).split('/');
    const object = (key) => `arn:aws:s3:::${bucket}/${key}`;
    if (url.searchParams.has('delete')) {
      return [...String(body).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => ['s3:DeleteObject', object(key)]);
    }
    if (parts.join('') === '') return [['s3:ListBucket', `arn:aws:s3:::${bucket}`]];
    return [[method === 'PUT' ? 's3:PutObject' : 's3:GetObject', object(parts.join('/'))]];
  }
  const input = JSON.parse(String(body));
  if (service === 'sqs')
    return [[`sqs:${operation.replace('Batch', '')}`, arn('sqs', input.QueueUrl.split('/').at(-1))]];
  const table = (name) => arn('dynamodb', `table/${name}`);
  if (operation === 'TransactWriteItems') {
    return input.TransactItems.flatMap(Object.entries).map(([kind, { TableName }]) => [
      `dynamodb:${TRANSACTION_ACTIONS[kind]}`,
      table(TableName),
    ]);
  }
  const stream = input.StreamArn ?? input.ShardIterator?.split('|')[0];
  if (stream) return [[`dynamodb:${operation}`, stream.replace(/stream\/.*/, 'stream/one')]];
  return Object.keys(input.RequestItems ?? { [input.TableName]: 0 }).map((name) => [
    `dynamodb:${operation}`,
    table(name),
  ]);
}

function resolve(stack: Deployed, value): string {
  if (typeof value === 'string') return value;
  if (value['Fn::Join']) return value['Fn::Join'][1].map((part) => resolve(stack, part)).join(value['Fn::Join'][0]);
  if (value.Ref)
    return { 'AWS::Partition': 'aws', 'AWS::Region': process.env.AWS_REGION, 'AWS::AccountId': ACCOUNT }[value.Ref];
  const [id, attribute] = value['Fn::GetAtt'];
  const name = stack.physicalIds.get(id) ?? id;
  return {
    'AWS::S3::Bucket': `arn:aws:s3:::${name}`,
    'AWS::SQS::Queue': arn('sqs', name.split('/').at(-1)),
    'AWS::DynamoDB::Table': arn('dynamodb', `table/${name}${attribute === 'StreamArn' ? '/stream/one' : ''}`),
    'AWS::Logs::LogGroup': arn('logs', name),
  }[stack.template.Resources[id].Type];
}

/** The actions that each function used, and the calls that its role would have refused. */
export function auditCalls(stack: Deployed, calls: Call[]) {
  const used = {};
  const refused = new Set<string>();
  for (const [, { Properties }] of stack.resources('AWS::Lambda::Function')) {
    const name = Properties.Description.split(' ').at(-1);
    const statements = stack
      .resources('AWS::IAM::Policy')
      .filter(([, policy]) => policy.Properties.Roles[0].Ref === Properties.Role['Fn::GetAtt'][0])
      .flatMap(([, policy]) => policy.Properties.PolicyDocument.Statement);
    const needs = calls.filter(({ caller }) => caller === `${stack.name}.${name}`).flatMap(needsOf);
    for (const [action, resource] of needs) {
      const fits = (pattern) =>
        pattern.endsWith('*') ? resource.startsWith(pattern.slice(0, -1)) : pattern === resource;
      const allows = ({ Action, Resource }) =>
        [Action].flat().includes(action) && [Resource].flat().some((one) => fits(resolve(stack, one)));
      if (!statements.some(allows)) refused.add(`${name} ${action} ${resource}`);
    }
    used[name] = [...new Set(needs.map(([action]) => action))].sort();
  }
  return { used, refused: [...refused] };
}
