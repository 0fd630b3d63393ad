import type { Status } from '../operate/status.ts';
import { describeOpenChange } from '../pipeline/schema/drift.ts';
import { counted, EXIT, grouped, type Terminal } from './terminal.ts';

const MOST_SHOWN = 5;

/** Says why the deployment cannot go on by itself, if that is so, and gives the exit status for it. */
export function reportOutcome(terminal: Terminal, status: Status): number {
  const { abends, trails, state } = status;
  for (const change of status.schemaChanges.slice(0, MOST_SHOWN)) terminal.warn(describeOpenChange(change));
  // Several threads often meet one cause, and the earliest place is the one to look at.
  const causes = new Map(abends.toReversed().map((abend) => [abend.kind + abend.message, abend]));
  for (const abend of [...causes.values()].reverse().slice(0, MOST_SHOWN)) terminal.fail(abend);
  if (abends.length > 0) return EXIT.abended;
  if (state !== 'waiting') return EXIT.done;
  const missing = [...new Set(trails.flatMap(({ waitingFor }) => waitingFor ?? []))];
  for (const name of missing.slice(0, MOST_SHOWN)) terminal.say(`Waiting for ${name}, which is missing.`);
  if (missing.length > MOST_SHOWN) terminal.say(`${counted(missing.length - MOST_SHOWN, 'more trail')} wait too.`);
  terminal.say("  Add it and it goes on. If the trail begins later, set the trail's `start`.");
  return EXIT.waiting;
}

/** Empty if the source has given neither a time nor a CSN. */
export function describePoint({ time, csn }: Status['through']): string {
  return [time, csn && `CSN ${csn}`].filter(Boolean).join(', ');
}

export function describeBarriers({ barriers }: Status['totals']): string {
  const counts = Object.entries(barriers).map(([cause, count]) => `${grouped(count)} for ${cause}`);
  return counts.join(', ') || 'none';
}
