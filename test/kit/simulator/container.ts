// One Lambda container's view of the ports: every call takes time, and may go wrong before or after it takes effect.

import { limiterOf } from '../../../lib/backends/aws/clients.ts';
import { DynamoItems } from '../../../lib/backends/aws/dynamodb.ts';
import { MOST_IN_FLIGHT } from '../../../lib/backends/aws/plain-requests.ts';
import { TrailError } from '../../../lib/base/errors.ts';
import { DYNAMODB } from '../../../lib/base/limits.ts';
import {
  type CommitResult,
  type ItemRef,
  type Items,
  LINKS_TABLE,
  type Objects,
  type Ports,
  STATE_TABLE,
  type Write,
} from '../../../lib/base/ports.ts';
import { spellRow } from '../../../lib/base/values/value.ts';
import type { Changed, MemoryItems } from '../memory.ts';
import type { Capacity } from './capacity.ts';
import type { Clock } from './clock.ts';
import type { Faults } from './faults.ts';
import { Processor, type RowCpuMs } from './processor.ts';

export type Effect = 'read' | 'commit' | 'get' | 'put' | 'list' | 'send' | 'putItem';
export type Latency = (effect: Effect) => number;

const PLAIN_ERRORS = {
  stale: 'ConditionalCheckFailedException',
  rejected: 'ValidationException',
  throttled: 'ProvisionedThroughputExceededException',
  clashed: 'TransactionConflictException',
  unanswered: 'TimeoutError',
};

const NEVER = new Promise<never>(() => {});
/** For this long after a transaction, a batch read may still show one of its items as it was. */
const HALF_VISIBLE_MS = 400;

export class Container {
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #latency: Latency;
  readonly #processor: Processor;
  readonly #inTurn = limiterOf(MOST_IN_FLIGHT);
  #isDead = false;

  constructor(clock: Clock, faults: Faults, latency: Latency) {
    this.#clock = clock;
    this.#faults = faults;
    this.#latency = latency;
    this.#processor = new Processor(clock);
  }

