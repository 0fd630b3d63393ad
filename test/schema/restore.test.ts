// Steps that `stop --now` leaves over run before a reposition's own, on whatever the target then holds.
import { describe, expect, test } from 'vitest';
import { start, stop } from '../../lib/operate/control.ts';
import { reposition } from '../../lib/operate/reposition.ts';
import { CalmStack } from '../kit/calm.ts';
import { ddl, insert, jsonLines, segmentName, update } from '../kit/records.ts';
import { entry } from '../kit/site.ts';

const T = 's.t';

class Stack extends CalmStack {
  #csn = 0;

  constructor(mode) {
    super({ mode, threads: 2, tables: [entry()] });
  }

  /** Each record is a segment, with the next CSN. */
  async take(...records) {
    for (const record of records) {
      const csn = ++this.#csn;
      await this.run(() => this.upload(segmentName(csn), jsonLines([{ ...record, csn }])));
    }
  }

  /** It is planned, and the stop comes before any thread has applied it. */
  async leaveOver(record) {
    const before = this.rows;
    this.watchers.unshift(() => this.watchers.shift() && stop(this.direct(), true));
    await this.take(record);
    expect(this.rows).toEqual(before);
  }

  backUp() {
    return new Map(this.items.tables.get('t'));
  }

  restore(backup) {
    this.items.tables.set('t', new Map(backup));
    this.items.identities.set('t', `restored after ${this.#csn}`);
  }

  async replay(to) {
    await reposition(this.direct(), to);
    await this.run(() => start(this.operator()).then(() => this.tick()));
    expect(this.abends).toEqual([]);
  }

  get rows() {
    const rows = this.items.itemsOf('t').map(({ _key, _trail, ...row }) => row);
    return rows.sort((a, b) => a.id - b.id);
  }
}

/** The name `v` is used again, and row 1 has no value for either scan to change. */
const HISTORY = [
  insert(T, { id: 1, v: null }),
  insert(T, { id: 2, v: 5 }),
  ddl(T, 'renameColumn', 'v', { to: 'old' }),
  ddl(T, 'addColumn', 'v'),
  ddl(T, 'addColumn', 'w', { default: 7 }),
];

const LEFT_OVERS = {
  'an update of a row that the renaming passed over': [
    update(T, { id: 1, v: null }, { id: 1, v: 42 }),
    [
      { id: 1, v: 42, w: 7 },
      { id: 2, old: 5, w: 7 },
    ],
  ],
  'an update of a name that is used again': [
    update(T, { id: 2, v: null }, { id: 2, v: 42 }),
    [
      { id: 1, w: 7 },
      { id: 2, old: 5, v: 42, w: 7 },
    ],
  ],
  'a key change': [
    update(T, { id: 2 }, { id: 3 }),
    [
      { id: 1, w: 7 },
      { id: 3, old: 5, w: 7 },
    ],
  ],
  'a new column': [
    ddl(T, 'addColumn', 'x', { default: 8 }),
    [
      { id: 1, w: 7, x: 8 },
      { id: 2, old: 5, w: 7, x: 8 },
    ],
  ],
  'the drop of a name that is used again': [
    ddl(T, 'dropColumn', 'v'),
    [
      { id: 1, w: 7 },
      { id: 2, old: 5, w: 7 },
    ],
  ],
};

describe.each(['coordinated', 'compacted'])('in %s mode', (mode) => {
  describe.each(Object.entries(LEFT_OVERS))('%s that is left over', (_, [record, rows]) => {
    test.each([2, 3, 4, 5].flatMap((csn) => [`csn:${csn}`, 'end'].map((to) => [csn, to])))(
      'ends right on a table that is restored to CSN %i, with `--to %s`',
      async (csn, to) => {
        const stack = new Stack(mode);
        await stack.take(...HISTORY.slice(0, csn));
        const backup = stack.backUp();
        await stack.take(...HISTORY.slice(csn));
        await stack.leaveOver(record);

        stack.restore(backup);
        await stack.replay(to);

        expect(stack.rows).toEqual(rows);
      },
    );
  });

  test.each(['csn:4', 'start', 'end'])(
    'a step that is left over from before `--to %s` gets no DDL twice, then or in a later restore',
    async (to) => {
      const stack = new Stack(mode);
      const rows = [
        { id: 1, v: 42 },
        { id: 2, old: 5 },
      ];
      await stack.take(...HISTORY.slice(0, 4));
      await stack.leaveOver(update(T, { id: 1, v: null }, { id: 1, v: 42 }));
      await stack.replay(to);
      expect(stack.rows).toEqual(rows);

      stack.restore(stack.backUp());
      await stack.replay('end');

      expect(stack.rows).toEqual(rows);
    },
  );
});
