import type { Invocation } from '../base/ports.ts';
import { type Backlog, leftOf, readBacklog } from './backlog.ts';
import type { Deployment } from './deployment.ts';
import { readSnapshot, type Snapshot } from './snapshot.ts';
import { type Status, statusOf } from './status.ts';

const POLL_MS = 1000;
/** A large bucket takes long to list, so it is listed again only after this many times as long. */
const RESTS_FOR_A_LISTING = 10;

export type Goal = (status: Status, snapshot: Snapshot, backlog: Backlog) => boolean;

export interface Waited {
  readonly status: Status;
  readonly isReached: boolean;
}

export interface WaitOptions {
  readonly timeoutMs?: number;
  readonly invocation: Invocation;
  /** Is told of each look at which the goal was not reached. */
  readonly onWaiting?: (status: Status) => void;
}

/** Waits until the goal is reached, or cannot be without an operator, or the time is up. */
export async function waitFor(deployment: Deployment, goal: Goal, options: WaitOptions): Promise<Waited> {
  const { engine, runsByItself } = deployment;
  const { runtime } = engine;
  const { timeoutMs = runsByItself ? Number.POSITIVE_INFINITY : 0, invocation, onWaiting } = options;
  const deadlineMs = runtime.nowMs() + timeoutMs;
  let listed: { readonly backlog: Backlog; readonly staleMs: number } | undefined;
  for (let polls = 0; ; polls++) {
    if (polls === 0 || !runsByItself) await deployment.nudge();
    const snapshot = await readSnapshot(engine);
    let backlog = listed && runtime.nowMs() < listed.staleMs ? leftOf(listed.backlog, snapshot) : undefined;
    // The goal counts as reached only on a whole listing.
    if (!backlog || goal(statusOf(engine, snapshot, backlog), snapshot, backlog)) {
      const startedMs = runtime.nowMs();
      backlog = await readBacklog(engine, snapshot, 'whole');
      listed = { backlog, staleMs: runtime.nowMs() + (runtime.nowMs() - startedMs) * RESTS_FOR_A_LISTING };
    }
    const status = statusOf(engine, snapshot, backlog);
    const isReached = goal(status, snapshot, backlog);
    const isAtRest = status.state === 'stopped' && (status.isLevel || snapshot.progress.head.control === 'halted');
    const isOver = invocation.isEnding() || runtime.nowMs() >= deadlineMs;
    if (isReached || isAtRest || isOver || status.state === 'abended') return { status, isReached };
    onWaiting?.(status);
    await runtime.sleep(POLL_MS);
  }
}

export const isLevel: Goal = (status) => status.isLevel;

export function isThrough(timeMs: number): Goal {
  return ({ through, extracts }, { progress }) =>
    extracts.every(({ waitingTables, problems }) => waitingTables.length + problems.length === 0) &&
    progress.deferring.length === 0 &&
    through.time !== null &&
    Date.parse(through.time) >= timeMs;
}

/** Reached when the segments that were there at the first look are applied, however many have come since. */
export function hasCaughtUp(): Goal {
  let keys: string[] | undefined;
  let lastPlan: number | undefined;
  let queued: Map<string, number> | undefined;
  return (status, { progress, isDraining, trails }, { segments }) => {
    keys = (keys ?? [...segments.keys()]).filter((key) => segments.has(key));
    if (progress.head.answers?.some(({ at }) => !at)) return false;
    if (keys.length > 0 || status.isRepositioning || progress.deferring.length > 0) return false;
    // What has been read may still wait for the rest of its transaction in another topic.
    const wanted = queued ?? new Map(trails.cursors.map(({ trail, lane }) => [trail, lane?.pushed ?? 0]));
    queued = wanted;
    if (trails.cursors.some(({ trail, lane }) => lane && lane.planned < (wanted.get(trail) ?? 0))) return false;
    if (lastPlan === undefined && isDraining) return false;
    lastPlan ??= progress.head.latest?.number ?? 0;
    return status.state !== 'abended' && (progress.unfinished[0]?.number ?? Number.POSITIVE_INFINITY) > lastPlan;
  };
}
