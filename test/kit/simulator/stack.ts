// A deployment in virtual time: the real coordinator and applier, on ports in memory.

import { TrailError } from '../../../lib/base/errors.ts';
import { STATE_TABLE, type Telemetry } from '../../../lib/base/ports.ts';
import type { Tuning } from '../../../lib/base/tuning.ts';
import { spellRow } from '../../../lib/base/values/value.ts';
import type { Config } from '../../../lib/config/schema.ts';
import { Applier } from '../../../lib/workers/applier/applier.ts';
import { Coordinator } from '../../../lib/workers/coordinator/coordinator.ts';
import type { Engine } from '../../../lib/workers/engine.ts';
import { type Changed, MemoryItems, MemoryObjects } from '../memory.ts';
import type { Clock } from './clock.ts';
import { Container, type Latency } from './container.ts';
import { Faults } from './faults.ts';
import { FifoQueue, type Message } from './queue.ts';

const WORKING_MS = 40_000;

/** The code that a new container runs. */
export interface Workers {
  coordinator(engine: Engine): Pick<Coordinator, 'run'>;
  applier(engine: Engine): Pick<Applier, 'run'>;
}

export const PRESENT_WORKERS: Workers = {
  coordinator: (engine) => new Coordinator(engine),
  applier: (engine) => new Applier(engine),
};

export interface StackOptions {
  clock: Clock;
  faults: Faults;
  config: Config;
  tuning: Tuning;
  latency: Latency;
  /** From a send to the start of the invocation. */
  hopMs: () => number;
  isCaptured?: boolean;
}

export class SimulatedStack {
  readonly segments = new MemoryObjects();
  readonly work = new MemoryObjects();
  readonly items = new MemoryItems();
  readonly control: FifoQueue;
  readonly apply: FifoQueue;
  readonly abends = [];
  readonly counts = new Map<string, number>();
  readonly gauges = new Map<string, number>();
  /** Each is told of every commit. */
  readonly watchers: ((changed: Changed[]) => void)[] = [];
  readonly options: StackOptions;
  config: Config;
  workers = PRESENT_WORKERS;
  readonly #recent = new Map<string, Changed & { atMs: number }>();
  #warm = { coordinators: [], appliers: [] };
  #names = 0;

  constructor(options: StackOptions) {
    const { clock, faults, hopMs } = options;
    this.options = options;
    this.config = options.config;
    this.segments.nowMs = () => clock.nowMs;
    this.control = new FifoQueue(clock, faults, hopMs, (batch) => this.guard(this.#coordinate(batch)));
    this.apply = new FifoQueue(clock, faults, hopMs, (batch) => this.guard(this.#applyAll(batch)));
    this.items.onCommit = (changed) => {
      for (const one of faults.rates.halfVisible ? changed : [])
        this.#recent.set(one.table + spellRow(one.key), { ...one, atMs: clock.nowMs });
      clock.spawn(async () => this.watchers.forEach((watcher) => void watcher(changed)));
    };
  }

  /** Containers that are running keep the code and the configuration that they started with. */
  deploy(config: Config) {
    this.config = config;
    this.#warm = { coordinators: [], appliers: [] };
  }

  upload(key: string, body: string | Buffer) {
    this.segments.put(key, body);
    this.announce(key);
  }

  announce(key: string) {
    const { clock, faults, hopMs } = this.options;
    for (let copies = faults.fires('doubledEvent') ? 2 : 1; copies > 0; copies--) {
      const delayMs = faults.fires('lateEvent') ? faults.random.between(1000, 90_000) : hopMs();
      clock.after(delayMs, () => this.control.send(0, { key }));
    }
  }

  tick() {
    this.control.send(0, { tick: true });
  }

  container(faults = this.options.faults) {
    return new Container(this.options.clock, faults, this.options.latency);
  }

  /** For an operator, whose calls take time and never fail. */
  operator(): Engine {
    return this.engine(this.container(new Faults(this.options.faults.random, {})));
  }

  engine(container = this.container()): Engine {
    const { clock, tuning, isCaptured } = this.options;
    return {
      ...{ config: this.config, tuning, isCaptured, hooks: {}, telemetry: this.#telemetry() },
      segments: container.objects(this.segments),
      work: container.objects(this.work),
      items: container.items(this.items, this.#recent),
      runtime: { nowMs: () => clock.nowMs, sleep: (ms) => clock.sleep(ms), freshName: () => `n${++this.#names}` },
      queue: {
        wakeCoordinator: () => container.call('send', () => this.control.send(0, {})),
        wakeThreads: (threads) =>
          container.call('send', () => threads.forEach((thread) => void this.apply.send(thread, {}))),
      },
    };
  }

  invocation() {
    const { clock, faults } = this.options;
    const endMs = clock.nowMs + (faults.fires('deadline') ? faults.random.between(100, 600) : WORKING_MS);
    return { isEnding: () => clock.nowMs > endMs };
  }

  stateItem(id: string) {
    const item = this.items.peek({ table: STATE_TABLE, key: { id } });
    return item && JSON.parse(item.body as string);
  }

  /** Only a simulated fault may fail an invocation. Anything else is a bug, which a retry would hide. */
  guard(running: Promise<void>) {
    return running.catch((error) => {
      if (!(error instanceof TrailError && error.kind === 'unavailable')) this.options.clock.failure ??= error;
      throw error;
    });
  }

  async #coordinate(batch: Message[]) {
    const { coordinators } = this.#warm;
    // Lambda keeps several containers warm, and does not always pick the one that ran last.
    const coordinator =
      (this.options.faults.random.chance(0.8) ? coordinators.pop() : coordinators.shift()) ??
      this.workers.coordinator(this.engine());
    const wake = { keys: batch.flatMap(({ body }) => body.key ?? []), tick: batch.some(({ body }) => body.tick) };
    await coordinator.run(wake, this.invocation()).finally(() => coordinators.push(coordinator));
  }

  async #applyAll(batch: Message[]) {
    const { appliers } = this.#warm;
    const applier = appliers.pop() ?? this.workers.applier(this.engine());
    const invocation = this.invocation();
    const threads = [...new Set(batch.map(({ group }) => group))];
    const results = await Promise.allSettled(threads.map((thread) => this.guard(applier.run(thread, invocation))));
    appliers.push(applier);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  #telemetry(): Telemetry {
    return {
      count: (metric, amount, kind) => {
        for (const name of kind ? [metric, `${metric} ${kind}`] : [metric])
          this.counts.set(name, (this.counts.get(name) ?? 0) + amount);
      },
      gauge: (metric, value) => this.gauges.set(metric, value),
      warn: () => {},
      abend: (fault) => this.abends.push(fault),
    };
  }
}
