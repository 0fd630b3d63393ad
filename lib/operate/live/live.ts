// Lets a command compare and mend rows while changes flow. Most of its work goes on beside the appliers. Its verdicts and
// its writes are made in short turns, in which nothing is planned and all that was planned has been applied.

import { TrailError } from '../../base/errors.ts';
import { type Invocation, LINKS_TABLE, STATE_TABLE, type Write } from '../../base/ports.ts';
import { printTime } from '../../base/values/time.ts';
import { hasLargeValues } from '../../pipeline/fold/offload.ts';
import type { Task } from '../../pipeline/fold/task.ts';
import { readHead } from '../../state/head.ts';
import { Overtaken } from '../../state/objects.ts';
import { capOf } from '../../state/pace.ts';
import { Progress } from '../../state/progress.ts';
import type { Engine } from '../../workers/engine.ts';
import type { Deployment } from '../deployment.ts';
import { readSnapshot, type Snapshot } from '../snapshot.ts';
import { Allowance, withCalls } from './allowance.ts';
import { Hold, HoldLost } from './hold.ts';
import { isBlocked, pendingTasks } from './pending.ts';

const TURN_MS = 3000;
const FIRST_POLL_MS = 50;
const LONGEST_POLL_MS = 1000;
/** A wait gives up once no thread has committed for this long. */
const PATIENCE_MS = 5 * 60_000;
const MOST_LOST_TURNS = 3;
/** For a moment, a read may show a transaction's checkpoint and not yet its rows. The two clocks may differ by seconds. */
const SETTLE_MS = 500;
const RECENT_MS = 10_000;

export class Interrupted extends Error {}

/** A state of the deployment that its targets have come to, or passed. */
export interface Rest {
  readonly snapshot: Snapshot;
  /** What of it they have not come to, since it waits behind an abend. */
  readonly pending: readonly Task[];
}

/** In a turn, the targets stand exactly at the rest. */
export interface Turn extends Rest {
  /** Its commits go through only while the turn lasts. */
  readonly engine: Engine;
  /** Throws if the turn is over, so that what was read since the last call must not be trusted. */
  keep(): Promise<void>;
}

/** Keeps up with the deployment from one rest to the next. */
export interface Follower {
  /** Takes what it will need of a state before that is collected. */
  pin(snapshot: Snapshot): Promise<void>;
  follow(rest: Rest, onProgress: () => Promise<void>): Promise<void>;
}

export class Live {
  readonly deployment: Deployment;
  /** Its calls count against the cap. */
  readonly engine: Engine;
  readonly allowance: Allowance;
  readonly #invocation: Invocation;
  readonly #isWanted: (task: Task) => boolean;

  /** `sources` are the tables that the command works on. */
  constructor(deployment: Deployment, invocation: Invocation, { pace }: Snapshot, sources: readonly string[]) {
    const { engine } = deployment;
    this.deployment = deployment;
    this.allowance = new Allowance(engine.items, engine.runtime, capOf(pace, engine.config));
    this.engine = { ...engine, items: this.allowance.items };
    this.#invocation = invocation;
    this.#isWanted = ({ effect, table }) =>
      !['mark', 'spread', 'discard'].includes(effect.type) && sources.includes(table.source);
  }

  /** How many items to take at once. Large values are read whole. */
  get pageKeys(): number {
    return hasLargeValues(this.engine.config) ? 8 : this.engine.tuning.stepItems;
  }

