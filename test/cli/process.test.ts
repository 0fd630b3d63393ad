// The built command, as a process that is interrupted, killed and run twice.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { insert, update, upTo } from '../kit/records.ts';
import { command, Site } from '../kit/site.ts';

const [ROWS, ROUNDS] = [2000, 30];

/** Each update adds 1, so one that is lost or doubled shows. */
function counting() {
  const site = new Site({ tables: [{ source: 's.t', target: 't', key: ['id'], conflicts: { delta: ['n'] } }] });
  site.segment(
    1,
    upTo(ROWS, (id) => insert('s.t', { id, n: 0 })),
    upTo(ROUNDS, () => upTo(ROWS, (id) => update('s.t', { id, n: 0 }, { n: 1 }))),
  );
  return site;
}

function applying(site: Site) {
  const child = spawn(process.execPath, [resolve('dist/bin/trailrunner.js'), 'apply', 'trail'], {
    cwd: site.home,
    stdio: 'ignore',
  });
  return { child, ended: once(child, 'exit') };
}

async function changesIn(site: Site) {
  const { stdout } = await command(['status', '--json', ...site.options]);
  return stdout ? JSON.parse(stdout).totals.changes : 0;
}

test.each([
  ['SIGINT', [130, null]],
  ['SIGKILL', [null, 'SIGKILL']],
] as const)('%s in the middle loses nothing', async (signal, ending) => {
  const site = counting();
  const { child, ended } = applying(site);
  while ((await changesIn(site)) === 0) await new Promise(setImmediate);

  child.kill(signal);

  expect(await ended).toEqual(ending);
  expect(await changesIn(site)).toBeLessThan(ROWS * (ROUNDS + 1));
  await site.apply();
  await site.expectRows(
    't',
    upTo(ROWS, (id) => ({ id, n: ROUNDS })),
  );
});

test('two runs at once on one folder do no harm', async () => {
  const site = counting();

  const endings = await Promise.all([applying(site).ended, applying(site).ended]);

  expect(endings).toEqual([
    [0, null],
    [0, null],
  ]);
  await site.expectRows(
    't',
    upTo(ROWS, (id) => ({ id, n: ROUNDS })),
  );
});

test.each(['--version', '-V'])('%s alone prints what it prints beside other options', async (flag) => {
  const alone = execFileSync(process.execPath, [resolve('dist/bin/trailrunner.js'), flag], { encoding: 'utf8' });

  expect(alone).toBe((await command(['--json', flag])).stdout);
});
