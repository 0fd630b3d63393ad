import { isAbend } from '../../base/errors.ts';
import type { ObjectInfo } from '../../base/ports.ts';
import type { Entry } from '../formats/entry.ts';
import type { TrailEvent } from '../formats/event.ts';
import { enqueue } from '../join/enqueue.ts';
import { type Boundary, Lane } from '../join/lane.ts';
import type { Member } from '../join/member.ts';
import { Assembler, type Sink } from './assembler.ts';
import type { CursorView } from './cursor-view.ts';
import type { PageWriter } from './open-transactions.ts';
import { compareText, orderAt, rankOf, type TrailName } from './order.ts';
import {
  heldBy,
  type Pass,
  passOf,
  type Reading,
  type Replay,
  type SavedPass,
  type SecondPass,
  savePass,
  secondPassOf,
} from './pass.ts';
import { type Latest, MARKS, type Point } from './point.ts';
import { START } from './segment.ts';
import type { EventPlace, OpenTransaction, Spilled, SpillUser } from './transaction.ts';

export interface SavedCursor {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly first?: string;
  readonly segments: number;
  /** How far format 1 had read, as `orderAt` gives it. The tables' histories lack the DDL before that. */
  readonly inheritedTo?: string;
  readonly track: SavedPass;
  readonly replay?: Replay & SavedPass;
  /** A replay that has been read to its end, and whose join is not over. */
  readonly replayed?: Replay & SavedPass;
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
  /** The transaction topic with which it is joined. */
  readonly topic: string | undefined;
}

/** Where one trail has been read to, and the transactions that are open there. The two only ever move together. */
export class Cursor implements CursorView {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly #main: Pass;
  #second: SecondPass | undefined;
  #replayed: SecondPass | undefined;
  #first: string | undefined;
  #segments: number;
  readonly inheritedTo: string | undefined;

  constructor({ trail, order, first, segments, inheritedTo, track, replay, replayed }: SavedCursor) {
    this.trail = trail;
    this.order = order;
    this.#first = first;
    this.#segments = segments;
    this.inheritedTo = inheritedTo;
    this.#main = passOf(track);
    this.#second = replay && secondPassOf(replay);
    this.#replayed = replayed && secondPassOf(replayed);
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
    const { assembler, lane } = this.#second ?? this.#replayed ?? this.#main;
    return Math.max(assembler.timeMs ?? 0, lane?.notes.timeMs ?? 0) || undefined;
  }

  get earliest(): Point | undefined {
    return this.#main.assembler.earliest;
  }

  get latest(): Latest {
    return this.#main.assembler.latest;
  }

