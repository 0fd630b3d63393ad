import { TrailError } from '../../base/errors.ts';
import type { CommitMark, TrailEvent } from '../formats/event.ts';
import {
  afterSpill,
  type Changes,
  type Committed,
  type EventPlace,
  type Logged,
  type OpenTransaction,
  type Spilled,
} from './transaction.ts';

/** A source that gives every commit one CSN must not fill the state with their XIDs. */
const MOST_XIDS_AT_CSN = 50_000;

/** An event that belongs to no transaction. */
export type Notice = Exclude<TrailEvent, { type: 'change' | 'begin' | 'commit' | 'rollback' }>;

/** Takes what a trail is read into. A call that throws must have had no effect, since its event will be given again. */
export interface Sink {
  commit(transaction: Committed): void;
  /** The producer has sent a transaction a second time. */
  repeated(): void;
  notice(event: Notice, place: EventPlace): void;
  nowMs(): number;
}

export interface SavedAssembler {
  readonly open: readonly OpenTransaction[];
  readonly csn?: string;
  readonly xidsAtCsn?: readonly string[];
  readonly timeMs?: number;
}

type Growing = { -readonly [Field in keyof OpenTransaction]: OpenTransaction[Field] } & { held: Logged[] };

/**
 * Turns one trail's events into committed transactions. A change is mapped only at its commit, so what was held since
 * the last event that went to the sink can be taken back, and the user can then mend the line at fault.
 */
export class Assembler<Bookmark = unknown> {
  readonly #open: Map<string, Growing>;
  readonly #xidsAtCsn: Set<string>;
  #csn: string | undefined;
  #timeMs: number | undefined;
  #heldBytes = 0;
  #undos: (() => void)[] = [];
  /** The caller's place before the first of `#undos`. */
  #bookmark: Bookmark | undefined;

  constructor(saved: SavedAssembler = { open: [] }) {
    this.#open = new Map(saved.open.map((one) => [one.xid, { ...one, held: [...one.held] }]));
    this.#timeMs = saved.timeMs;
    this.#csn = saved.csn;
    this.#xidsAtCsn = new Set(saved.xidsAtCsn);
    for (const { heldBytes } of saved.open) this.#heldBytes += heldBytes;
  }

