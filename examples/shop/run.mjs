// What `npm start` runs: applies this folder's trail afresh, and shows the checkpoints and the rows.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('.', import.meta.url));
rmSync(`${cwd}.trailrunner`, { recursive: true, force: true });
console.log('$ cd examples/shop');
for (const command of ['apply trail', 'status', 'transactions', 'dump shop']) {
  console.log(`\n$ npx trailrunner ${command}`);
  execFileSync(process.execPath, ['../../dist/bin/trailrunner.js', ...command.split(' ')], { cwd, stdio: 'inherit' });
}