  get unfinishedReplay(): Replay | undefined {
    return (this.#second ?? this.#replayed)?.replay;
  }

  get lane(): Lane['notes'] | undefined {
    return this.#main.lane?.notes;
  }

  get lanes(): Lane[] {
    return this.#passes.flatMap(({ lane }) => lane ?? []);
  }

  get isAhead(): boolean {
    return this.#pass.lane?.isEmpty === false;
  }

  get open(): OpenTransaction[] {
    return this.#main.assembler.open;
  }

  /** The open transactions of both passes, their rosters, and the lanes. */
  get unplanned(): SpillUser[] {
    return this.#passes.flatMap(({ assembler: { open, rosterPages }, lane }) => [
      ...open,
      { spills: rosterPages },
      { spills: lane?.pages ?? [] },
    ]);
  }

  get holding(): OpenTransaction[] {
    return this.#assemblers.flatMap(({ holding }) => holding);
  }

  get heldBytes(): number {
    return heldBy(this.#main) + heldBy(this.#second) + heldBy(this.#replayed);
  }

  get #assemblers(): Pass['assembler'][] {
    return this.#passes.map(({ assembler }) => assembler);
  }

  get #passes(): Pass[] {
    return [this.#main, this.#second ?? [], this.#replayed ?? []].flat();
  }

  get #pass(): Pass {
    return this.#second ?? this.#main;
  }

  rank(key: string | undefined): string {
    return key === undefined ? '' : rankOf(key, this.order);
  }

  isBefore(a: Boundary, b: Boundary): boolean {
    const bySegment = a.segment === b.segment ? 0 : compareText(this.rank(a.segment), this.rank(b.segment));
    return (bySegment || a.record - b.record || a.index - b.index) < 0;
  }

  /** Its part in a join, or in the replay of one. */
  member(topic: string, isReplay: boolean): Member | undefined {
    const second = isReplay ? (this.#second ?? this.#replayed) : undefined;
    const { lane, assembler } = (isReplay ? second : this.#main) ?? {};
    if (!lane || !assembler) return undefined;
    const isOfEnds = this.reached?.key.startsWith(topic) === true;
    return { trail: this.trail, order: this.order, replay: second?.replay, isOfEnds, lane, assembler };
  }

  visit(segment: ObjectInfo, topic?: string): Visit {
    const pass = this.#pass;
    // A survey plans nothing. A lane that is left from a join is used until it is empty, to keep the trail's order.
    if (topic !== undefined && this.replay?.surveyTo === undefined) pass.lane ??= new Lane();
    else if (pass.lane?.isEmpty && !pass.assembler.openSince) pass.lane = undefined;
    const { key, etag } = segment;
    const { reading: before, reached } = this;
    const isAt = (reading: Reading | undefined): reading is Reading => this.rank(reading?.key) === this.rank(key);
    const { openSince: needs, latest } = pass.assembler;
    // Events that wait in a lane have not passed their times on yet.
    const lacks = pass.lane && pass.lane.notes.planned < pass.lane.notes.pushed ? MARKS : latest.lacks;
    const previous = before && { key: before.key, csn: latest.csn, timeMs: this.timeMs, lacks };
    const from = isAt(before) ? before : { key, etag, position: START, events: 0, needs, previous };
    const end = this.#second && isAt(reached) ? reached : undefined;
    return { segment, from: { ...from, isDone: false }, end, before, topic };
  }

  /** Gives the sink the entry's events. False if it paused before the last. After an abend, it stands before the cause. */
  take(visit: Visit, entry: Entry, sink: Sink, mustPause: () => boolean): boolean {
    const pass = this.#pass;
    const { events, line, format, lane, end } = entry;
    const { key, etag } = visit.segment;
    const bytes = Math.ceil(entry.bytes / events.length);
    const start = this.#placeIn(visit);
    for (let index = start.events; index < events.length; ) {
      if (mustPause() || this.hasCaughtUp(visit)) return false;
      const place = { segment: key, line, format, lane, bytes, record: start.position.records, index };
      try {
        if (this.#takeOne(events[index] as TrailEvent, place, visit, sink) === 'again') continue;
      } catch (error) {
        if (isAbend(error) && error.kind !== 'unreadableRecord') this.#rewind();
        throw error;
      }
      // The cursor moves to a segment only once some of it is taken, so that a stray file can simply be deleted.
      if (++index < events.length) pass.reading = { ...start, events: index };
    }
    if (events.length === 0 && this.hasCaughtUp(visit)) return false;
    pass.reading = { key, etag, position: end, events: 0, isDone: false, needs: start.needs, previous: start.previous };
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
      if (!this.#pass.lane && (!visit.end || !this.#main.assembler.isWaiting)) this.#pass.assembler.pause(sink);
    } catch (error) {
      if (isAbend(error)) this.#rewind();
      throw error;
    }
    const { key, etag } = visit.segment;
    const { needs, previous } = visit.end ?? visit.from;
    const reading = { ...this.#placeIn(visit), key, etag, needs, previous, isDone: visit.end === undefined };
    this.#pass.assembler.keep();
    if (!this.#second) this.#segments++;
    // The segment may have been replaced since it was first read, and the replay has accepted it as it is.
    (visit.end ? this.#main : this.#pass).reading = reading;
    if (visit.end) this.endPass();
    this.#first = this.first;
    return reading;
  }

  startReplay(replay: Replay): void {
    this.#replayed = undefined;
    const start = replay.from === undefined ? '' : orderAt(replay.from, 0, this.order);
    this.#startPass({ ...replay, surveyTo: start < (this.inheritedTo ?? '') ? this.inheritedTo : undefined });
  }

  /** Ends the second pass. If that was a survey, the replay itself begins. */
  endPass(): void {
    const replay = this.#second?.replay;
    if (this.#second?.lane) this.#replayed = this.#second;
    this.#second = undefined;
    if (replay?.surveyTo !== undefined) this.#startPass({ ...replay, surveyTo: undefined });
  }

  endJoinedReplay(): void {
    this.#replayed = undefined;
  }

  release(spilled: Spilled): void {
    for (const assembler of this.#assemblers) assembler.release(spilled);
  }

  async listOpen(most: number, write: PageWriter): Promise<void> {
    for (const assembler of this.#assemblers) await assembler.listOpen(most, write);
  }

  save(): SavedCursor {
    const { trail, order, first, segments, inheritedTo } = this;
    const [replay, replayed] = [this.#second, this.#replayed].map(
      (pass) => pass && { ...pass.replay, ...savePass(pass) },
    );
    const track = savePass(this.#main);
    return { trail, order, first, segments, inheritedTo, track, replay, replayed };
  }

  #takeOne(event: TrailEvent, place: EventPlace, { topic }: Visit, sink: Sink): 'taken' | 'again' {
    const { lane, assembler, reading } = this.#pass;
    // What the first pass has read and not yet planned is that pass's to plan.
    const plannedTo = this.#second && this.#main.lane?.notes.plannedTo;
    if (plannedTo && !this.isBefore(place, plannedTo)) return 'taken';
    const fromEvent = this.#second?.replay.fromEvent;
    if (fromEvent && this.isBefore(place, fromEvent)) return 'taken';
    if (!lane) return assembler.take(event, place, reading, sink);
    enqueue(lane, event, place, topic, sink);
    return 'taken';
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
