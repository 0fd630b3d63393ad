import { isAbend } from '../../base/errors.ts';
import type { ObjectInfo } from '../../base/ports.ts';
import type { Entry, Position } from '../formats/entry.ts';
import type { TrailEvent } from '../formats/event.ts';
import { Assembler, type SavedAssembler, type Sink } from './assembler.ts';
import type { PageWriter } from './open-transactions.ts';
import { orderAt, rankOf, type TrailName } from './order.ts';
import { START } from './segment.ts';
import type { OpenTransaction, Spilled, SpillUser } from './transaction.ts';

/** How far a pass over a trail has come. */
export interface Reading {
  readonly key: string;
  readonly etag: string;
  readonly position: Position;
  /** How many events of the record at `position` have been taken. */
  readonly events: number;
  readonly isDone: boolean;
  /** The earliest segment in which a transaction began that was open at the start of this one. */
  readonly needs?: string;
}

/** A second pass over a trail, up to where the first has come. */
export interface Replay {
  /** The first segment to read, and the first whose commits are planned. */
  readonly from?: string;
  readonly commitsFrom?: string;
  readonly sinceMs?: number;
  readonly table?: string;
  /** Set while a pass before the replay itself looks for the DDL that format 1 applied, up to this place in the trail. */
  readonly surveyTo?: string;
}

export interface SavedPass {
  readonly reading?: Reading;
  readonly assembler: SavedAssembler;
}

export interface SavedCursor {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly first?: string;
  readonly segments: number;
  /** How far format 1 had read, as `orderAt` gives it. The tables' histories lack the DDL before that. */
  readonly inheritedTo?: string;
  readonly track: SavedPass;
  readonly replay?: Replay & SavedPass;
}

/** What all but the reader may know of a cursor. */
export interface CursorView {
  readonly trail: string;
  readonly order: TrailName['order'];
  /** The first segment that was read, and how many have been read to their end. */
  readonly first: string | undefined;
  readonly segments: number;
  /** How far the first pass has come. It stands still during a replay. */
  readonly reached: Reading | undefined;
  readonly replay: Replay | undefined;
  /** How far the pass that is under way has come, and the latest source time that it has seen. */
  readonly reading: Reading | undefined;
  readonly timeMs: number | undefined;
  /** The open transactions of the first pass. */
  readonly open: readonly OpenTransaction[];
  /** Text that sorts as the segments do. With no key, it is below every rank. */
  rank(key: string | undefined): string;
}

interface Pass {
  reading: Reading | undefined;
  readonly assembler: Assembler<Reading | undefined>;
}

/** A segment that is being read. */
export interface Visit {
  readonly segment: ObjectInfo;
  /** Where the pass stood in it, or else its start. */
  readonly from: Reading;
  /** Where the first pass stands, if this is a replay that has come to its segment. */
  readonly end: Reading | undefined;
  /** Where the pass stood when the visit began. */
  readonly before: Reading | undefined;
}

/** Where one trail has been read to, and the transactions that are open there. The two only ever move together. */
export class Cursor implements CursorView {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly #main: Pass;
  #second: (Pass & { readonly replay: Replay }) | undefined;
  #first: string | undefined;
  #segments: number;
  readonly #inheritedTo: string | undefined;

  constructor({ trail, order, first, segments, inheritedTo, track, replay }: SavedCursor) {
    this.trail = trail;
    this.order = order;
    this.#first = first;
    this.#segments = segments;
    this.#inheritedTo = inheritedTo;
    this.#main = { reading: track.reading, assembler: new Assembler(track.assembler) };
    if (!replay) return;
    const { reading, assembler, ...request } = replay;
    this.#second = { replay: request, reading, assembler: new Assembler(assembler) };
  }

  get first(): string | undefined {
    return this.#first ?? this.#main.reading?.key;
  }

  get segments(): number {
    return this.#segments;
  }

  get reached(): Reading | undefined {
    return this.#main.reading;
  }

  get replay(): Replay | undefined {
    return this.#second?.replay;
  }

  get reading(): Reading | undefined {
    return this.#pass.reading;
  }

  get timeMs(): number | undefined {
    return this.#pass.assembler.timeMs;
  }

  get open(): OpenTransaction[] {
    return this.#main.assembler.open;
  }

  /** The open transactions of both passes, and their rosters. */
  get unplanned(): SpillUser[] {
    return this.#assemblers.flatMap(({ open, rosterPages }) => [...open, { spills: rosterPages }]);
  }

  get holding(): OpenTransaction[] {
    return this.#assemblers.flatMap(({ holding }) => holding);
  }

  get heldBytes(): number {
    return this.#main.assembler.heldBytes + (this.#second?.assembler.heldBytes ?? 0);
  }

