// Deploys a throwaway stack with the credentials at hand, applies the shop example, verifies it, and removes it all.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { readWiring } from '../../lib/backends/aws/deployment.ts';
import { S3Objects, s3Client } from '../../lib/backends/aws/s3.ts';
import { listAll } from '../../lib/state/objects.ts';

const CONFIG = resolve('examples/shop/trailrunner.yaml');
const LINES = 'order_id,no,sku,qty\n1001,1,TENT-2P,1\n1001,2,LAMP-H1,2\n1003,1,LAMP-H1,1\n';

export interface SmokeOptions {
  stack: string;
  log: (line: string) => void;
  /** Runs the part that needs the stack's functions to be at work. */
  whileDeployed?: (assembly: string, work: () => Promise<void>) => Promise<void>;
}

export async function smoke({ stack, log, whileDeployed = (_, work) => work() }: SmokeOptions) {
  const folder = mkdtempSync(join(tmpdir(), 'trailrunner-smoke-'));
  const assembly = join(folder, 'out');
  const run = async (program: string, ...args: string[]) => {
    log(`$ ${program} ${args.join(' ')}`);
    const path = resolve(program === 'cdk' ? 'node_modules/aws-cdk/bin/cdk' : 'dist/bin/trailrunner.js');
    const { stdout } = await promisify(execFile)(process.execPath, [path, ...args]);
    if (program !== 'cdk') log(stdout);
  };
  const cdk = (...args: string[]) =>
    run(
      'cdk',
      ...args,
      '-c',
      `config=${CONFIG}`,
      '-c',
      `stack=${stack}`,
      '-c',
      'throwaway=true',
      '--output',
      assembly,
      '--no-notices',
    );
  const trailrunner = (...args: string[]) => run('trailrunner', ...args, '--stack', stack, '--config', CONFIG);
  writeFileSync(join(folder, 'lines.csv'), LINES);
  try {
    await cdk('deploy', '--method', 'direct', '--require-approval', 'never');
    await whileDeployed(assembly, async () => {
      await trailrunner('upload', 'examples/shop/trail');
      await trailrunner('wait', '--timeout', '300');
      await trailrunner('verify', 'shop.lines', '--source', join(folder, 'lines.csv'));
      await trailrunner('stop', '--timeout', '120');
      await trailrunner('status');
      // The last thread to finish wakes the coordinator, which must not write after the buckets are emptied.
      await setTimeout(3000);
    });
  } finally {
    await emptyBuckets(stack).catch((error) => log(`The buckets were not emptied: ${error.message}`));
    await cdk('destroy', '--force');
    rmSync(folder, { recursive: true });
  }
}

async function emptyBuckets(stack: string) {
  const { bucket, workBucket } = await readWiring(stack);
  for (const name of [bucket, workBucket]) {
    const objects = new S3Objects(s3Client(), name);
    for await (const page of listAll(objects, '')) await objects.delete(page.map(({ key }) => key));
  }
}
