// From PostgreSQL through the deployed bundles, on moto.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { bootstrap, deploy } from '../kit/moto/cdk.ts';
import { Deployed } from '../kit/moto/deployed.ts';
import { useMoto } from '../kit/moto/moto.ts';
import { auditCalls } from '../kit/moto/permissions.ts';
import { PASSWORD } from '../kit/postgres/cluster.ts';
import { command, scratchFolder } from '../kit/site.ts';
import { eventually, usePostgres } from './source.ts';

const calls = useMoto();
const sourceWith = usePostgres();

test('init, deploy and extract fill a stack, whose function then streams the changes', async () => {
  const source = await sourceWith("create table t (id int primary key, y bytea); insert into t values (1, 'a')");
  const config = source.path('trailrunner.yaml');
  const run = async (...args: string[]) => {
    const { exit, stdout, stderr } = await command([...args, '--config', config]);
    expect(exit, stderr).toBe(0);
    return stdout;
  };
  const SecretString = JSON.stringify({ username: 'postgres', password: PASSWORD });
  const { ARN } = await new SecretsManagerClient({}).send(new CreateSecretCommand({ Name: 'shop', SecretString }));
  const assembly = scratchFolder();
  const context = { config, extractSecret: ARN, extractUrl: source.cluster.url(source.database, 'postgres') };
  await run('init', source.url, '--force');
  await bootstrap();
  await deploy(assembly, ...Object.entries(context).flatMap(([name, value]) => ['-c', `${name}=${value}`]));
  const stack = await Deployed.attach('Trailrunner', assembly);
  onTestFinished(() => stack.close());
  const rows = async () => (await stack.items('t')).map(({ id, y }) => `${id.N}${Buffer.from(y.B)}`).sort();

  await run('extract', source.url, '--once');
  await stack.pump();
  expect(await rows()).toEqual(['1a']);

  await stack.tick();
  await source.sql("insert into t values (2, 'b'); delete from t where id = 1");
  await stack.during(eventually(async () => expect(await rows()).toEqual(['2b'])));
  await stack.during(run('verify', '--all', source.url, '--stack', 'Trailrunner'));
  expect(JSON.parse(await run('status', '--json', '--stack', 'Trailrunner')).extracts).toMatchObject([
    { slot: 'trailrunner', problems: [] },
  ]);

  await run('extract', source.url, '--once');
  await stack.scheduled();
  await stack.tick();
  await stack.pump();
  const { used, refused } = auditCalls(stack, calls);
  expect(refused).toEqual([]);
  expect(used.extract).toEqual(['s3:GetObject', 's3:ListBucket', 's3:PutObject', 'secretsmanager:GetSecretValue']);
  expect(stack.logs.join()).toContain('SlotWalBytes');
  expect(stack.logs.join() + readFileSync(join(assembly, 'Trailrunner.template.json'))).not.toContain(PASSWORD);
});
