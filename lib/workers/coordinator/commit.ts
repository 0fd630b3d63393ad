import type { BarrierCause } from '../../base/metrics.ts';
import { commitHead, type Head } from '../../state/head.ts';
import { Overtaken } from '../../state/objects.ts';
import { writePlan } from '../../state/plans.ts';
import type { Progress } from '../../state/progress.ts';
import type { Totals } from '../../state/saved.ts';
import type { Engine } from '../engine.ts';
import type { Proposal, Session } from './session.ts';

/** The head without the plans that are finished. */
export function pruned(progress: Progress): Partial<Head> {
  return { plans: progress.unfinished, through: progress.through };
}

/** Writes the plan under a fresh name, then makes it the head. Throws `Overtaken` if another head came first. */
export async function commitPlan(
  engine: Engine,
  session: Session,
  progress: Progress,
  proposal: Proposal,
): Promise<Head> {
  const { head } = progress;
  const { draft, ledger, hasMoved } = proposal;
  const { memory } = session;
  let changes = proposal.changes;
  if (hasMoved) {
    const { lookups, steps, sinceMs } = draft;
    await session.checkTargets(lookups.tables.map(({ target }) => target));
    memory.totals.splitTransactions += draft.splitTransactions;
    for (const [cause, count] of draft.barriers)
      memory.totals.barriers[cause] = (memory.totals.barriers[cause] ?? 0) + count;
    const number = (head.latest?.number ?? 0) + 1;
    const { slices, ...latest } = await writePlan(engine, number, {
      lookups,
      state: memory.save(),
      steps: steps.byThread,
    });
    const through = memory.draining ? (head.plans.at(-1)?.through ?? head.through) : session.through;
    const gates = { gate: [...steps.gate], gated: [...steps.gated] };
    const plan = { ...latest, slices, ...gates, plannedMs: engine.runtime.nowMs(), sinceMs, through };
    const plans = [...progress.unfinished, plan];
    changes = { ...pruned(progress), latest, plans, lastSteps: steps.frontier.lastSteps, ...changes };
  }
  const next = await commitHead(engine, head, changes, [...ledger.values()]);
  if (!next) throw new Overtaken();
  if (proposal.changes.abend) engine.telemetry.abend(proposal.changes.abend);
  return next;
}

export function report({ telemetry }: Engine, before: Totals, after: Totals): void {
  const counts = [
    ['ReplaysDropped', after.replaysDropped - before.replaysDropped],
    ['UnmappedChanges', after.unmappedChanges - before.unmappedChanges],
    ['SplitTransactions', after.splitTransactions - before.splitTransactions],
  ] as const;
  for (const [metric, amount] of counts) if (amount > 0) telemetry.count(metric, amount);
  for (const [cause, total] of Object.entries(after.barriers) as [BarrierCause, number][]) {
    const amount = total - (before.barriers[cause] ?? 0);
    if (amount > 0) telemetry.count('Barriers', amount, cause);
  }
}
