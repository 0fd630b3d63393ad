import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ProgramOptions, ROOT, runProgram } from './program.ts';

export const ACCOUNT = '123456789012';

const cdk = (args: string[], options?: ProgramOptions) =>
  runProgram(process.execPath, [join(ROOT, 'node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices'], options);

export const bootstrap = (options?: ProgramOptions) =>
  cdk(['bootstrap', `aws://${ACCOUNT}/${process.env.AWS_REGION}`, '--app', ''], options);

/** moto forgets the outputs of a stack that is made by a change set. */
export const deployWith = (options: ProgramOptions, assembly: string, ...args: string[]) =>
  cdk(['deploy', ...args, '--output', assembly, '--method', 'direct', '--require-approval', 'never'], options);

export const deploy = (assembly: string, ...args: string[]) => deployWith({}, assembly, ...args);

/** moto fails to update a stack, so a later deploy is a new assembly whose functions run on the first one's resources. */
export const synthesize = (assembly: string, ...args: string[]) => cdk(['synth', ...args, '--output', assembly]);

export function stackNamesIn(assembly: string): string[] {
  const { artifacts } = JSON.parse(readFileSync(join(assembly, 'manifest.json'), 'utf8'));
  return Object.keys(artifacts).filter((name) => artifacts[name].type === 'aws:cloudformation:stack');
}
