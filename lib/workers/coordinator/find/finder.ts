import type { ObjectInfo } from '../../../base/ports.ts';
import { baseName, DMS_LOAD, DMS_TRANSACTIONS, rankOf, type TrailName, trailOf } from '../../../pipeline/read/order.ts';
import type { Gap } from '../../../state/notes.ts';
import { listAll } from '../../../state/objects.ts';
import type { Engine } from '../../engine.ts';
import { Cursor } from '../read/cursor.ts';
import { type QueueContext, SegmentQueue } from './segment-queue.ts';

export interface NextSegment {
  readonly queue: SegmentQueue;
  readonly segment: ObjectInfo;
}

interface Waiting {
  readonly queue: SegmentQueue;
  readonly missing?: string;
  readonly settlesMs?: number;
  /** It waits for other trails. */
  readonly isAfter?: boolean;
}

/** Which trails may have something to read, and whose turn it is. Its work grows with those, not with the bucket. */
export class Finder implements QueueContext {
  readonly engine: Engine;
  /** Segments that are not ahead of their trail's cursor, and have yet to be checked against the ledger. */
  readonly suspects = new Map<string, ObjectInfo | undefined>();
  /** How many replays it has ended for want of segments. */
  endedReplays = 0;
  readonly #cursors: Map<string, Cursor>;
  readonly #pending = new Map<string, SegmentQueue>();
  readonly #waiting = new Map<string, Waiting>();
  /** The `after` prefixes that have been listed, so that no trail under them is unknown. */
  readonly #listed = new Set<string>();
  #hasMoved = false;

  constructor(engine: Engine, cursors: Map<string, Cursor>) {
    this.engine = engine;
    this.#cursors = cursors;
    for (const { main, replay } of cursors.values()) {
      if (main.reading && (replay || !main.reading.isDone)) this.look(main.reading.key);
    }
  }

  get cursors(): Iterable<Cursor> {
    return this.#cursors.values();
  }

