#!/usr/bin/env node
import { RELEASE } from '../lib/cli/release.ts';

const args = process.argv.slice(2);

// Loading the commands takes several times as long as Node takes to start, and the version needs none of them.
if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) {
  console.log(RELEASE);
} else {
  const { runAsProcess } = await import('../lib/cli/process.ts');
  process.exitCode = await runAsProcess(args);
}
