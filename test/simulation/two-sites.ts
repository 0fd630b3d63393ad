// Two sites that both take writes, each capturing its own for the other.
import assert from 'node:assert/strict';
import { parseConfig } from '../../lib/config/parse.ts';
import { withoutStamp } from '../../lib/pipeline/fold/stamp.ts';
import { capture } from '../../lib/workers/peer/capture.ts';
import { divergencesIn } from '../../lib/workers/peer/convergence.ts';
import { upTo } from '../kit/records.ts';
import { Clock } from '../kit/simulator/clock.ts';
import { Faults } from '../kit/simulator/faults.ts';
import { FifoQueue } from '../kit/simulator/queue.ts';
import { Random } from '../kit/simulator/random.ts';
import { SimulatedStack } from '../kit/simulator/stack.ts';
import { MemoryStreams } from '../kit/simulator/streams.ts';
import { checkCaughtUp } from './checkers.ts';
import { drawLatencies, MINUTE_MS } from './one-site.ts';
import { drawTraits, drawTuning, MODES } from './scenario.ts';
import { spellRows } from './source.ts';

const CONFLICTS = {
  latest: 'at',
  delta: ['qty'],
  updateMissing: 'ignore',
  deleteMissing: 'ignore',
  deleteMismatch: 'overwrite',
};
const STORM_MINUTES = 5;
const CALM_MINUTES = 8;
/** Both sites may insert the first keys. The rest are inserted once and may be deleted, since a reused key cannot converge. */
const [SHARED_KEYS, KEYS] = [4, 9];
const EXTRAS = [
  { SS: ['a', 'b'] },
  { B: 'AP8=' },
  { NULL: true },
  { L: [1, { M: { n: { N: '12345678901234567890' } } }] },
  null,
];

export async function simulateTwoSites(seed: number) {
  const random = new Random(seed);
  const faults = Faults.drawn(random);
  const clock = new Clock();
  const [east, west] = ['east', 'west'].map((site) => {
    const item = { partitionKey: { name: 'sku', value: '{sku}', type: 'number' } };
    const tables = [{ source: 'shop.stock', target: 'stock', key: ['sku'], item, conflicts: CONFLICTS }];
    const config = parseConfig({ site, mode: random.pick(MODES), threads: random.between(1, 4), tables });
    assert.deepEqual(divergencesIn(config, 'other'), []);
    const tuning = drawTuning(random, drawTraits(random));
    return new SimulatedStack({ clock, faults, config, tuning, isCaptured: true, ...drawLatencies(random) });
  });
  const queues = [connect(east, west), connect(west, east)];
  const books = { sold: new Map(), deleted: new Set() };
  const spanMs = random.pick([3000, 60_000, 4 * MINUTE_MS]);
  for (let count = random.between(10, 50); count > 0; count--) {
    clock.after(random.between(0, spanMs), () => writeLocally(random.pick([east, west]), random, books));
  }
  for (const minute of upTo(STORM_MINUTES + CALM_MINUTES)) {
    clock.after(minute * MINUTE_MS, () => {
      if (minute === STORM_MINUTES) faults.rates = {};
      for (const stack of [east, west]) stack.tick();
      for (const queue of queues) queue.send(0, {});
    });
  }
  assert.ok(await clock.runUntilIdle(30 * MINUTE_MS), 'two sites: the traffic never dies down');

  await clock.run(async () => {
    for (const stack of [east, west]) await checkCaughtUp(stack);
    const [own, other] = [east, west].map((stack) => stack.items.itemsOf('stock').map(withoutStamp));
    assert.equal(spellRows(own), spellRows(other), 'two sites: they differ');
    const wanted = [...books.sold].filter(([sku]) => !books.deleted.has(sku)).map(([sku, qty]) => ({ sku, qty }));
    assert.equal(
      spellRows(own.map(({ sku, qty }) => ({ sku, qty }))),
      spellRows(wanted),
      'two sites: a delta is lost or doubled',
    );
  });
  return faults.fired;
}

function connect(stack: SimulatedStack, peer: SimulatedStack) {
  const { clock, faults, hopMs } = stack.options;
  const streams = new MemoryStreams(faults);
  const bucket = {
    read: (key) => peer.segments.read(key),
    async create(key, body) {
      const isNew = await peer.segments.create(key, body);
      if (isNew) peer.announce(key);
      return isNew;
    },
  };
  const queue = new FifoQueue(clock, faults, hopMs, async () => {
    const container = stack.container();
    const ports = {
      ...stack.engine(container),
      peer: container.objects(bucket),
      streams: {
        describe: () => container.call('read', () => streams.describe()),
        read: (target, shard, after) => container.call('read', () => streams.read(target, shard, after)),
      },
    };
    await stack.guard(capture(ports, stack.invocation()).then((hasMore) => void (hasMore && queue.send(0, {}))));
  });
  stack.watchers.push((changed) => {
    const own = changed.filter(({ table }) => table === 'stock');
    for (const one of own) streams.append(one);
    if (own.length > 0) queue.send(0, {});
  });
  return queue;
}

function writeLocally(
  stack: SimulatedStack,
  random: Random,
  books: { sold: Map<number, number>; deleted: Set<number> },
) {
  const sku = random.between(1, KEYS);
  const ref = { table: 'stock', key: { sku } };
  const item = stack.items.peek(ref);
  const amount = random.between(-9, 20);
  if (!item && sku > SHARED_KEYS && books.sold.has(sku)) return;
  if (item && sku > SHARED_KEYS && random.chance(0.25)) {
    books.deleted.add(sku);
    stack.items.commitNow([{ ...ref, action: 'delete' }]);
    return;
  }
  books.sold.set(sku, (books.sold.get(sku) ?? 0) + amount);
  // It rises at each site, and often ties between them.
  const at = ((item?.at as number) ?? 0) + random.between(1, 2);
  const set = {
    qty: ((item?.qty as number) ?? 0) + amount,
    at,
    [random.pick(['price', 'name'])]: random.between(1, 3),
    extra: random.pick(EXTRAS),
  };
  const whole = Object.entries({ ...(item && random.chance(0.5) ? withoutStamp(item) : item), sku, ...set }).filter(
    ([, value]) => value !== null,
  );
  const isUpdate = item && random.chance(0.6);
  stack.items.commitNow([
    isUpdate ? { ...ref, action: 'update', set } : { ...ref, action: 'put', item: Object.fromEntries(whole) },
  ]);
}