  get #assemblers(): Pass['assembler'][] {
    return this.#second ? [this.#main.assembler, this.#second.assembler] : [this.#main.assembler];
  }

  get #pass(): Pass {
    return this.#second ?? this.#main;
  }

  rank(key: string | undefined): string {
    return key === undefined ? '' : rankOf(key, this.order);
  }

  visit(segment: ObjectInfo): Visit {
    const { key, etag } = segment;
    const { reading: before, reached } = this;
    const isAt = (reading: Reading | undefined): reading is Reading => this.rank(reading?.key) === this.rank(key);
    const from = isAt(before)
      ? before
      : { key, etag, position: START, events: 0, needs: this.#pass.assembler.openSince };
    const end = this.#second && isAt(reached) ? reached : undefined;
    return { segment, from: { ...from, isDone: false }, end, before };
  }

  /** Gives the sink the entry's events. False if it paused before the last. After an abend, it stands before the cause. */
  take(visit: Visit, entry: Entry, sink: Sink, mustPause: () => boolean): boolean {
    const pass = this.#pass;
    const { events, line, format, end } = entry;
    const { key, etag } = visit.segment;
    const bytes = Math.ceil(entry.bytes / events.length);
    const start = this.#placeIn(visit);
    for (let index = start.events; index < events.length; ) {
      if (mustPause() || this.hasCaughtUp(visit)) return false;
      const place = { segment: key, line, format, bytes, record: start.position.records, index };
      try {
        if (pass.assembler.take(events[index] as TrailEvent, place, pass.reading, sink) === 'again') continue;
      } catch (error) {
        if (isAbend(error) && error.kind !== 'unreadableRecord') this.#rewind();
        throw error;
      }
      // The cursor moves to a segment only once some of it is taken, so that a stray file can simply be deleted.
      if (++index < events.length) pass.reading = { ...start, events: index };
    }
    if (events.length === 0 && this.hasCaughtUp(visit)) return false;
    pass.reading = { key, etag, position: end, events: 0, isDone: false, needs: start.needs };
    return true;
  }

  /** True once a replay has come to where the first pass stands. */
  hasCaughtUp(visit: Visit): boolean {
    const { end } = visit;
    if (!end) return false;
    const { position, events } = this.#placeIn(visit);
    return (position.records - end.position.records || events - end.events) >= 0;
  }

  /** Ends the visit, at the segment's end or where a replay has caught up. Gives where that is. */
  finish(visit: Visit, sink: Sink): Reading {
    try {
      // A delete for which the first pass still waits is that pass's to apply.
      if (!visit.end || !this.#main.assembler.isWaiting) this.#pass.assembler.pause(sink);
    } catch (error) {
      if (isAbend(error)) this.#rewind();
      throw error;
    }
    const { key, etag } = visit.segment;
    const { needs } = visit.end ?? visit.from;
    const reading = { ...this.#placeIn(visit), key, etag, needs, isDone: visit.end === undefined };
    this.#pass.assembler.keep();
    if (!this.#second) this.#segments++;
    // The segment may have been replaced since it was first read, and the replay has accepted it as it is.
    (visit.end ? this.#main : this.#pass).reading = reading;
    if (visit.end) this.endPass();
    this.#first = this.first;
    return reading;
  }

  startReplay(replay: Replay): void {
    const start = replay.from === undefined ? '' : orderAt(replay.from, 0, this.order);
    this.#startPass({ ...replay, surveyTo: start < (this.#inheritedTo ?? '') ? this.#inheritedTo : undefined });
  }

  /** Ends the second pass. If that was a survey, the replay itself begins. */
  endPass(): void {
    const replay = this.#second?.replay;
    this.#second = undefined;
    if (replay?.surveyTo !== undefined) this.#startPass({ ...replay, surveyTo: undefined });
  }

  release(spilled: Spilled): void {
    for (const assembler of this.#assemblers) assembler.release(spilled);
  }

  async listOpen(most: number, write: PageWriter): Promise<void> {
    for (const assembler of this.#assemblers) await assembler.listOpen(most, write);
  }

  save(): SavedCursor {
    const { trail, order, first, segments } = this;
    const second = this.#second;
    const replay = second && { ...second.replay, ...savePass(second) };
    return { trail, order, first, segments, inheritedTo: this.#inheritedTo, track: savePass(this.#main), replay };
  }

  #startPass(replay: Replay): void {
    this.#second = { replay, reading: undefined, assembler: new Assembler() };
  }

  #placeIn({ from, before }: Visit): Reading {
    const { reading } = this.#pass;
    return reading === before || !reading ? from : reading;
  }

  #rewind(): void {
    const pass = this.#pass;
    const rewound = pass.assembler.rewind();
    if (rewound) pass.reading = rewound.bookmark;
  }
}

function savePass({ reading, assembler }: Pass): SavedPass {
  return { reading, assembler: assembler.save() };
}
