// DynamoDB's write capacity, as buckets that hold one second's worth. A real table may allow a longer burst.
import { crc32 } from 'node:zlib';
import { STATE_TABLE, type Write, written } from '../../../lib/base/ports.ts';
import { itemBytes } from '../../../lib/base/values/size.ts';
import { plainUnits, transactionUnits } from '../../../lib/pipeline/fold/writes.ts';
import type { MemoryItems } from '../memory.ts';
import type { Clock } from './clock.ts';

const PARTITION_UNITS = 1000;
const PARTITIONS = 256;

interface Bucket {
  units: number;
  atMs: number;
}

export class Capacity {
  /** Write units a second, for each target. */
  tableUnits: number;
  /** The requests that wrote to a target, and those of them that were throttled. */
  tries = 0;
  throttled = 0;
  /** Every unit that was billed, those of cancelled transactions and of the state table too. */
  billed = 0;
  /** When each committed transaction's units were taken from the targets. */
  readonly commits: { atMs: number; units: number }[] = [];
  readonly #clock: Clock;
  readonly #buckets = new Map<string, Bucket>();

  constructor(clock: Clock, tableUnits = Number.POSITIVE_INFINITY) {
    this.#clock = clock;
    this.tableUnits = tableUnits;
  }

  /** AWS does not say how much of a cancelled transaction is billed, so here it is all of it. A throttled plain write is free. */
  async commit(store: MemoryItems, writes: readonly Write[], isPlain = false) {
    const costs = this.#costsOf(store, writes, isPlain ? plainUnits : transactionUnits);
    const isOver = [...costs].some(([name, { units, rate }]) => this.#bucket(name, rate).units < Math.min(units, rate));
    const billed = isPlain && isOver ? [] : [...costs];
    for (const [name, { units, rate }] of billed) {
      const bucket = this.#bucket(name, rate);
      bucket.units = Math.max(-rate, bucket.units - units);
    }
    const tables = [...costs].filter(([name]) => !name.includes(' '));
    const units = tables.reduce((sum, [name, cost]) => sum + (name === STATE_TABLE ? 0 : cost.units), 0);
    if (billed.length > 0) this.billed += tables.reduce((sum, [, cost]) => sum + cost.units, 0);
    this.tries += Number(units > 0);
    this.throttled += Number(isOver);
    if (isOver) return 'throttled';
    const result = await store.commit(writes);
    if (result.outcome === 'committed' && units > 0) this.commits.push({ atMs: this.#clock.nowMs, units });
    return result;
  }

  /** The committed units a second between two times. */
  rateBetween(fromMs: number, toMs: number) {
    const within = this.commits.filter(({ atMs }) => atMs >= fromMs && atMs < toMs);
    return (within.reduce((sum, { units }) => sum + units, 0) * 1000) / (toMs - fromMs);
  }

  /** By table, and by table and partition. */
  #costsOf(store: MemoryItems, writes: readonly Write[], unitsOf: (bytes: number) => number) {
    const costs = new Map<string, { units: number; rate: number }>();
    const add = (name: string, rate: number, units: number) =>
      costs.set(name, { rate, units: units + (costs.get(name)?.units ?? 0) });
    for (const write of writes) {
      const before = store.peek(write);
      const units = unitsOf(Math.max(1, itemBytes(before), itemBytes(written(write, before))));
      const partition = crc32(JSON.stringify(Object.values(write.key)[0])) % PARTITIONS;
      add(write.table, write.table === STATE_TABLE ? 40_000 : this.tableUnits, units);
      add(`${write.table} ${partition}`, PARTITION_UNITS, units);
    }
    return costs;
  }

  #bucket(name: string, rate: number) {
    const { nowMs } = this.#clock;
    const bucket = this.#buckets.get(name) ?? { units: rate, atMs: nowMs };
    if (nowMs > bucket.atMs) bucket.units += (rate * (nowMs - bucket.atMs)) / 1000;
    bucket.units = Math.min(rate, bucket.units);
    bucket.atMs = nowMs;
    this.#buckets.set(name, bucket);
    return bucket;
  }
}