  /** The trails that may be behind. */
  get behind(): SegmentQueue[] {
    return [...this.#pending.values(), ...[...this.#waiting.values()].map(({ queue }) => queue)];
  }

  get gaps(): Gap[] {
    return [...this.#waiting].flatMap(([trail, { missing }]) => (missing === undefined ? [] : [{ trail, missing }]));
  }

  /** When the first segment that is settling can be read. */
  get settlesMs(): number | undefined {
    const times = [...this.#waiting.values()].flatMap(({ settlesMs }) => settlesMs ?? []);
    return times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined;
  }

  trailOf(key: string): TrailName | undefined {
    const name = this.#nameOf(key);
    const start = name?.settings.start;
    if (!name || start === undefined) return name;
    const own = start.includes('/') ? key : baseName(key);
    return rankOf(own, name.order) < rankOf(start, name.order) ? undefined : name;
  }

  cursorOf(name: TrailName): Cursor {
    const cursor = this.#cursors.get(name.id) ?? Cursor.of(name);
    this.#cursors.set(name.id, cursor);
    return cursor;
  }

  /** Takes note of an object that was written or listed. `isChecked` if it cannot be late or rewritten. */
  note(key: string, info?: ObjectInfo, isChecked = false): void {
    const name = this.trailOf(key);
    if (!name) return;
    const cursor = this.cursorOf(name);
    const { reading } = cursor.main;
    if (key === reading?.key && info?.etag === reading.etag && reading.isDone) return;
    const [rank, at] = [cursor.rank(key), cursor.rankAt(cursor.main)];
    if (rank < at && !isChecked) this.suspects.set(key, info);
    if (rank < at && !cursor.replay) return;
    if (reading && key < reading.key && rank > at && !DMS_LOAD.test(baseName(reading.key))) cursor.isUnsorted = true;
    this.#enlist(name, key).refresh(key);
  }

  /** Takes up the keys that were left in the notes. */
  recall(keys: readonly string[]): void {
    for (const key of keys) {
      this.note(key);
      this.look(key);
    }
  }

  /** Has the trail of this key listed again. */
  look(key: string): void {
    const name = this.#nameOf(key);
    if (name) this.#enlist(name, key).refresh();
  }

  suspect(info: ObjectInfo): void {
    this.suspects.set(info.key, info);
  }

  /** Looks again at the trails that wait: at all of them, or at those for which time or other trails have moved. */
  retry(which: 'all' | 'due'): void {
    const nowMs = this.engine.runtime.nowMs();
    if (which === 'all') this.#listed.clear();
    for (const { queue, settlesMs = Number.POSITIVE_INFINITY, isAfter } of [...this.#waiting.values()]) {
      if (which === 'all' || isAfter || settlesMs <= nowMs) this.#enlist(queue.name, queue.hint).refresh();
    }
  }

  /** The segment to read next. A trail keeps its turn until `finish`. */
  async next(): Promise<NextSegment | undefined> {
    for (;;) {
      const [queue] = this.#pending.values();
      if (queue) {
        const segment = await this.#nextOf(queue);
        if (segment) return { queue, segment };
      } else if (this.#hasMoved) {
        this.#hasMoved = false;
        this.retry('due');
      } else return undefined;
    }
  }

  /** Ends a trail's turn. */
  finish(queue: SegmentQueue): void {
    this.#pending.delete(queue.name.id);
    this.#pending.set(queue.name.id, queue);
    this.#hasMoved = true;
  }

  /** Takes the trail off the pending ones if it has nothing to read now. */
  async #nextOf(queue: SegmentQueue): Promise<ObjectInfo | undefined> {
    const { name, cursor } = queue;
    const next = await queue.next();
    const hold =
      'segment' in next ? (this.#heldByLoad(next.segment.key) ?? (await this.#heldByAfter(name))) : undefined;
    if ('segment' in next && !hold) return next.segment;
    if ('isEmpty' in next && cursor.replay) {
      this.engine.telemetry.warn(`the replay of ${queue.hint}'s trail ended early: its later segments are gone`);
      cursor.replay = undefined;
      this.endedReplays++;
      queue.refresh();
      return undefined;
    }
    this.#pending.delete(name.id);
    if (!('isEmpty' in next)) this.#waiting.set(name.id, { queue, ...next, ...hold });
    return undefined;
  }

  /** With PreserveTransactions, DMS writes the changes to another folder than the loads, which must still come first. */
  #heldByLoad(key: string): Omit<Waiting, 'queue'> | undefined {
    if (!DMS_TRANSACTIONS.test(baseName(key))) return undefined;
    const own = this.trailOf(key)?.id;
    const loads = this.behind.filter(({ name, hint }) => name.id !== own && DMS_LOAD.test(baseName(hint)));
    this.#hasMoved ||= loads.some(({ name }) => this.#pending.has(name.id));
    return loads.length > 0 ? { isAfter: true } : undefined;
  }

  async #heldByAfter({ id, settings: { after } }: TrailName): Promise<Omit<Waiting, 'queue'> | undefined> {
    if (after === undefined) return undefined;
    const isAwaited = (trail: string, key = ''): boolean => trail !== id && key.startsWith(after);
    if (!this.#cursors.get(id)?.main.reading && !this.#listed.has(after)) {
      this.#listed.add(after);
      for await (const page of listAll(this.engine.segments, after)) {
        for (const info of page) this.note(info.key, info, true);
      }
    }
    if (this.behind.some(({ name, hint }) => isAwaited(name.id, hint))) {
      this.#hasMoved ||= [...this.#pending.values()].some(({ name, hint }) => isAwaited(name.id, hint));
      return { isAfter: true };
    }
    const hasBegun = [...this.#cursors.values()].some(({ trail, main }) => isAwaited(trail, main.reading?.key));
    return hasBegun ? undefined : { isAfter: true, missing: after };
  }

  /** Unlike `trailOf`, it also names the trail of a key before `start`. */
  #nameOf(key: string): TrailName | undefined {
    return trailOf(this.engine.config, key, (id) => this.#cursors.get(id)?.order === 'sequence');
  }

  #enlist(name: TrailName, key: string): SegmentQueue {
    const queue =
      this.#pending.get(name.id) ??
      this.#waiting.get(name.id)?.queue ??
      new SegmentQueue(this, name, this.cursorOf(name), key);
    this.#waiting.delete(name.id);
    this.#pending.set(name.id, queue);
    return queue;
  }
}
