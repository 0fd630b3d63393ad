// What a seed picks: the workload, the configuration, the sizes and what the operator does.

import { type Tuning, tuningFor } from '../../lib/base/tuning.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { commit, insert, jsonLines, open, remove, segmentName } from '../kit/records.ts';
import type { Random } from '../kit/simulator/random.ts';
import { Source, spellRows, TABLES } from './source.ts';

export const MODES = ['coordinated', 'transactional', 'serial', 'compacted'];

export function drawTraits(random: Random, forced = {}) {
  const isCalm = random.chance(0.15);
  const repositions = !isCalm && random.chance(0.15);
  return {
    mode: random.pick(MODES),
    /** No faults, no operator and no schedule. */
    isCalm,
    repositions,
    stops: !isCalm && random.chance(0.4),
    redeploys: random.chance(0.3),
    hasLargeTransactions: random.chance(0.5),
    hasBadRecords: !isCalm && random.chance(0.4),
    hasConflicts: random.chance(0.5),
    hasLocalWrites: !isCalm && !repositions && random.chance(0.4),
    hasTwoTrails: random.chance(0.3),
    alters: random.chance(0.5),
    ...forced,
  };
}

export type Traits = ReturnType<typeof drawTraits>;

/** Small enough that a few dozen transactions reach every edge. */
export function drawTuning(random: Random, traits: Traits): Tuning {
  return {
    ...tuningFor(1),
    stepItems: random.between(4, 8),
    stepBytes: random.pick([1500, 100_000]),
    planChanges: random.pick([4, 12, 40, 200]),
    planSegments: random.between(1, 4),
    plansAhead: random.between(1, 4),
    chunkChanges: traits.hasLargeTransactions ? random.pick([5, 100]) : 100,
    heldBytes: random.pick([200, 800, 100_000]),
    savedBytes: random.pick([0, 300, 100_000]),
    savedTransactions: random.pick([0, 1, 1000]),
    cachedSpillBytes: random.pick([0, 1000, 100_000]),
    recordBytes: random.pick([0, 1000, 100_000]),
    pollsMs: random.pick([[], [5, 20], [10, 50, 200]]),
    // Crashes that come in a row by chance would abend as a failure that repeats, which the soak tests by itself.
    patienceMs: Number.POSITIVE_INFINITY,
  };
}

export const MEMO = { source: 's.memo', target: 'memo', key: ['id'], conflicts: 'upsert', onError: 'discard' };

export function drawConfig(random: Random, traits: Traits, mode: string, more = []) {
  const threads = random.between(2, 6);
  const thread = (by: string) =>
    random.pick([
      undefined,
      undefined,
      { by: [by] },
      { range: random.between(1, threads) },
      { range: '1-2', by: [by] },
    ]);
  const table = (name: string, more = {}) => ({ source: `s.${name}`, target: name, key: ['id'], ...more });
  return parseConfig({
    mode,
    threads,
    conflicts: 'strict',
    maxWriteUnits: random.pick([undefined, undefined, undefined, 10, 200]),
    tables: [
      table('account', { thread: thread('owner'), conflicts: traits.repositions ? {} : { delta: ['balance'] } }),
      table('parent', { thread: thread('id'), barrier: random.chance(0.1) }),
      table('child', {
        thread: thread('parent'),
        uniqueKeys: [['code']],
        foreignKeys: [{ columns: ['parent'], references: 's.parent' }],
      }),
      table('seat', { target: 'shared' }),
      table('tag', { key: 'none' }),
      table('scratch', { target: 'shared' }),
      table('ghost', { conflicts: { deleteMissing: 'ignore' } }),
      table('poison'),
      ...more,
    ],
  });
}

/** The segments, and what a plain serial replay of them gives. */
export function drawWorkload(random: Random, traits: Traits, hasMemos = false) {
  const habits = {
    logsWholeRows: traits.repositions || random.chance(0.6),
    mostRows: traits.hasLargeTransactions ? 14 : 4,
    alters: traits.alters,
  };
  const source = new Source(random, habits);
  const spellState = () => TABLES.map((name) => spellRows(source.tables[name])).join('\n\n');
  const transactions = source.opening();
  const states = new Set([spellState()]);
  const after = new Map();
  const planted = { ignore: 0, skip: 0 };
  for (let count = random.between(15, 60); count > 0; count--) {
    transactions.push(source.transact());
    states.add(spellState());
    after.set(transactions.at(-1), hasMemos && structuredClone(source.tables));
    if (hasMemos && random.chance(0.5)) transactions.push(source.memo());
    if (traits.hasConflicts && random.chance(0.1)) transactions.push([remove('s.ghost', { id: ++planted.ignore })]);
    if (traits.hasBadRecords && random.chance(0.05)) {
      transactions.push([
        random.pick([remove('s.poison', { id: ++planted.skip }), insert('s.poison', { lacks: 'its key' }), '{"op":']),
      ]);
    }
  }
  const isAside = ([first]) => traits.hasTwoTrails && ['s.tag', 's.seat'].includes(first.table);
  const done = transactions.filter((changes) => changes.length > 0);
  const trails = [
    segmentsOf(
      random,
      'one/',
      done.filter((one) => !isAside(one)),
    ),
    segmentsOf(random, 'two/', done.filter(isAside)),
  ];
  const changes = done.flat().filter((change) => change.table && change.table !== 's.poison').length;
  const moments = new Map(done.flatMap((one, index) => (after.has(one) ? [[index + 1, after.get(one)]] : [])));
  return { source, states, moments, planted, changes, trails };
}

/** Logs transactions as a source does: interleaved, with some rolled back, one never ended, and some sent again. */
export function segmentsOf(random: Random, folder: string, transactions) {
  const records = [];
  const scatter = (changes, reach: number) => {
    let at = Math.max(0, records.length - reach);
    for (const change of changes) {
      at = random.between(at, records.length);
      records.splice(at++, 0, [change]);
    }
  };
  for (const [index, changes] of transactions.entries()) {
    const [xid, mark] = [
      `x${index}`,
      { csn: index + 1, time: new Date(Date.UTC(2023, 0, 1) + index * 1000).toISOString() },
    ];
    if (typeof changes[0] === 'string') records.push(changes);
    else if (changes.length === 1 && random.chance(0.5)) records.push([{ ...changes[0], ...mark }]);
    else {
      scatter(open(xid, changes), random.pick([0, 3, 60]));
      records.push([commit(xid, mark), ...(random.chance(0.05) ? [...open(xid, changes), commit(xid, mark)] : [])]);
    }
    if (!random.chance(0.1)) continue;
    const undone = random.pick(['never', `r${index}`]);
    scatter(open(undone, insert('s.account', { id: 1000 + index, balance: 1 })), 20);
    if (undone !== 'never') records.push([{ op: 'rollback', xid: undone }]);
  }
  const lines = records.flat();
  const segments = [];
  while (lines.length > 0) {
    segments.push({
      key: folder + segmentName(segments.length + 1),
      body: jsonLines(lines.splice(0, random.between(1, 50))),
    });
  }
  return segments;
}
