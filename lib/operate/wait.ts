import type { Invocation } from '../base/ports.ts';
import type { Deployment } from './deployment.ts';
import { type Backlog, readBacklog, readSnapshot, type Snapshot } from './snapshot.ts';
import { type Status, statusOf } from './status.ts';

const POLL_MS = 1000;

export type Goal = (status: Status, snapshot: Snapshot, backlog: Backlog) => boolean;

export interface Waited {
  readonly status: Status;
  readonly isReached: boolean;
}

/** Waits until the goal is reached, or cannot be without an operator, or the time is up. */
export async function waitFor(
  deployment: Deployment,
  goal: Goal,
  options: { readonly timeoutMs?: number; readonly invocation: Invocation },
): Promise<Waited> {
  const { engine, runsByItself } = deployment;
  const { timeoutMs = runsByItself ? Number.POSITIVE_INFINITY : 0, invocation } = options;
  const deadlineMs = engine.runtime.nowMs() + timeoutMs;
  for (let polls = 0; ; polls++) {
    if (polls === 0 || !runsByItself) await deployment.nudge();
    const snapshot = await readSnapshot(engine);
    const backlog = await readBacklog(engine, snapshot);
    const status = statusOf(engine, snapshot, backlog);
    const isReached = goal(status, snapshot, backlog);
    const isAtRest = status.state === 'stopped' && (status.isLevel || snapshot.progress.head.control === 'halted');
    const isOver = invocation.isEnding() || engine.runtime.nowMs() >= deadlineMs;
    if (isReached || isAtRest || isOver || status.state === 'abended') return { status, isReached };
    await engine.runtime.sleep(POLL_MS);
  }
}

export const isLevel: Goal = (status) => status.isLevel;

export function isThrough(timeMs: number): Goal {
  return ({ through }) => through.time !== null && Date.parse(through.time) >= timeMs;
}

/** Reached when the segments that were there at the first look are applied, however many have come since. */
export function hasCaughtUp(): Goal {
  let keys: string[] | undefined;
  let lastPlan: number | undefined;
  return (status, { progress, isDraining }, { segments }) => {
    keys = (keys ?? [...segments.keys()]).filter((key) => segments.has(key));
    if (progress.head.answers?.some(({ at }) => !at)) return false;
    if (keys.length > 0 || status.isRepositioning || (lastPlan === undefined && isDraining)) return false;
    lastPlan ??= progress.head.latest?.number ?? 0;
    return status.state !== 'abended' && (progress.unfinished[0]?.number ?? Number.POSITIVE_INFINITY) > lastPlan;
  };
}