  get open(): OpenTransaction[] {
    return [...this.#open.values()];
  }

  /** The latest commit time that the trail has shown. */
  get timeMs(): number | undefined {
    return this.#timeMs;
  }

  get heldBytes(): number {
    return this.#heldBytes;
  }

  save(): SavedAssembler {
    return { open: this.open, csn: this.#csn, xidsAtCsn: [...this.#xidsAtCsn], timeMs: this.#timeMs };
  }

  /**
   * Gives `again` if the event only ended another transaction, and must be given once more. `bookmark` is the caller's
   * place before the event. An event that throws has had no effect.
   */
  take(event: TrailEvent, place: EventPlace, bookmark: Bookmark, sink: Sink): 'taken' | 'again' {
    if (this.#undos.length === 0) this.#bookmark = bookmark;
    switch (event.type) {
      case 'change':
        return this.#change(event, place, sink);
      case 'begin':
        this.#begin(event.xid, event.mark, place, sink);
        return 'taken';
      case 'commit':
        this.#commit(event.xid, this.#open.get(event.xid), event.mark, place, sink);
        return 'taken';
      case 'rollback':
        this.#close(event.xid);
        break;
      default:
        sink.notice(event, place);
        if (event.type === 'heartbeat') this.#passTime(event.timeMs);
    }
    this.keep();
    return 'taken';
  }

  /** Takes back what can be taken back, and gives the place from which to read it again. */
  rewind(): { readonly bookmark: Bookmark } | undefined {
    if (this.#undos.length === 0) return undefined;
    for (const undo of this.#undos.splice(0).reverse()) undo();
    return { bookmark: this.#bookmark as Bookmark };
  }

  /** Makes all that is held final. */
  keep(): void {
    if (this.#undos.length > 0) this.#undos = [];
  }

  /** Lets go of the changes that have been spilled. */
  release(spilled: Spilled): void {
    this.keep();
    for (const transaction of this.#open.values()) {
      if (!spilled.has(transaction)) continue;
      this.#heldBytes -= transaction.heldBytes;
      this.#open.set(transaction.xid, afterSpill(transaction, spilled));
    }
  }

  #change(event: TrailEvent & { type: 'change' }, place: EventPlace, sink: Sink): 'taken' | 'again' {
    const { xid, mark, change } = event;
    for (const other of event.endsOthers ? this.#open.values() : []) {
      if (other.xid === xid) continue;
      this.#commit(other.xid, other, other.mark ?? {}, place, sink);
      return 'again';
    }
    const { segment, line, format, bytes } = place;
    const logged: Logged = { change, segment, line, format };
    const open = xid === undefined ? undefined : this.#open.get(xid);
    if (xid === undefined || (event.ifBegun && !open)) {
      const content = { changes: 1, bytes, mayShift: false, spills: [], held: [logged], heldBytes: bytes };
      this.#commit(undefined, content, mark ?? {}, place, sink);
    } else {
      const transaction = open ?? this.#begin(xid, mark, place, sink);
      this.#hold(transaction, logged, bytes);
      transaction.mark = mark;
    }
    return 'taken';
  }

  #begin(xid: string, mark: CommitMark | undefined, { segment, line }: EventPlace, sink: Sink): Growing {
    // What an earlier try at the transaction left is dropped, and that cannot be taken back.
    if (this.#close(xid)) this.keep();
    else this.#undos.push(() => this.#close(xid));
    const transaction: Growing = {
      xid,
      began: { segment, line },
      beganMs: mark?.timeMs ?? sink.nowMs(),
      changes: 0,
      bytes: 0,
      mayShift: false,
      spills: [],
      held: [],
      heldBytes: 0,
    };
    this.#open.set(xid, transaction);
    return transaction;
  }

  #hold(transaction: Growing, logged: Logged, bytes: number): void {
    transaction.held.push(logged);
    transaction.mayShift ||= logged.change.op === 'update' || logged.change.op === 'delete';
    this.#count(transaction, 1, bytes);
    this.#undos.push(() => {
      transaction.held.pop();
      this.#count(transaction, -1, -bytes);
    });
  }

  #count(transaction: Growing, changes: number, bytes: number): void {
    transaction.changes += changes;
    transaction.bytes += bytes;
    transaction.heldBytes += bytes;
    this.#heldBytes += bytes;
  }

  /** False if it was not open. */
  #close(xid: string): boolean {
    this.#heldBytes -= this.#open.get(xid)?.heldBytes ?? 0;
    return this.#open.delete(xid);
  }

  #commit(
    xid: string | undefined,
    content: Changes | undefined,
    mark: CommitMark,
    place: EventPlace,
    sink: Sink,
  ): void {
    if (this.#isRepeat(xid, mark, place)) {
      sink.repeated();
    } else {
      if (content && content.changes > 0) sink.commit({ xid, mark, place, content });
      this.#passCommit(xid, mark);
    }
    if (xid !== undefined) this.#close(xid);
    this.keep();
  }

  /** True if the producer has sent this commit before. Throws if it is old by its CSN, and new by its time. */
  #isRepeat(xid: string | undefined, { csn, csnRises, timeMs }: CommitMark, place: EventPlace): boolean {
    if (!csnRises || csn === undefined || this.#csn === undefined) return false;
    const isOld = csn === this.#csn ? xid !== undefined && this.#xidsAtCsn.has(xid) : isBelow(csn, this.#csn);
    if (isOld && timeMs !== undefined && this.#timeMs !== undefined && timeMs > this.#timeMs) {
      const message = `the CSN went back from ${this.#csn} to ${csn} while time went on, so the source was reset`;
      throw new TrailError('sourceReset', message).at(place);
    }
    return isOld;
  }

  #passCommit(xid: string | undefined, { csn, csnRises, timeMs }: CommitMark): void {
    this.#passTime(timeMs);
    if (!csnRises || csn === undefined) return;
    if (csn !== this.#csn || this.#xidsAtCsn.size >= MOST_XIDS_AT_CSN) this.#xidsAtCsn.clear();
    this.#csn = csn;
    if (xid !== undefined) this.#xidsAtCsn.add(xid);
  }

  #passTime(timeMs: number | undefined): void {
    if (timeMs !== undefined && timeMs > (this.#timeMs ?? 0)) this.#timeMs = timeMs;
  }
}

function isBelow(a: string, b: string): boolean {
  return a.length === b.length ? a < b : a.length < b.length;
}
