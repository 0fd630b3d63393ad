// Debezium delivers at least once, and each topic may repeat another stretch. Whatever is not known to be a repeat is
// new. A row that is wrongly dropped leaves its END waiting, and an END its rows, so no single mistake here is silent.
import type { SourcePosition, TrailEvent } from '../formats/event.ts';
import type { ChangeEvent } from '../read/halves.ts';
import { comparePositions } from '../schema/history.ts';
import type { LastTaken, Queued } from './lane.ts';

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
  #forgottenMs: number | undefined;

  constructor(saved: SavedRecent, most: number) {
    this.#planned = new Map(saved.planned.map((one) => [one.xid, one]));
    this.#counted = new Set(saved.counted);
    this.#forgottenMs = saved.forgottenMs;
    this.#most = most;
  }

  has(xid: string): boolean {
    return this.#planned.has(xid);
  }

  add(planned: Planned): void {
    this.#planned.delete(planned.xid);
    this.#planned.set(planned.xid, planned);
  }

  noteCounted(collection: string): void {
    this.#counted.add(collection);
  }

  /** Keeps to its size, and never forgets the latest. That is done in batches, since it takes a walk over the map. */
  trim(): void {
    if (this.#planned.size <= this.#most * 1.25 + 1) return;
    for (const { xid, timeMs = 0 } of this.#planned.values()) {
      if (this.#planned.size <= Math.max(this.#most, 1)) return;
      this.#planned.delete(xid);
      this.#forgottenMs = Math.max(timeMs, this.#forgottenMs ?? 0);
    }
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
    if (comparePositions(rank, last?.rank) === undefined) return (timeMs ?? Infinity) < (this.#forgottenMs ?? 0);
    if (!isBehind(rank, timeMs, last)) return false;
    this.add({ xid, timeMs });
    return true;
  }

  save(): SavedRecent {
    return { planned: [...this.#planned.values()], forgottenMs: this.#forgottenMs, counted: [...this.#counted] };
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
