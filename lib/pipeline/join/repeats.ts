// Debezium delivers at least once, and each topic may repeat another stretch. Whatever is not known to be a repeat is
// new. Positions start again when a source fails over, so a lower one counts only if time has not gone on.
import { isRowChange, type SourcePosition } from '../formats/event.ts';
import type { ChangeEvent } from '../read/halves.ts';
import { type Gathering, orderOf } from './gathering.ts';
import type { EndEvent, LaneNotes, LastTaken } from './lane.ts';
import { higherOf, isBelow, isPast } from './positions.ts';

const MORE_OF_ONE_TIME = 10;

/** A transaction that needs no more planning, unless it `isPartial`. */
export interface Planned {
  readonly xid: string;
  readonly timeMs?: number;
  /** The `at` of its gathering's positions. Absent if none of its rows gave one, or if only its END has come again. */
  readonly lowest?: string;
  readonly highest?: string;
  readonly isPartial?: boolean;
}

export interface SavedRecent {
  readonly planned: readonly Planned[];
  /** The latest time of a transaction that has been read, and is not among them. */
  readonly forgottenMs?: number;
  /** The tables whose events an END has counted. */
  readonly counted: readonly string[];
}

/** The last transactions that were planned. Older repeats are known by their ranks. */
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

  /** `last` is that of the row's lane, and `open` is its transaction, if that is being gathered. */
  repeatsRow(row: ChangeEvent, last: LastTaken | undefined, open: Gathering | undefined): boolean {
    const { xid = '', counted, position, mark } = row;
    const { order = Number.POSITIVE_INFINITY, rank, collection = '' } = counted ?? {};
    if (last?.xid === xid && order <= (last.order ?? 0) && !isPast(position, last.position)) return true;
    if (isBehind(rank, mark?.timeMs, last)) return true;
    // A row with no key may come again in another lane, so the rest goes by its transaction.
    if (open && orderOf(open, row) <= open.order && isWithin(position, open.lowest, open.highest)) return true;
    const planned = this.#planned.get(xid);
    if (!planned || planned.isPartial || !this.#counted.has(collection)) return false;
    if (planned.highest === undefined)
      return last !== undefined && !isPast(position, last.highest) && !isLater(mark?.timeMs, last);
    const [lowest, highest] = [planned.lowest, planned.highest].map((at) =>
      at ? position && { ...position, at } : undefined,
    );
    return isWithin(position, lowest, highest);
  }

  repeatsEnd({ xid, rank, mark: { timeMs } }: EndEvent, { ends = [] }: LaneNotes): boolean {
    const last = ends.find((one) => one.rank?.clock === rank?.clock);
    if (this.#planned.has(xid) || last?.xid === xid) return true;
    if (this.#forgottenMs === undefined || (timeMs ?? 0) > this.#forgottenMs) return false;
    return rank ? isBehind(rank, timeMs, last) : timeMs !== undefined && timeMs < (last?.timeMs ?? 0);
  }

  /** Where its rank has shown an END to be a repeat, the rows that come again with it are known too. */
  noteRepeat({ xid, rank, mark: { timeMs } }: EndEvent): void {
    if (rank && !this.has(xid)) this.add({ xid, timeMs });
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

/** A truncate or DDL among a table's rows is known by its position alone. A snapshot's row may be new wherever it stands. */
export function repeatsStatement({ change, position, mark }: ChangeEvent, last: LastTaken | undefined): boolean {
  return !isRowChange(change) && isBehind(position, mark?.timeMs, last && { ...last, rank: last.highest });
}

/** Notes a change that has been taken from a lane, and is no repeat. */
export function noteChange(notes: LaneNotes, { xid = '', counted, position, mark }: ChangeEvent): void {
  const { last } = notes;
  if (counted) {
    const { order, rank, collection } = counted;
    const highest = higherOf(last?.highest, position);
    notes.last = { xid, order, rank, collection, position, highest, timeMs: latestOf(last, mark?.timeMs) };
  } else if (last && !isPast(position, last.highest) && !isLater(mark?.timeMs, last)) {
    notes.last = { ...last, mayBeUndone: true };
  }
}

export function noteEnd(notes: LaneNotes, { xid, rank, mark }: EndEvent): void {
  const { ends = [] } = notes;
  const last = ends.find((one) => one.rank?.clock === rank?.clock);
  notes.ends = [...ends.filter((one) => one !== last), { xid, rank, timeMs: latestOf(last, mark.timeMs) }];
}

function latestOf(last: LastTaken | undefined, timeMs: number | undefined): number | undefined {
  return Math.max(last?.timeMs ?? 0, timeMs ?? 0) || undefined;
}

/** A connector that is restarted amid a transaction may count from 1 again, and its END then counts only the rest. */
function isWithin(position?: SourcePosition, lowest?: SourcePosition, highest?: SourcePosition): boolean {
  return !isBelow(position, lowest) && !isPast(position, highest);
}

function isBehind(rank: SourcePosition | undefined, timeMs: number | undefined, last: LastTaken | undefined): boolean {
  return isBelow(rank, last?.rank) && !isLater(timeMs, last);
}

function isLater(timeMs: number | undefined, last: LastTaken | undefined): boolean {
  return (timeMs ?? 0) > (last?.timeMs ?? Number.POSITIVE_INFINITY);
}
