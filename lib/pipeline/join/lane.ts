import type { SourcePosition, TrailEvent } from '../formats/event.ts';
import type { EventPlace, SpillRef } from '../read/transaction.ts';

/** The first page of every lane is in memory, so pages are small. */
const PAGE_BYTES = 128 * 1024;

/** A change, or the end of a transaction, that has been read and waits for its turn. */
export interface Queued {
  readonly event: TrailEvent & { readonly type: 'change' | 'commit' };
  readonly place: EventPlace;
}

/** A place between two events of a trail: before the one with this index. */
export type Boundary = Pick<EventPlace, 'segment' | 'record' | 'index'>;

/** What a lane's first event waits for. */
export interface Wait {
  readonly topic: string;
  readonly xid: string;
  readonly timeMs?: number;
}

/** The last event of a transaction that was taken from a lane. */
export interface LastTaken {
  readonly xid: string;
  readonly order?: number;
  readonly rank?: SourcePosition;
  readonly position?: SourcePosition;
  readonly collection?: string;
  /** The highest position, and the latest time, of any such event. */
  readonly highest?: SourcePosition;
  readonly timeMs?: number;
  /** True if an older change has come since, such as a snapshot's row again. The rows that come again after it mend that. */
  readonly mayBeUndone?: boolean;
}

/** What is known of a lane beside its events. */
export interface LaneNotes {
  /** How many events have ever been put in, taken out, and planned. */
  pushed: number;
  taken: number;
  planned: number;
  last?: LastTaken;
  /** The place after the last event that was taken. */
  takenTo?: Boundary;
  /** All before this is planned. It stands still while a transaction that has events from here is open. */
  plannedTo?: Boundary;
  /** The latest source time that is planned. */
  timeMs?: number;
  /** True from a record that was left out until the next event, whose time then becomes `lostBeforeMs`. */
  hasHole?: boolean;
  lostBeforeMs?: number;
  wait?: Wait;
}

export interface SavedLane {
  readonly notes: LaneNotes;
  readonly pages: readonly SpillRef[];
  /** How many events of the first page have been taken. */
  readonly skipped: number;
  readonly tail: readonly Queued[];
}

/**
 * The events of one trail that wait to be joined with those of others, in their order: first those in `pages`, which
 * are spills, and then the tail. A segment is always read to its end, so none has to be entered twice.
 */
export class Lane {
  readonly notes: LaneNotes;
  #pages: SpillRef[];
  #loaded: readonly Queued[] | undefined;
  #tail: Queued[];
  /** How many events have been taken of the first page or, with no page, of the tail. */
  #skipped: number;
  #heldBytes = 0;

  constructor(saved: SavedLane = { notes: { pushed: 0, taken: 0, planned: 0 }, pages: [], skipped: 0, tail: [] }) {
    this.notes = { ...saved.notes };
    this.#pages = [...saved.pages];
    this.#tail = [...saved.tail];
    this.#skipped = saved.skipped;
    for (const { place } of saved.tail) this.#heldBytes += place.bytes;
  }

  get isEmpty(): boolean {
    return this.notes.pushed === this.notes.taken;
  }

  /** Undefined if it is empty, or if its first page has to be loaded. */
  get head(): Queued | undefined {
    return (this.#pages.length > 0 ? this.#loaded : this.#tail)?.[this.#skipped];
  }

  get unloaded(): SpillRef | undefined {
    return this.#loaded ? undefined : this.#pages[0];
  }

  get pages(): readonly SpillRef[] {
    return this.#pages;
  }

  /** The bytes of the tail. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  push(queued: Queued): void {
    const { notes } = this;
    const { segment, record, index, bytes } = queued.place;
    const timeMs = queued.event.mark?.timeMs;
    if (notes.hasHole && timeMs !== undefined) Object.assign(notes, { hasHole: undefined, lostBeforeMs: timeMs + 1 });
    notes.plannedTo ??= { segment, record, index };
    notes.pushed++;
    this.#tail.push(queued);
    this.#heldBytes += bytes;
  }

  load(page: readonly Queued[]): void {
    this.#loaded = page;
  }

  /** Takes the head out. */
  shift(): void {
    const { segment, record, index, bytes } = (this.head as Queued).place;
    this.notes.takenTo = { segment, record, index: index + 1 };
    this.notes.taken++;
    this.notes.wait = undefined;
    const isPaged = this.#pages.length > 0;
    if (!isPaged) this.#heldBytes -= bytes;
    this.#skipped++;
    if (isPaged && !this.head) {
      this.#pages.shift();
      this.#loaded = undefined;
      this.#skipped = 0;
    } else if (!isPaged && this.#skipped * 2 >= this.#tail.length) this.#trimTail();
  }

  /** To be called when all that has been taken is planned. */
  settle(): void {
    this.notes.plannedTo = this.notes.takenTo ?? this.notes.plannedTo;
    this.notes.planned = this.notes.taken;
  }

  passTime(timeMs: number | undefined): void {
    if (timeMs !== undefined && timeMs > (this.notes.timeMs ?? 0)) this.notes.timeMs = timeMs;
  }

  /** Has the tail stored as pages, by a function that says at once where each will be. */
  spill(store: (page: readonly Queued[]) => SpillRef): void {
    this.#trimTail();
    let [page, bytes]: [Queued[], number] = [[], 0];
    for (const queued of this.#tail) {
      page.push(queued);
      bytes += queued.place.bytes;
      if (bytes < PAGE_BYTES && queued !== this.#tail.at(-1)) continue;
      if (this.#pages.length === 0) this.#loaded = page;
      this.#pages.push(store(page));
      [page, bytes] = [[], 0];
    }
    this.#tail = [];
    this.#heldBytes = 0;
  }

  save(): SavedLane {
    this.#trimTail();
    return { notes: { ...this.notes }, pages: [...this.#pages], skipped: this.#skipped, tail: [...this.#tail] };
  }

  #trimTail(): void {
    if (this.#pages.length > 0 || this.#skipped === 0) return;
    this.#tail = this.#tail.slice(this.#skipped);
    this.#skipped = 0;
  }
}