  checkInterrupted(): void {
    if (this.#invocation.isEnding()) throw new Interrupted();
  }

  /** To be called between two pieces of work outside a turn. */
  async pace(): Promise<void> {
    this.checkInterrupted();
    await this.allowance.pay();
  }

  /** Brings the follower to the present state, once the targets have come to that. It pauses nothing that is running. */
  async catchUp(follower: Follower): Promise<Rest> {
    const { engine, runsByItself } = this.deployment;
    let wanted: Snapshot | undefined;
    const rest = await this.until(async (progress): Promise<Rest | undefined> => {
      wanted ??= await pinned(engine, follower);
      const number = wanted?.progress.head.latest?.number ?? 0;
      const isApplied =
        (progress.head.latest?.number ?? 0) >= number && (progress.unfinished[0]?.number ?? Infinity) > number;
      if (wanted && isApplied) return { snapshot: wanted, pending: [] };
      if (runsByItself && !(await isBlocked(engine, progress))) return undefined;
      return this.turn(follower, async (turn) => turn);
    });
    await follower.follow(rest, async () => this.checkInterrupted());
    return rest;
  }

  /** Does the work piece by piece until it says that none is left, and lets changes flow between the turns. */
  async inTurns(
    follower: Follower,
    piece: (turn: Turn) => Promise<boolean>,
    afterTurn?: () => Promise<void>,
  ): Promise<void> {
    const { runtime } = this.engine;
    for (let lost = 0, isLeft = true, lastId: number | undefined; isLeft; ) {
      await this.pace();
      try {
        await this.catchUp(follower);
        const startedMs = runtime.nowMs();
        const id = await this.turn(follower, async (turn) => {
          // A lost turn must not cut the follower short, or the next would give it the same changes again.
          await follower.follow(turn, () => turn.keep().catch(() => {}));
          const endsMs = runtime.nowMs() + TURN_MS;
          do {
            isLeft = await piece(turn);
            lost = 0;
          } while (isLeft && runtime.nowMs() + this.allowance.owedMs < endsMs && !this.#invocation.isEnding());
          return turn.snapshot.progress.isHeld ? undefined : turn.snapshot.saved.last?.id;
        });
        // Changes that are flowing get half of the time, and a source that has been quiet gets a moment to show any.
        const pauseMs = id === lastId ? LONGEST_POLL_MS : Math.min(runtime.nowMs() - startedMs, TURN_MS);
        if (isLeft && id !== undefined && this.deployment.runsByItself) await runtime.sleep(pauseMs);
        lastId = id;
      } catch (error) {
        if (!(error instanceof HoldLost) || ++lost > MOST_LOST_TURNS) throw error;
      } finally {
        await afterTurn?.();
      }
    }
  }

  async turn<Result>(follower: Pick<Follower, 'pin'>, work: (turn: Turn) => Promise<Result>): Promise<Result> {
    const { engine, runsByItself } = this.deployment;
    const hold = new Hold(engine);
    try {
      await this.until(async () => (await hold.take()) || undefined);
      const rest = await this.until((progress) => this.#restAt(progress, hold));
      const lastMs = Math.max(0, ...rest.snapshot.progress.checkpoints.map(({ progressMs = 0 }) => progressMs));
      if (runsByItself && engine.runtime.nowMs() - lastMs < RECENT_MS) await engine.runtime.sleep(SETTLE_MS);
      await hold.restAt(rest.snapshot.progress.head);
      await follower.pin(rest.snapshot);
      const { items } = this.engine;
      const fenced = withCalls(items, {
        commit: async (writes) => {
          checkMayRemove(writes, rest.snapshot.progress, engine.runtime.nowMs());
          return hold.commit(items, writes);
        },
      });
      return await work({ ...rest, engine: { ...engine, items: fenced }, keep: () => hold.keep() });
    } catch (error) {
      // What the rest names is collected only once the deployment has moved on.
      throw error instanceof Overtaken ? new HoldLost() : error;
    } finally {
      await hold.release();
      if (runsByItself) await this.deployment.nudge();
    }
  }

  /** Undefined while a thread may still write. */
  async #restAt(earlier: Progress, hold: Hold): Promise<Rest | undefined> {
    const { engine, runsByItself } = this.deployment;
    const isBlockedNow = await isBlocked(engine, earlier);
    await hold.keep(isBlockedNow);
    if (isBlockedNow || earlier.allPendingSteps === 0) {
      const snapshot = await readSnapshot(engine);
      const { progress, isDraining } = snapshot;
      if (progress.allPendingSteps === 0 && !isDraining) return { snapshot, pending: [] };
      // A thread that was let go before the freeze shows in its checkpoint.
      if (isBlockedNow && versionsOf(progress) === versionsOf(earlier))
        return { snapshot, pending: await pendingTasks(engine, progress, this.#isWanted) };
    }
    if (!runsByItself) await this.deployment.nudge(true);
    return undefined;
  }

  /** Looks until it finds something, for as long as the threads keep committing. */
  async until<Found>(look: (progress: Progress) => Promise<Found | undefined>): Promise<Found> {
    const { engine } = this.deployment;
    const { runtime } = engine;
    let [versions, movedMs] = ['', runtime.nowMs()];
    for (let pauseMs = 0; ; pauseMs = Math.min(LONGEST_POLL_MS, pauseMs * 2 || FIRST_POLL_MS)) {
      this.checkInterrupted();
      const progress = await Progress.read(engine.items, await readHead(engine));
      const found = await look(progress);
      if (found !== undefined) return found;
      if (versionsOf(progress) !== versions) [versions, movedMs] = [versionsOf(progress), runtime.nowMs()];
      if (runtime.nowMs() - movedMs > PATIENCE_MS) {
        const lateMs = progress.lateUntilMs(runtime.nowMs());
        const remedy = lateMs
          ? `A delete may be waiting for a late write of a load. Run it again after ${printTime(lateMs)}.`
          : 'See `trailrunner status`, and whether another `verify` or `repair` is running.';
        throw new TrailError('unavailable', 'the deployment has not come to rest, and has not moved for 5 minutes', {
          remedy,
        });
      }
      await runtime.sleep(pauseMs);
    }
  }
}

function checkMayRemove(writes: readonly Write[], progress: Progress, nowMs: number): void {
  const untilMs = progress.lateUntilMs(nowMs);
  const removes = ({ action, table }: Write): boolean =>
    action === 'delete' && table !== STATE_TABLE && table !== LINKS_TABLE;
  if (untilMs === undefined || !writes.some(removes)) return;
  throw new TrailError('unavailable', 'a write of a load may still be on its way, and could undo a delete', {
    remedy: `Run it again after ${printTime(untilMs)}.`,
  });
}

/** Undefined amid a large transaction, or if the state has moved on too soon. */
async function pinned(engine: Engine, follower: Follower): Promise<Snapshot | undefined> {
  const snapshot = await readSnapshot(engine);
  try {
    if (snapshot.isDraining) return undefined;
    await follower.pin(snapshot);
    return snapshot;
  } catch (error) {
    if (error instanceof Overtaken) return undefined;
    throw error;
  }
}

function versionsOf({ checkpoints }: Progress): string {
  return checkpoints.flatMap(({ thread, version }) => (version > 0 ? `${thread}.${version}` : [])).join();
}
