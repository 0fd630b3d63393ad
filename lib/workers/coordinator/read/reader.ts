import { isAbend } from '../../../base/errors.ts';
import { joinHalves } from '../../../pipeline/formats/debezium.ts';
import type { Entry, TrailEvent } from '../../../pipeline/formats/event.ts';
import { readSegment, START } from '../../../pipeline/read/segment.ts';
import type { Reading } from '../../../state/saved.ts';
import type { Engine } from '../../engine.ts';
import { segmentOf } from '../find/audit.ts';
import type { NextSegment } from '../find/finder.ts';
import type { Intake } from '../intake.ts';

/** One segment being read. It stays open across plans, and moves its trail's cursor as events are taken. */
export class Reader {
  readonly turn: NextSegment;
  readonly reading: Reading;
  /** Bytes taken since it was last set to 0. */
  bytesTaken = 0;
  readonly #engine: Engine;
  readonly #batches: AsyncGenerator<Entry[]>;
  /** Where the main track stands, if this is a replay that has come to its segment. */
  readonly #end: Reading | undefined;
  #entries: readonly Entry[] = [];
  #next = 0;
  /** Where the cursor was before the intake's recent holds. */
  #kept: Pick<Reading, 'position' | 'events'> | undefined;

  constructor(engine: Engine, turn: NextSegment) {
    const { queue, segment } = turn;
    const { cursor } = queue;
    const rank = cursor.rank(segment.key);
    const earlier = rank === cursor.rankAt(cursor.track) ? cursor.track.reading : undefined;
    const { position = START, events = 0 } = earlier ?? {};
    this.#engine = engine;
    this.turn = turn;
    this.reading = { key: segment.key, etag: segment.etag, position, events, isDone: false };
    this.#batches = readSegment(segmentOf(engine, segment, queue.name.settings), position, earlier?.etag);
    this.#end = cursor.replay && rank === cursor.rankAt(cursor.main) ? cursor.main.reading : undefined;
  }

  /** Gives the intake events until `mustPause`, or until those in hand run out. False at the segment's end. */
  async read(intake: Intake, mustPause: () => boolean): Promise<boolean> {
    if (this.#next >= this.#entries.length && !this.#hasCaughtUp()) {
      const batch = await this.#batches.next();
      if (batch.done) return this.#finish();
      this.#entries = await this.#joinedAcross(batch.value);
      this.#next = 0;
    }
    if (!this.#kept) intake.recent.keep();
    try {
      while (this.#next < this.#entries.length && this.#take(this.#entries[this.#next] as Entry, intake, mustPause))
        this.#next++;
    } catch (error) {
      if (isAbend(error) && error.kind !== 'unreadableRecord') {
        intake.recent.undo();
        Object.assign(this.reading, this.#kept);
      }
      throw error;
    }
    return this.#hasCaughtUp() ? this.#finish() : true;
  }

  async close(): Promise<void> {
    await this.#batches.return(undefined).catch((error: unknown) => {
      if (!isAbend(error)) throw error;
    });
  }

  /**
   * A sink can end a segment between the halves of a Debezium key change. If the create lacks a value that only the old
   * row has, the delete becomes the move. The create is read in its turn, as an update that changes nothing.
   */
  async #joinedAcross(entries: Entry[]): Promise<Entry[]> {
    const last = entries.at(-1);
    const { following, name } = this.turn.queue;
    if (last?.half?.op !== 'd' || !following) return entries;
    try {
      for await (const batch of readSegment(segmentOf(this.#engine, following, name.settings))) {
        const first = batch.find(({ events }) => events.length > 0);
        const [event] = first?.events ?? [];
        const lacksValue = event?.type === 'change' && event.change.op === 'update';
        if (first) return entries.with(-1, (lacksValue && joinHalves(last, first)) || last);
      }
    } catch (error) {
      // A fault of that segment is met when it is read.
      if (!isAbend(error)) throw error;
    }
    return entries;
  }

  #take({ events, line, format, bytes, end }: Entry, intake: Intake, mustPause: () => boolean): boolean {
    const { reading } = this;
    const { cursor, name } = this.turn.queue;
    // The cursor moves to a segment only once some of it is taken, so a stray file can simply be deleted.
    const moveOn = (): void => {
      cursor.track.reading = reading;
    };
    for (; reading.events < events.length; reading.events++) {
      if (mustPause() || this.#hasCaughtUp()) return false;
      if (intake.recent.isEmpty) this.#kept = { position: reading.position, events: reading.events };
      const isTaken = intake.take(events[reading.events] as TrailEvent, {
        cursor,
        settings: name.settings,
        segment: reading.key,
        line,
        format,
        bytes: Math.ceil(bytes / events.length),
        record: reading.position.records,
        index: reading.events,
      });
      if (!isTaken) return false;
      moveOn();
    }
    if (events.length === 0 && this.#hasCaughtUp()) return false;
    reading.position = end;
    reading.events = 0;
    this.bytesTaken += bytes;
    moveOn();
    return true;
  }

  #hasCaughtUp(): boolean {
    const end = this.#end;
    const { position, events } = this.reading;
    return end !== undefined && (position.records - end.position.records || events - end.events) >= 0;
  }

  async #finish(): Promise<false> {
    const { queue } = this.turn;
    const { cursor } = queue;
    await this.close();
    if (this.#end) {
      // The segment may have been replaced since it was first read, and the replay has accepted it as it is.
      cursor.replay = undefined;
      cursor.main.reading = this.reading;
      queue.refresh();
    } else {
      this.reading.isDone = true;
      cursor.track.reading = this.reading;
    }
    return false;
  }
}
