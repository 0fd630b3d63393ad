// A repair makes up for the changes that were left out before it. `retry` must not take those again, since the trail
// would then undo what the export has said of their rows.
import type { Items } from '../../base/ports.ts';
import { commitState, putRecord, readRecords } from '../../state/record.ts';
import { SETTLED_FORM } from '../../state/stored/repairs.ts';
import type { Engine } from '../../workers/engine.ts';
import { listConflicts } from '../conflicts.ts';
import type { Expected } from './expected.ts';

/** With more, the item could grow too large, and the repair settles nothing. */
const MOST_EXCEPTIONS = 100;

/** The changes of one table that were left out, and that a repair has made up for. */
export interface Settled {
  /** The time of the last one's conflict record. The command's own clock may differ from that. */
  readonly throughMs: number;
  /** The places of those that it could not make up for either. */
  readonly except: readonly string[];
}

interface Stored extends Settled {
  /** How it stood before the last repair that wrote anything, which an undo goes back to. */
  readonly earlier?: Settled;
}

const NOTHING: Stored = { throughMs: 0, except: [] };

/** To be asked before anything is compared. Undefined if there is no record. */
export async function newestRecordMs(engine: Engine): Promise<number | undefined> {
  return (await listConflicts(engine, {}).next()).value?.timeMs;
}

export async function settle(
  { items }: Engine,
  all: readonly Expected[],
  now: Settled,
  hasWritten: boolean,
): Promise<void> {
  for (const { table, lacking, keeping } of all) {
    const isWhole = lacking.length === 0 && !keeping?.isByHook && now.except.length <= MOST_EXCEPTIONS;
    await change(items, table.state.source, ({ earlier, ...before }) => ({
      ...(isWhole ? now : before),
      earlier: hasWritten ? before : earlier,
    }));
  }
}

export async function unsettle({ items }: Engine, sources: readonly string[]): Promise<void> {
  for (const source of sources) await change(items, source, ({ earlier }) => ({ ...(earlier ?? NOTHING), earlier }));
}

export async function readSettled({ items }: Engine, sources: readonly string[]): Promise<Map<string, Settled>> {
  const records = await readRecords<Stored>(items, SETTLED_FORM, sources.map(idOf));
  return new Map(sources.map((source, index) => [source, records[index] ?? NOTHING]));
}

export function isSettled({ throughMs, except }: Settled = NOTHING, place: string, timeMs: number): boolean {
  return timeMs <= throughMs && !except.includes(place);
}

async function change(items: Items, source: string, next: (stored: Stored) => Stored): Promise<void> {
  const [stored = NOTHING] = await readRecords<Stored>(items, SETTLED_FORM, [idOf(source)]);
  await commitState(items, [putRecord(idOf(source), next(stored))]);
}

function idOf(source: string): string {
  return `settled#${source}`;
}