  /** A crash runs no `catch` and no `finally`: the call, and every later one, simply never returns. */
  async call<Result>(effect: Effect, run: () => Result | Promise<Result>): Promise<Result> {
    const faults = this.#faults;
    const halfMs = this.#latency(effect) / 2;
    if (this.#isDead) return NEVER;
    await this.#clock.sleep(halfMs + (faults.fires('stall') ? faults.random.pick([500, 5000, 80_000, 200_000]) : 0));
    this.#isDead ||= faults.fires('crashBefore');
    if (this.#isDead) return NEVER;
    if (faults.fires('throttle')) throw unavailable();
    const result = await run();
    this.#isDead ||= effect !== 'read' && faults.fires('crashAfter');
    await this.#clock.sleep(halfMs);
    return this.#isDead ? NEVER : result;
  }

  objects(store: Objects): Objects {
    return {
      list: (prefix, after) => this.call('list', () => store.list(prefix, after)),
      head: (key) => this.call('get', () => store.head(key)),
      read: (key, range) => this.call('get', () => store.read(key, range)),
      delete: (keys) => this.call('put', () => store.delete(keys)),
      create: async (key, body) => this.#reply(await this.call('put', () => store.create(key, body)), false),
    };
  }

  items(
    store: MemoryItems,
    recent: Map<string, Changed & { atMs: number }>,
    ports: Pick<Ports, 'runtime' | 'telemetry'>,
    { capacity, rowCpuMs }: { capacity?: Capacity; rowCpuMs?: RowCpuMs } = {},
  ): Items {
    const peek = (ref: ItemRef) => {
      const change = ref.table === STATE_TABLE ? undefined : recent.get(ref.table + spellRow(ref.key));
      const isOld = change?.atMs > this.#clock.nowMs - HALF_VISIBLE_MS && this.#faults.fires('halfVisible');
      // A consistent read never goes back on an earlier one. Only links rely on that, so other items are spared nothing.
      if (!isOld && ref.table === LINKS_TABLE) recent.delete(ref.table + spellRow(ref.key));
      return isOld ? change.before : store.peek(ref);
    };
    const get = async (refs: readonly ItemRef[]) => {
      const count = refs.length > 1 && this.#faults.fires('unprocessedKeys') ? refs.length >> 1 : refs.length;
      const found = await this.call('read', () => refs.slice(0, count).map(peek));
      return count < refs.length ? [...found, ...(await get(refs.slice(count)))] : found;
    };
    const land = (writes: readonly Write[], isPlain: boolean) =>
      capacity ? capacity.commit(store, writes, isPlain) : store.commit(writes);
    const send = (writes: readonly Write[], isPlain = false) => {
      if (this.#faults.fires('transactionConflict')) return 'clashed';
      if (this.#faults.fires('cancelledByThrottle')) return 'throttled';
      return land(writes, isPlain);
    };
    const sendPlain = (write: Write) => {
      if (!this.#faults.fires('lateWrite')) return send([write], true);
      const mostMs = this.#faults.random.pick([300, 3000, 60_000, DYNAMODB.signatureMs]);
      this.#clock.after(this.#faults.random.between(1, mostMs), () => this.#clock.spawn(() => land([write], true)));
      return 'unanswered';
    };
    const rowsIn = (writes: readonly Write[]) => writes.filter(({ table }) => table !== STATE_TABLE).length;
    return {
      get,
      scan: (table, limit, after, part) => this.call('read', () => store.scan(table, limit, after, part)),
      members: (id, limit, after) => this.call('read', () => store.members(id, limit, after)),
      identity: (table) => store.identity(table),
      book: (ref, booking) => this.call('putItem', () => store.book(ref, booking)),
      getSettled: (refs) => this.call('read', () => store.getSettled(refs)),
      commit: async (writes, options) => {
        if (rowCpuMs) await this.#processor.work(rowsIn(writes) * rowCpuMs.transaction);
        return this.#reply(await this.#commit(writes, options, send, ports), { outcome: 'stale' });
      },
      writeEach: (writes) => {
        const tryOnce = async (write: Write) => {
          await this.#processor.work(rowCpuMs?.plain);
          return this.#inTurn(() => this.call('putItem', () => sendPlain(write)));
        };
        return this.#writeEach(writes, tryOnce, ports);
      },
    };
  }

  /** Here too the real adapter decides. It is given a stand-in for each write, whose table says which that is. */
  #writeEach(writes: readonly Write[], tryOnce, ports) {
    const send = async (_, { TableName }) => {
      const result = await tryOnce(writes[Number(TableName)]);
      const answer = this.#faults.fires('lostReply') ? 'unanswered' : (result.outcome ?? result);
      if (answer !== 'committed') throw Object.assign(new Error(result.reason), { name: PLAIN_ERRORS[answer] });
    };
    const standIns = writes.map((_, index) => ({ table: String(index), key: {}, action: 'put', item: {} }) as const);
    return new DynamoItems(undefined, String, ports, send).writeEach(standIns).catch((error) => {
      throw error.name === PLAIN_ERRORS.unanswered ? unavailable() : error;
    });
  }

  /** The real adapter decides what is tried again, and when. Its client gets the writes as they were before it spelt them. */
  async #commit(writes: readonly Write[], options, send, ports) {
    let result: CommitResult | 'throttled' | 'clashed';
    const client = {
      send: async () => {
        result = await this.call('commit', () => send(writes));
        if (typeof result !== 'string') return;
        const CancellationReasons = [{ Code: result === 'throttled' ? 'ThrottlingError' : 'TransactionConflict' }];
        throw Object.assign(new Error(result), { name: 'TransactionCanceledException', CancellationReasons });
      },
    };
    const { outcome } = await new DynamoItems(client as never, String, ports).commit([], options);
    return outcome === 'throttled' ? { outcome } : result;
  }

  /** When a reply is lost, the call fails, or the SDK's own retry finds the write already there. */
  #reply<Result>(result: Result, onRetry: Result): Result {
    if (!this.#faults.fires('lostReply')) return result;
    if (this.#faults.random.chance(0.5)) throw unavailable();
    return onRetry;
  }
}

function unavailable() {
  return new TrailError('unavailable', 'a simulated fault');
}
