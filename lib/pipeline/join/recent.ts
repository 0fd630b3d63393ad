// Debezium delivers at least once, and each topic may repeat another stretch. Whatever is not known to be a repeat is
// new. A row that is wrongly dropped leaves its END waiting, and an END its rows, so no single mistake here is silent.
import { isRowChange, type SourcePosition, type TrailEvent } from '../formats/event.ts';
import type { ChangeEvent } from '../read/halves.ts';
import { comparePositions } from '../schema/history.ts';
import type { LastTaken, Queued } from './lane.ts';

const MORE_OF_ONE_TIME = 10;

export type EndEvent = TrailEvent & { readonly type: 'commit' };

/** A transaction that needs no more planning, unless it `isPartial`. */
export interface Planned {
  readonly xid: string;
  readonly timeMs?: number;
  /** The `at` of its highest position. Absent if none of its rows gave one, or if only its END has come again. */
  readonly highest?: string;
  readonly isPartial?: boolean;
}

export interface SavedRecent {
  readonly planned: readonly Planned[];
  /** The latest time of a transaction that is no longer among them. */
  readonly forgottenMs?: number;
  /** The tables whose events an END has counted. */
  readonly counted: readonly string[];
}

/** The last transactions that were planned. Older repeats are known by their place in the order of commits. */
export class Recent {
  readonly #planned: Map<string, Planned>;
  readonly #counted: Set<string>;
  readonly #most: number;
  #trimAt: number;
  #forgottenMs: number | undefined;

  constructor(saved: SavedRecent, most: number) {
    this.#planned = new Map(saved.planned.map((one) => [one.xid, one]));
    this.#counted = new Set(saved.counted);
    this.#forgottenMs = saved.forgottenMs;
    this.#most = Math.max(most, 1);
    this.#trimAt = this.#most;
  }

  has(xid: string): boolean {
    return this.#planned.has(xid);
  }

  add(planned: Planned): void {
    this.#planned.delete(planned.xid);
    this.#planned.set(planned.xid, planned);
    // A walk over the map is slow after many deletions, so the oldest are forgotten in batches.
    if (this.#planned.size > this.#trimAt) this.#trim(planned);
  }

  noteCounted(collection: string): void {
    this.#counted.add(collection);
  }

  /** `last` is that of the row's lane. */
  repeatsRow({ xid = '', counted, position, mark }: ChangeEvent, last: LastTaken | undefined): boolean {
    const { order, rank, collection = '' } = counted ?? {};
    if (last?.xid === xid && order !== undefined && order <= (last.order ?? 0) && !isPast(position, last.position))
      return true;
    if (isBehind(rank, mark?.timeMs, last)) return true;
    const planned = this.#planned.get(xid);
    if (!planned || planned.isPartial || !this.#counted.has(collection)) return false;
    if (planned.highest !== undefined) return !isPast(position, position && { ...position, at: planned.highest });
    return last !== undefined && !isPast(position, last.highest);
  }

  /** `last` is that of the END's lane. Where its rank shows it, the rows that come again with it are known too. */
  repeatsEnd({ xid, rank, mark: { timeMs } }: EndEvent, last: LastTaken | undefined): boolean {
    if (this.#planned.has(xid) || last?.xid === xid) return true;
    if (comparePositions(rank, last?.rank) === undefined)
      return timeMs !== undefined && timeMs <= (this.#forgottenMs ?? 0) && timeMs < (last?.timeMs ?? 0);
    if (!isBehind(rank, timeMs, last)) return false;
    this.add({ xid, timeMs });
    return true;
  }

  save(): SavedRecent {
    return { planned: [...this.#planned.values()], forgottenMs: this.#forgottenMs, counted: [...this.#counted] };
  }

  /** Oracle's ENDs can be ordered only by their times, in whole seconds, so more are kept of the latest time. */
  #trim(latest: Planned): void {
    for (const { xid, timeMs } of this.#planned.values()) {
      if (this.#planned.size <= this.#most * (timeMs === latest.timeMs ? MORE_OF_ONE_TIME : 1)) break;
      this.#planned.delete(xid);
      this.#forgottenMs = Math.max(timeMs ?? 0, this.#forgottenMs ?? 0);
    }
    this.#trimAt = this.#planned.size * 1.25;
  }
}

/** What a lane knows once this event of a transaction has been taken from it. */
export function lastAfter(last: LastTaken | undefined, event: Queued['event']): LastTaken {
  const { xid = '', mark } = event;
  const timeMs = Math.max(last?.timeMs ?? 0, mark?.timeMs ?? 0) || undefined;
  if (event.type === 'commit') return { xid, rank: event.rank, timeMs };
  const { position, counted } = event;
  const { order, rank, collection } = counted ?? {};
  return { xid, order, rank, collection, position, highest: higherOf(last?.highest, position), timeMs };
}

/** A truncate or DDL among a table's rows is known by its position alone. A snapshot's row may be new wherever it stands. */
export function repeatsStatement({ change, position, mark }: ChangeEvent, last: LastTaken | undefined): boolean {
  return !isRowChange(change) && isBehind(position, mark?.timeMs, last && { ...last, rank: last.highest });
}

/** What a lane knows once a change of no transaction has been taken from it. */
export function lastAfterLone(last: LastTaken | undefined, { position }: ChangeEvent): LastTaken | undefined {
  return last && !isPast(position, last.highest) ? { ...last, mayBeUndone: true } : last;
}

export function higherOf(known: SourcePosition | undefined, next: SourcePosition | undefined): typeof known {
  return (comparePositions(next, known) ?? 1) > 0 ? (next ?? known) : known;
}

export function isPast(position: SourcePosition | undefined, other: SourcePosition | undefined): boolean {
  return position !== undefined && other !== undefined && (comparePositions(position, other) ?? 1) > 0;
}

/** Positions start again when a source fails over, so a lower one counts only if time has not gone on. */
function isBehind(rank: SourcePosition | undefined, timeMs: number | undefined, last: LastTaken | undefined): boolean {
  return (comparePositions(rank, last?.rank) ?? 0) < 0 && (timeMs ?? 0) <= (last?.timeMs ?? Infinity);
}
