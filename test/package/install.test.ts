// Installs the package in another project, as a user would, and uses it from there.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, siteWith } from '../kit/site.ts';
import { filesOfEveryCodec } from '../kit/typed.ts';
import { driftIn, packagesIn } from './tree.ts';

const APP = `
const { App, Stack } = require('aws-cdk-lib');
const { Trailrunner } = require('trailrunner');
const app = new App({ outdir: 'out' });
new Trailrunner(new Stack(app, 'Theirs'), 'Replica', { config: 'trailrunner.yaml' });
app.synth();
console.log(typeof require('trailrunner/stream').isReplicated);`;

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

test.each([
  [
    'npm pack',
    (home) => join(home, run('.', 'npm', 'pack', '--silent', '--pack-destination', home).trim().split('\n').at(-1)),
  ],
  ['a git URL', () => `git+file://${resolve('.')}`],
])(
  'from %s, the command applies every format, the construct synthesizes, the hooks have types and no version can drift',
  (_, sourceIn) => {
    const home = scratchFolder();
    cpSync('examples/debezium-read-model', home, { recursive: true, filter: (path) => !path.includes('.trailrunner') });
    writeFileSync(join(home, 'package.json'), '{ "private": true }');
    writeFileSync(join(home, 'app.cjs'), APP);
    run(home, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', sourceIn(home));

    const applied = run(home, 'npx', '--no', 'trailrunner', 'apply', 'trail');
    const site = siteWith();
    const files = Object.entries(filesOfEveryCodec());
    for (const [key, bytes] of files) site.write(`trail/${key}`, bytes);
    const typed = run(home, 'npx', '--no', 'trailrunner', 'apply', site.path('trail'), ...site.options);
    const synthesized = run(home, process.execPath, 'app.cjs');
    run(
      home,
      resolve('node_modules/.bin/tsc'),
      '--noEmit',
      '--strict',
      '--skipLibCheck',
      '--module',
      'nodenext',
      'hooks.ts',
    );

    expect(applied).toContain('Applied 5 changes');
    expect(typed).toContain(`Applied ${files.length} changes`);
    expect(synthesized).toBe('function\n');
    expect(readFileSync(join(home, 'out/Theirs.template.json'), 'utf8')).toContain('nodejs24.x');
    const installed = packagesIn(home);
    const copiesOf = (wanted: string) => installed.filter(({ name }) => name === wanted);
    expect(driftIn(installed, packagesIn('.'))).toEqual([]);
    expect(copiesOf('@smithy/core')).toMatchObject([{ inBundle: true }]);
    expect(copiesOf('aws-cdk-lib')).toMatchObject([{ path: 'node_modules/aws-cdk-lib', peer: true }]);
    // A binary in the bundle would be that of the machine that packed it.
    expect(installed.filter(({ inBundle, os }) => inBundle && os)).toEqual([]);
    expect(['@esbuild/darwin-arm64', '@libsql/darwin-arm64'].flatMap(copiesOf)).toHaveLength(2);
  },
);
