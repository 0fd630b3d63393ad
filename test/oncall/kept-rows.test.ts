// An entry that ignores deletes or truncates holds rows that no export has.
import { expect, test } from 'vitest';
import { insert, remove, truncate } from '../kit/records.ts';
import { entry, Site } from '../kit/site.ts';

test.each([
  ['delete', remove('s.t', { id: 1, v: 1 })],
  ['truncate', truncate('s.t')],
])('repair leaves the rows that an ignored %s has kept, and mends the entry beside it', async (op, record) => {
  const site = new Site({ tables: [entry(), entry({ target: 'archive', ignore: [op] })] });
  site.segment(
    1,
    insert('s.t', { id: 1, v: 1 }),
    record,
    insert('s.t', { id: 2, v: 2 }),
    insert('s.t', { id: 3, v: 3 }),
  );
  await site.apply();

  const { text } = await site.run(0, 'verify', 's.t', ...site.exported({ id: 2, v: 2 }, { id: 3, v: 3 }));
  expect(text).toContain('`ignore` keeps deleted rows, so no row counts as extra in archive');

  await site.run(0, 'repair', 's.t', ...site.exported({ id: 2, v: 9 }), '--yes');
  await site.expectRows('t', [{ id: 2, v: 9 }]);
  await site.expectRows(
    'archive',
    [1, 2, 3].map((id) => ({ id, v: id === 2 ? 9 : id })),
  );
});
