import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TrailWriter } from '../../lib/extract/writer.ts';
import { extractKey, readExtractEnd, stateLine } from '../../lib/state/extract.ts';
import { MemoryObjects } from '../kit/memory.ts';
import { upTo } from '../kit/records.ts';
import { Site } from '../kit/site.ts';
import { EXTRACT } from './state.ts';

const FIXTURE = readFileSync('test/fixtures/extract-2.jsonl', 'utf8');

test.each([
  [1, 1],
  [1, 10],
  [1, 11],
  [1, 3000],
  [2500, 3000],
])('the end of a trail of the segments %i to %i is found in a few listings', async (first, last) => {
  const objects = Object.assign(new MemoryObjects(), { pageKeys: 10 });
  const line = stateLine(EXTRACT);
  for (const n of upTo(last - first + 1)) objects.put(extractKey('a/', first + n - 1), line);
  objects.put('a/extracts.txt', '');
  const list = objects.list.bind(objects);
  let listings = 0;
  objects.list = (...given) => ++listings && list(...given);

  expect(await readExtractEnd(objects, 'a/')).toEqual({ number: last, state: EXTRACT });
  expect(listings).toBeLessThan(25);
  expect(await readExtractEnd(objects, '')).toBeUndefined();
});

test('a segment of format 2 opens and applies, and one of a newer format is refused', async () => {
  const objects = new MemoryObjects();
  const site = new Site();
  objects.put(extractKey('', 1), FIXTURE);
  site.write(`trail/${extractKey('', 1)}`, FIXTURE);
  await site.apply();

  expect((await readExtractEnd(objects, '')).state.known.tables).toMatchObject([
    { name: 'public.t', parts: [{ isLoaded: true }] },
  ]);
  await site.expectRows('rows', [{ id: 1, y: 'YQ==', n: 4 }]);
  objects.put(extractKey('', 2), FIXTURE.replace('"format":2', '"format":99'));
  await expect(readExtractEnd(objects, '')).rejects.toMatchObject({ kind: 'newerFormat' });
});

test.each([true, false])(
  'a key that is taken counts as written only if it holds these very bytes (%s)',
  async (isOwn) => {
    const objects = new MemoryObjects();
    objects.create = async (key, body) => {
      objects.put(key, isOwn ? body : 'another');
      return false;
    };
    const written = [];
    const events = { written: (state) => written.push(state), failed: () => {} };
    const writer = new TrailWriter(
      { objects, folder: '' },
      { number: 0, state: EXTRACT },
      { segmentBytes: 1, spacingMs: 0 },
      events,
    );
    writer.add('{}');

    expect(await writer.flush().catch(({ message }) => message)).toBe(
      isOwn ? undefined : 'another extract has written extract000000000001.jsonl',
    );
    expect(written).toHaveLength(Number(isOwn));
  },
);
