// The functions' bundles, as a deploy would build them.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loopbackEnvironment } from '../test/kit/loopback.ts';

/** Synthesizes the stack into the folder, for that configuration or the project's own. Gives each function's bundle's path. */
export function synthesizeBundles(folder: string, config?: object): Map<string, string> {
  const path = join(folder, 'trailrunner.yaml');
  if (config) writeFileSync(path, JSON.stringify(config));
  const context = { CDK_OUTDIR: folder, CDK_CONTEXT_JSON: JSON.stringify({ config: config && path }) };
  const env = { ...process.env, ...loopbackEnvironment(), ...context };
  execFileSync(process.execPath, ['--import', 'tsx', 'bin/app.ts'], { env });
  const assets = readdirSync(folder).filter((name) => name.startsWith('asset.'));
  const bundles = assets.map((asset) => join(folder, asset, 'index.mjs'));
  return new Map(bundles.map((bundle) => [functionOf(readFileSync(bundle)), bundle]));
}

/** An asset is named by its hash, so only its code says which function it is for. */
function functionOf(code: Buffer): string {
  if (code.includes('batchItemFailures')) return 'applier';
  return code.includes('The coordinator failed') ? 'coordinator' : 'relay';
}
