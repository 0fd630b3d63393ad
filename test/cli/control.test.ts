import { rmSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { commit, insert, jsonLines, open, remove, segmentName, transaction, update, upTo } from '../kit/records.ts';
import { command, parseLines, Site } from '../kit/site.ts';

const T = 's.t';
const configWith = (more = {}, top = {}) => ({
  threads: 4,
  ...top,
  tables: [{ source: T, target: 't', key: ['id'], ...more }],
});
const at = (day, change) => ({ ...change, csn: day, time: `2024-01-0${day}T00:00:00Z` });

test('stop leaves equal checkpoints and applies nothing more, until start', async () => {
  const site = new Site(configWith());
  site.segment(
    1,
    upTo(3, (id) => at(id, insert(T, { id }))),
  );
  await site.apply();

  await site.run(0, 'stop', '--now');
  await site.run(0, 'sync');
  site.segment(2, at(4, insert(T, { id: 4 })));
  expect(await site.apply(2)).toContain('stopped');
  const { state, threads, backlog, trails } = await site.status();
  await site.run(0, 'start');

  expect([state, threads.map(({ csn }) => csn), backlog.segments, trails[0].oldestNeeded]).toEqual([
    'stopped',
    ['3', '3', '3', '3'],
    1,
    segmentName(2),
  ]);
  expect(await site.json('dump', 't')).toHaveLength(4);
});

test.each([
  ['a conflict', [remove(T, { id: 9 })], 2],
  ['a change that cannot be mapped', [insert(T, { lacks: 'key' })], 2],
])('start --skip-transaction records and skips the whole transaction of %s', async (_, bad, recorded) => {
  const site = new Site(configWith({}, { mode: 'serial' }));
  site.segment(1, transaction('bad', insert(T, { id: 1 }), bad), insert(T, { id: 2 }));
  await site.apply(1);
  expect((await site.run(0, 'status')).stdout).toMatch(/Abend.*:2: .*\n {2}\S/);

  await site.run(0, 'start', '--skip-transaction');

  await site.expectRows('t', [{ id: 2 }]);
  expect(await site.json('conflicts', '--kind', 'skip')).toHaveLength(recorded);
  await site.run(2, 'start', '--skip-transaction');
});

test('wait returns once a source time is applied, and not before', async () => {
  const site = new Site(configWith());
  site.segment(1, at(1, insert(T, { id: 1 })));
  await site.apply();

  await site.run(3, 'wait', '--through', '2024-01-02');
  site.segment(2, { op: 'heartbeat', time: '2024-01-02T00:00:01Z' });

  await site.run(0, 'wait', '--through', '2024-01-02');
  expect((await site.status()).through).toMatchObject({ time: '2024-01-02T00:00:01.000Z', csn: '1' });
});

describe('reposition', () => {
  test('fills a table that is added later, and keeps an open transaction open', async () => {
    const site = new Site(configWith({ conflicts: { delta: ['n'] } }));
    site.segment(1, insert(T, { id: 1, n: 1 }), insert('s.u', { id: 1 }), open('x', insert('s.u', { id: 2 })));
    await site.apply();
    const config = configWith({ conflicts: { delta: ['n'] } });
    site.configure({ ...config, tables: [...config.tables, { source: 's.u', target: 'u', key: ['id'] }] });
    site.segment(2, commit('x'));

    expect((await site.run(2, 'reposition', '--to', 'start')).text).toContain('count twice');
    await site.run(0, 'reposition', '--to', 'start', '--table', 's.u');

    await site.expectRows('u', [{ id: 1 }, { id: 2 }]);
    await site.expectRows('t', [{ id: 1, n: 1 }]);
  });

  test('replays from a time, and is strict again once it has caught up', async () => {
    const site = new Site(configWith());
    site.segment(
      1,
      upTo(3, (id) => at(id, insert(T, { id }))),
    );
    await site.apply();

    await site.run(0, 'reposition', '--to', '2024-01-02');
    site.segment(2, at(4, insert(T, { id: 1 })));

    expect((await site.json('conflicts')).map(({ line }) => line).sort()).toEqual([2, 3]);
    expect(await site.apply(1)).toContain('insertExists');
  });

  test('does not empty a table that it could not fill again', async () => {
    const site = new Site(configWith({ key: 'none' }));
    for (const n of [1, 2]) site.segment(n, insert(T, { n }));
    await site.apply();
    rmSync(site.path(`trail/${segmentName(1)}`));

    expect((await site.run(2, 'reposition', '--to', 'start')).text).toContain('is gone');
  });
});

test('upload checks every segment first, resumes, and never replaces one that was read', async () => {
  const site = new Site(configWith());
  const upload = async (exit) => (await site.run(exit, 'upload', site.path('trail'))).text;
  site.segment(1, insert(T, { id: 1 }));
  site.segment(2, '{"op":');
  expect(await upload(1)).toContain(`${segmentName(2)}:1`);
  await site.expectRows('t', []);
  site.segment(2, insert(T, { id: 2 }));
  await upload(0);
  site.segment(3, insert(T, { id: 3 }));
  expect(await upload(0)).toMatch(/Uploaded 1 segment .*2 already there/);

  site.segment(1, insert(T, { id: 9 }));

  expect(await upload(1)).toContain('rewrittenSegment');
  expect((await site.status()).state).toBe('running');
});

describe('verify and repair', () => {
  async function filled() {
    const item = { attributes: { GSI: 'V#{v}' } };
    const site = new Site({
      tables: [
        { source: T, target: 't', key: ['id'], item },
        { source: 's.u', target: 't', key: ['id'] },
      ],
    });
    site.segment(
      1,
      upTo(3, (id) => insert(T, { id, v: 'a', n: 1.5 })),
      insert('s.u', { id: 9 }),
    );
    await site.apply();
    return site;
  }

  test.each([
    ['t.csv', 'ID;v;n\n1;a;1.50\n2;b;\n4;a;2\n'],
    ['t.jsonl.gz', gzipSync(jsonLines({ id: 1, v: 'a', n: 1.5 }, { id: 2, v: 'b' }, { id: 4, v: 'a', n: 2 }))],
  ])("list and mend what differs from %s, in that source's items alone", async (name, body) => {
    const site = await filled();
    const source = [T, '--source', site.write(name, body)];

    const found = parseLines((await site.run(1, 'verify', ...source, '--json')).stdout);
    await site.run(0, 'repair', ...source, '--dry-run');
    await site.run(1, 'verify', ...source);
    await site.run(0, 'repair', ...source);

    expect(found.map(({ kind, key }) => `${key.id} ${kind}`)).toEqual(['2 different', '3 extra', '4 missing']);
    await site.run(0, 'verify', ...source);
    await site.expectRows('t', [
      { id: 1, v: 'a', n: 1.5, GSI: 'V#a' },
      { id: 2, v: 'b', GSI: 'V#b' },
      { id: 4, v: 'a', n: 2, GSI: 'V#a' },
      { id: 9 },
    ]);
  });

  test('count the duplicates of a keyless table', async () => {
    const site = new Site(configWith({ key: 'none' }));
    site.segment(
      1,
      upTo(3, () => insert(T, { a: 1 })),
    );
    await site.apply();
    const source = [T, '--source', site.write('t.csv', 'a\n1\n1\n')];

    expect((await site.run(1, 'verify', ...source)).stdout).toContain('1 extra');
    await site.run(0, 'repair', ...source);

    await site.expectRows('t', [{ a: 1 }, { a: 1 }]);
  });

  test('repair waits for changes that are on their way', async () => {
    const site = await filled();
    site.segment(2, update(T, { id: 1 }, { v: 'b' }));

    expect((await site.run(2, 'repair', T, '--source', site.write('t.csv', 'id,v\n1,b\n'))).text).toContain(
      'on their way',
    );
  });
});

test('a path under a folder that was read is the same trail, and one above it is refused', async () => {
  const site = new Site(configWith());
  site.write(`trail/db/${segmentName(1)}`, jsonLines(insert(T, { id: 1 })));
  await site.apply();

  await site.run(0, 'apply', site.path(`trail/db/${segmentName(1)}`));
  await site.run(0, 'apply', site.path('trail/db'));

  expect((await site.run(2, 'apply', site.home)).text).toContain('read under other names');
});

test.each([
  [['status'], /nothing has been applied/],
  [['apply', 'no/such/path'], /no file or folder/],
  [['status', '--stack', 'S'], /not both/],
  [['wait', '--through', 'soon'], /Give a time/],
  [['aply'], /Did you mean apply/],
])('%j is wrong usage', async (args, message) => {
  expect((await new Site().run(2, ...args)).stderr).toMatch(message);
});

test('on a terminal, apply shows a bar, and ends with a summary', async () => {
  const site = new Site(configWith());
  site.segment(
    1,
    transaction(
      'a',
      upTo(2, (id) => insert(T, { id })),
    ),
  );

  const { stdout, stderr } = await command(['apply', site.path('trail'), ...site.options], { isTTY: true });

  expect(stderr).toMatch(/\d+%/);
  expect(stdout).toMatch(/^Applied 2 changes of 1 transaction in .* s: 2 rows written, \d+ write units/);
});
