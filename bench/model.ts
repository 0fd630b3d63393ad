// The real coordinator and applier in virtual time, under latencies that are assumed and not measured.

import { STATE_TABLE } from '../lib/base/ports.ts';
import { tuningFor } from '../lib/base/tuning.ts';
import { parseConfig } from '../lib/config/parse.ts';
import { segmentName } from '../test/kit/records.ts';
import { LATENCY_MS, MINUTE_MS, PRICE } from '../test/kit/simulator/assumptions.ts';
import { Clock } from '../test/kit/simulator/clock.ts';
import type { Effect } from '../test/kit/simulator/container.ts';
import { Faults } from '../test/kit/simulator/faults.ts';
import { Random } from '../test/kit/simulator/random.ts';
import { SimulatedStack } from '../test/kit/simulator/stack.ts';
import { STORE_TABLES, type StoreTrail } from './store.ts';
import { keyOf, TABLES, type Trail, textOf, trailOf } from './workloads.ts';

/** For each call: enough that a run meets several of each. */
export const INJECTED = { crashAfter: 0.002, stall: 0.004 };

const MONTH_MINUTES = 30 * 24 * 60;

export interface Outcome {
  readonly changesPerSecond: number;
  readonly requests: number;
  readonly writeUnits: number;
  readonly readUnits: number;
  readonly wrongRows: number;
}

export function wrongRows({ existing, changes }: Trail, balanceOf: (key: string) => unknown): number {
  const last = new Map([...existing, ...changes].map((change) => [keyOf(change), change.row.balance]));
  return [...last].filter(([key, balance]) => balanceOf(key) !== balance).length;
}

class Modelled extends SimulatedStack {
  readonly calls: Effect[];

  constructor(mode: string, threads: number, rates = {}, applierConcurrency?: number, tables: object[] = TABLES) {
    const calls: Effect[] = [];
    const latency = (effect: Effect): number => {
      calls.push(effect);
      return LATENCY_MS[effect];
    };
    const config = parseConfig({ mode, threads, tables });
    const faults = new Faults(new Random(1), rates);
    const hopMs = (): number => LATENCY_MS.hop;
    super({ clock: new Clock(), faults, config, tuning: tuningFor(threads), latency, hopMs, applierConcurrency });
    this.calls = calls;
    this.items.checksExpressions = false;
  }

  /** From the upload to the last row's commit. */
  async run({ existing, lines }: Pick<Trail, 'existing' | 'lines'>, withSchedule = false): Promise<number> {
    const { clock } = this.options;
    for (const change of existing) {
      const key = { _key: keyOf(change) };
      this.items.commitNow([{ table: 'rows', key, action: 'put', item: { ...key, ...change.row } }]);
    }
    const startMs = clock.nowMs;
    let lastMs = startMs;
    this.watchers.push((changed) => {
      if (changed.some(({ table }) => table !== STATE_TABLE)) lastMs = clock.nowMs;
    });
    this.upload(segmentName(this.segments.all.size + 1), textOf(lines));
    for (let minute = 1; withSchedule && minute <= 30; minute++) clock.after(minute * MINUTE_MS, () => this.tick());
    await clock.runUntilIdle();
    if (this.abends.length > 0) throw new Error(JSON.stringify(this.abends));
    return lastMs - startMs;
  }
}

export async function modelled(trail: Trail, mode: string, threads: number, hasFaults = false): Promise<Outcome> {
  const stack = new Modelled(mode, threads, hasFaults ? INJECTED : {});
  const get = stack.items.peek.bind(stack.items);
  let readUnits = 0;
  const engine = stack.engine.bind(stack);
  stack.engine = (container) => {
    const own = engine(container);
    const count = (refs: Parameters<typeof own.items.get>[0]) => {
      readUnits += refs.length;
      return own.items.get(refs);
    };
    return { ...own, items: { ...own.items, get: count } };
  };
  const elapsedMs = await stack.run(trail, hasFaults);
  return {
    changesPerSecond: (trail.changes.length / elapsedMs) * 1000,
    requests: stack.calls.length,
    writeUnits: stack.counts.get('WriteUnits') ?? 0,
    readUnits,
    wrongRows: wrongRows(trail, (_key) => get({ table: 'rows', key: { _key } })?.balance),
  };
}

export async function changesPerSecondOn(
  appliers: number,
  trail: Trail,
  mode: string,
  threads: number,
): Promise<number> {
  return (trail.changes.length / (await new Modelled(mode, threads, {}, appliers).run(trail))) * 1000;
}

/** The orders alone are timed and counted, once the customers and the products are there. */
export async function modelledStore(
  { load, lines, changes }: StoreTrail,
  mode: string,
  threads: number,
): Promise<Pick<Outcome, 'changesPerSecond' | 'writeUnits'>> {
  const stack = new Modelled(mode, threads, {}, undefined, STORE_TABLES);
  await stack.run({ existing: [], lines: load });
  stack.counts.clear();
  const elapsedMs = await stack.run({ existing: [], lines });
  return { changesPerSecond: (changes / elapsedMs) * 1000, writeUnits: stack.counts.get('WriteUnits') ?? 0 };
}

export function uploadToRowMs(): Promise<number> {
  return new Modelled('coordinated', 16).run(trailOf('uniform', 1));
}

/** The calls of an idle hour are counted; what they and the standing resources cost is assumed. */
export async function idleMonthDollars(): Promise<Record<string, number>> {
  const stack = new Modelled('coordinated', 16);
  await stack.run(trailOf('uniform', 1000));
  stack.calls.length = 0;
  for (let minute = 1; minute <= 60; minute++) stack.options.clock.after(minute * MINUTE_MS, () => stack.tick());
  await stack.options.clock.runUntilIdle();
  const prices = {
    commit: 2 * PRICE.writeUnit,
    read: 16 * PRICE.readUnit,
    get: PRICE.get,
    list: PRICE.put,
    put: PRICE.put,
    send: PRICE.sqs,
    putItem: PRICE.writeUnit,
  };
  const monthly = (priceOf: (effect: Effect) => number): number =>
    (stack.calls.reduce((sum, effect) => sum + priceOf(effect), 0) / 60) * MONTH_MINUTES;
  return {
    'S3 and DynamoDB calls': monthly((effect) => prices[effect]),
    Lambda: monthly((effect) => (LATENCY_MS[effect] / 1000) * 3 * PRICE.gbSecond) + MONTH_MINUTES * PRICE.invocation,
    // Lambda keeps five pollers on each queue, and each asks every 20 seconds.
    'SQS polling': MONTH_MINUTES * (3 * 5 * 3 + 3) * PRICE.sqs,
    // An alarm is billed for each metric that it reads, and two of them read several.
    '8 gauges, 12 alarms and a dashboard': 8 * 0.3 + 15 * 0.1 + 3,
  };
}
