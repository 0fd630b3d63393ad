import { type Place, TrailError } from '../../base/errors.ts';
import type { CommitMark } from '../formats/event.ts';
import type { Logged } from '../map/mapper.ts';

/** A source that gives every commit one CSN must not fill the state with their XIDs. */
const MOST_XIDS_AT_CSN = 50_000;

/** A run of one transaction's changes, in a spill object. */
export interface SpillRef {
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

export interface OpenTransaction {
  readonly xid: string;
  readonly began: Place;
  /** The source's time if it gave one, or else when the first record was read. */
  readonly beganMs: number;
  changes: number;
  bytes: number;
  /** True once it holds an update or a delete, without which no key can shift. */
  mayShift: boolean;
  /** Its changes are those in `spills`, then those in `held`. */
  spills: SpillRef[];
  held: Logged[];
  heldBytes: number;
  /** Of its latest change, for a commit that never comes. */
  mark?: CommitMark;
}

export interface SavedAssembler {
  readonly open: readonly OpenTransaction[];
  readonly csn?: string;
  readonly xidsAtCsn?: readonly string[];
  readonly timeMs?: number;
}

/** One trail's open transactions, and its last commit. */
export class Assembler {
  readonly open: Map<string, OpenTransaction>;
  /** The latest commit time that the trail has shown. */
  timeMs: number | undefined;
  #csn: string | undefined;
  readonly #xidsAtCsn: Set<string>;

  constructor(saved: SavedAssembler = { open: [] }) {
    this.open = new Map(saved.open.map((transaction) => [transaction.xid, transaction]));
    this.timeMs = saved.timeMs;
    this.#csn = saved.csn;
    this.#xidsAtCsn = new Set(saved.xidsAtCsn);
  }

  save(): SavedAssembler {
    return { open: [...this.open.values()], csn: this.#csn, xidsAtCsn: [...this.#xidsAtCsn], timeMs: this.timeMs };
  }

  /** Drops whatever an earlier try at the transaction left. */
  begin(xid: string, { segment, line }: Place, beganMs: number): OpenTransaction {
    const transaction: OpenTransaction = {
      xid,
      began: { segment, line },
      beganMs,
      changes: 0,
      bytes: 0,
      mayShift: false,
      spills: [],
      held: [],
      heldBytes: 0,
    };
    this.open.set(xid, transaction);
    return transaction;
  }

  /** True if the producer has sent this commit before. Throws if it is old by its CSN, and new by its time. */
  isReplay(xid: string | undefined, { csn, csnRises, timeMs }: CommitMark): boolean {
    if (!csnRises || csn === undefined || this.#csn === undefined) return false;
    const isOld = csn === this.#csn ? xid !== undefined && this.#xidsAtCsn.has(xid) : isBelow(csn, this.#csn);
    if (isOld && timeMs !== undefined && this.timeMs !== undefined && timeMs > this.timeMs) {
      const message = `the CSN went back from ${this.#csn} to ${csn} while time went on, so the source was reset`;
      throw new TrailError('sourceReset', message);
    }
    return isOld;
  }

  committed(xid: string | undefined, { csn, csnRises, timeMs }: CommitMark): void {
    if (xid !== undefined) this.open.delete(xid);
    this.passTime(timeMs);
    if (!csnRises || csn === undefined) return;
    if (csn !== this.#csn || this.#xidsAtCsn.size >= MOST_XIDS_AT_CSN) this.#xidsAtCsn.clear();
    this.#csn = csn;
    if (xid !== undefined) this.#xidsAtCsn.add(xid);
  }

  passTime(timeMs: number | undefined): void {
    if (timeMs !== undefined && timeMs > (this.timeMs ?? 0)) this.timeMs = timeMs;
  }
}

export function hold(transaction: OpenTransaction, logged: Logged, bytes: number): void {
  transaction.held.push(logged);
  transaction.changes++;
  transaction.bytes += bytes;
  transaction.heldBytes += bytes;
  transaction.mayShift ||= logged.change.op === 'update' || logged.change.op === 'delete';
}

function isBelow(a: string, b: string): boolean {
  return a.length === b.length ? a < b : a.length < b.length;
}
