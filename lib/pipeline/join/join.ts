import { isRowChange } from '../formats/event.ts';
import type { ChangeEvent } from '../read/halves.ts';
import { comparePositions } from '../schema/history.ts';
import { count, type Gathering, isNext, orderOf, repeatsTaken, type Share, shareOf } from './gathering.ts';
import type { Queued } from './lane.ts';
import { applyHalf, give, type Member, type SinkFor } from './member.ts';
import { type EndEvent, lastAfter, lastAfterLone, Recent, repeatsStatement, type SavedRecent } from './recent.ts';

export interface SavedJoin {
  /** The prefix of the transaction topic. It is empty for lanes that are left from a join which is no longer set. */
  readonly topic: string;
  readonly isReplay: boolean;
  /** A hash of the tables that are mapped. */
  readonly mapped: string;
  /** Some events of the transactions before this time were read before they were awaited. */
  readonly fromMs?: number;
  readonly recent: SavedRecent;
  readonly open: readonly Gathering[];
}

export interface JoinContext {
  readonly members: readonly Member[];
  readonly sinkFor: SinkFor;
  /** A transaction from before this time is planned as far as it has come, once nothing else can be. */
  readonly fromMs: number;
  isAwaited(collection: string): boolean;
  /** Is told of a transaction that is planned without being known to be whole. */
  notePartial(xid: string): void;
}

/** A lane with its first event. */
interface Head<Event = Queued['event']> {
  readonly member: Member;
  readonly event: Event;
  readonly place: Queued['place'];
}

/** The lanes' first events, by what is to be done with each. */
export interface Heads {
  readonly ends: Head<EndEvent>[];
  /** Rows of a transaction. */
  readonly rows: Head<ChangeEvent>[];
  /** Changes that belong to none, such as a snapshot's rows and DDL. */
  readonly lone: Head<ChangeEvent>[];
}

/**
 * Makes whole transactions from Debezium's topics. Every partition is in the order of the commits, so a transaction's
 * rows are at the heads of the lanes when its END is. Nothing ever passes another event of its lane, and so each row's
 * changes keep their order whatever is lost or late.
 */
export class Join {
  readonly #saved: SavedJoin;
  readonly #recent: Recent;
  readonly #open: Map<string, Gathering>;
  /** The open transaction that has taken events from each trail. */
  readonly #owners = new Map<string, Gathering>();
  /** Most lanes show the same row for many steps, and its table need be looked up only once. */
  readonly #rowHeads = new WeakMap<Member, Head<ChangeEvent>>();

  constructor(saved: SavedJoin, mostRecent: number) {
    this.#saved = saved;
    this.#recent = new Recent(saved.recent, mostRecent);
    this.#open = new Map(saved.open.map((gathering) => [gathering.xid, gathering]));
    for (const gathering of saved.open) for (const trail of gathering.trails) this.#owners.set(trail, gathering);
  }

  get fromMs(): number | undefined {
    return this.#saved.fromMs;
  }

  get open(): Gathering[] {
    return [...this.#open.values()];
  }

  /** Moves one event, and commits at most one transaction. Gives the heads instead if none of them can move. */
  step(context: JoinContext): Heads | undefined {
    const heads = this.#sort(context);
    if (!heads) return undefined;
    const hasMoved =
      this.#takeLone(heads, context) ||
      this.#begin(heads, context) ||
      this.open.some((gathering) => this.#gather(gathering, heads, context)) ||
      this.#unblock(heads, context);
    return hasMoved ? undefined : heads;
  }

  /** The tables of which the transaction has not had all the events that its END counts. */
  lacking({ shares = [] }: Gathering, { isAwaited }: JoinContext): Share[] {
    return shares.filter(({ collection, count: all, taken }) => taken < all && isAwaited(collection));
  }

  save(): SavedJoin {
    return { ...this.#saved, recent: this.#recent.save(), open: structuredClone(this.open) };
  }

  /** Undefined if it has come upon an event that needs no turn, and has dealt with that. */
  #sort(context: JoinContext): Heads | undefined {
    const heads: Heads = { ends: [], rows: [], lone: [] };
    for (const member of context.members) {
      const queued = member.lane.head;
      if (!queued) {
        if (!applyHalf(member, context.sinkFor)) continue;
        this.#settle(member);
        return undefined;
      }
      const { event, place } = queued;
      if (this.#isRepeat(event, member)) {
        this.#takeRepeat({ member, event, place }, context);
        return undefined;
      }
      const known = this.#rowHeads.get(member);
      if (known?.event === event) heads.rows.push(known);
      else if (event.type === 'commit') heads.ends.push({ member, event, place });
      else if (!event.counted) heads.lone.push({ member, event, place });
      else if (context.isAwaited(event.counted.collection)) {
        const head = { member, event, place };
        this.#rowHeads.set(member, head);
        heads.rows.push(head);
      } else {
        this.#commitAlone({ member, event, place }, context);
        return undefined;
      }
    }
    return heads;
  }

  #isRepeat(event: Queued['event'], { trail, lane }: Member): boolean {
    const open = this.#open.get(event.xid ?? '');
    if (event.type === 'commit') return open ? open.home !== trail : this.#recent.repeatsEnd(event, lane.notes.last);
    if (!event.counted) return repeatsStatement(event, lane.notes.last);
    return (open !== undefined && repeatsTaken(open, event)) || this.#recent.repeatsRow(event, lane.notes.last);
  }

  #takeRepeat({ member, event, place }: Head, context: JoinContext): void {
    const owner = this.#ownerOf(member);
    if (event.type === 'commit') context.sinkFor(member).repeated();
    if (event.type === 'commit' || !member.lane.notes.last?.mayBeUndone) this.#shift(member, false);
    else if (owner) this.#add(owner, { member, event, place }, context);
    else this.#commitAlone({ member, event, place }, context);
  }

  /** A statement in a topic of its own takes its place among the rows by the source's positions. */
  #takeLone({ rows, lone }: Heads, context: JoinContext): boolean {
    if (lone.length === 0) return false;
    const statements = lone.filter(isStatement);
    const isHeld = (head: Head<ChangeEvent>): boolean =>
      (isStatement(head) ? [...rows, ...lone] : statements).some((other) => isBefore(other, head)) ||
      (isStatement(head) && this.open.some(({ highest }) => (comparePositions(highest, head.event.position) ?? 0) < 0));
    const next = [...statements, ...lone].find((head) => !this.#ownerOf(head.member) && !isHeld(head));
    if (next) this.#commitAlone(next, context);
    return next !== undefined;
  }

  #begin({ ends }: Heads, context: JoinContext): boolean {
    const end = ends.find(({ event }) => !this.#open.has(event.xid));
    const shares = end?.event.counts?.map(([collection, all]) => ({ collection, count: all, taken: 0 }));
    if (end) this.#start(end, { shares: shares ?? [] }, context);
    return end !== undefined;
  }

  #start({ member, event, place }: Head, kind: Pick<Gathering, 'shares' | 'isPartial'>, context: JoinContext): void {
    const { xid = '', mark } = event;
    if (!give(member, { type: 'begin', xid, mark }, place, context.sinkFor)) return;
    const gathering = { xid, home: member.trail, trails: [], order: 0, place, ...kind };
    this.#open.set(xid, gathering);
    this.#own(gathering, member);
  }

  #gather(gathering: Gathering, heads: Heads, context: JoinContext): boolean {
    const own = this.rowsOf(gathering, heads);
    const lacking = this.lacking(gathering, context);
    if (own.length === 0) {
      const isDue = gathering.isPartial || (lacking.length === 0 && !this.#followsAnother(gathering, heads));
      if (isDue) this.#commit(gathering, heads, lacking.length === 0, context);
      return isDue;
    }
    const first = own.reduce((a, b) => (orderOf(gathering, b.event) < orderOf(gathering, a.event) ? b : a));
    const rows = own.map(({ event }) => event);
    if (!isNext(gathering, first.event, rows, lacking)) return false;
    if (this.#add(gathering, first, context)) {
      if (shareOf(gathering, first.event)) this.#recent.noteCounted(first.event.counted?.collection ?? '');
      count(gathering, first.event, first.place);
      first.member.lane.notes.last = lastAfter(first.member.lane.notes.last, first.event);
    }
    return true;
  }

  /** The transaction's rows that it could take now. */
  rowsOf(gathering: Gathering, { rows }: Heads): Head<ChangeEvent>[] {
    return rows.filter(
      ({ event, member }) => event.xid === gathering.xid && (this.#ownerOf(member) ?? gathering) === gathering,
    );
  }

  /** Each partition of the transaction topic opens one. Their rows tell their order best, and else their ENDs. */
  #followsAnother(gathering: Gathering, { ends }: Heads): boolean {
    if (this.#open.size === 1) return false;
    const endRank = ({ xid }: Gathering) => ends.find(({ event }) => event.xid === xid)?.event.rank;
    const rankOf = (other: Gathering): number | undefined =>
      comparePositions(other.rank, gathering.rank) ?? comparePositions(endRank(other), endRank(gathering));
    return this.open.some((other) => (rankOf(other) ?? 0) < 0);
  }

  /** False if something else had to be done first. */
  #add(gathering: Gathering, { member, event, place }: Head<ChangeEvent>, context: JoinContext): boolean {
    if (applyHalf(member, context.sinkFor)) return false;
    const { trail, order } = member;
    const own = { ...event, xid: gathering.xid };
    if (!give(homeOf(gathering, context), own, { ...place, lane: { trail, order } }, context.sinkFor)) return false;
    this.#own(gathering, member);
    this.#shift(member);
    return true;
  }

  #commit(gathering: Gathering, { ends }: Heads, hasAll: boolean, context: JoinContext): void {
    const { xid, trails, highest } = gathering;
    const home = homeOf(gathering, context);
    const end = ends.find(({ member }) => member === home);
    const mark = { ...end?.event.mark, timeMs: end?.event.mark.timeMs ?? gathering.mark?.timeMs };
    if (!give(home, { type: 'commit', xid, mark, counts: [] }, end?.place ?? gathering.place, context.sinkFor)) return;
    const isPartial = !end || !hasAll || undefined;
    if (isPartial && gathering.order > 0) context.notePartial(xid);
    this.#open.delete(xid);
    for (const trail of trails) this.#owners.delete(trail);
    this.#recent.add({ xid, timeMs: mark.timeMs, highest: highest?.at, isPartial });
    if (end) {
      home.lane.notes.last = lastAfter(home.lane.notes.last, end.event);
      home.lane.shift();
    }
    for (const member of context.members.filter(({ trail }) => trails.includes(trail))) {
      member.lane.passTime(mark.timeMs);
      this.#settle(member);
    }
  }

  #commitAlone({ member, event, place }: Head<ChangeEvent>, context: JoinContext): void {
    if (!give(member, { ...event, xid: undefined }, place, context.sinkFor)) return;
    member.lane.passTime(event.mark?.timeMs);
    this.#shift(member);
  }

  /** For when nothing can move in its turn. */
  #unblock(heads: Heads, context: JoinContext): boolean {
    for (const head of heads.lone) {
      const owner = this.#ownerOf(head.member);
      const share = owner && shareOf(owner, head.event);
      if (!owner || !share || share.taken >= share.count) continue;
      // It stands amid the rows of a transaction, so it can keep its place only by going with them.
      this.#add(owner, head, context);
      return true;
    }
    // An older row is brought forward past a statement, so no row need wait for one.
    const statement = heads.lone.find((head) => isStatement(head) && heads.lone.some((row) => isBefore(head, row)));
    if (statement) this.#commitAlone(statement, context);
    return statement !== undefined || this.#giveUp(heads, context);
  }

  /** Stops waiting for the earliest transaction whose rest may never come. */
  #giveUp({ ends, rows }: Heads, context: JoinContext): boolean {
    const timeOf = ({ event, member }: Head): number =>
      event.mark?.timeMs ?? this.#open.get(event.xid ?? '')?.mark?.timeMs ?? member.lane.notes.timeMs ?? 0;
    const isLost = (head: Head): boolean => timeOf(head) < context.fromMs;
    const hasNoEnd = ({ xid = '', change }: ChangeEvent): boolean =>
      this.#recent.has(xid) || (isRowChange(change) && change.isSnapshot === true);
    const orphans = rows.filter(({ event, member }) => !this.#open.has(event.xid ?? '') && !this.#ownerOf(member));
    const [first] = [...ends.filter(isLost), ...orphans.filter((head) => isLost(head) || hasNoEnd(head.event))].sort(
      (a, b) => comparePositions(this.#rankOf(a), this.#rankOf(b)) || timeOf(a) - timeOf(b),
    );
    const open = first && this.#open.get(first.event.xid ?? '');
    if (open) open.isPartial = true;
    else if (first) this.#start(first, { isPartial: true }, context);
    return first !== undefined;
  }

  #rankOf({ event }: Head): Gathering['rank'] {
    return event.type === 'commit' ? this.#open.get(event.xid)?.rank : event.counted?.rank;
  }

  #ownerOf({ trail }: Member): Gathering | undefined {
    return this.#owners.get(trail);
  }

  #own(gathering: Gathering, { trail }: Member): void {
    if (this.#owners.get(trail) !== gathering) gathering.trails.push(trail);
    this.#owners.set(trail, gathering);
  }

  #shift(member: Member, isApplied = true): void {
    const { head, notes } = member.lane;
    if (isApplied && head?.event.type === 'change' && !head.event.counted)
      notes.last = lastAfterLone(notes.last, head.event);
    member.lane.shift();
    this.#settle(member);
  }

  #settle(member: Member): void {
    if (!this.#ownerOf(member) && !member.assembler.isWaiting) member.lane.settle();
  }
}

function homeOf({ home }: Gathering, { members }: JoinContext): Member {
  return members.find(({ trail }) => trail === home) as Member;
}

/** A truncate or DDL in a lane that has had no row of a transaction. */
function isStatement({ event, member }: Head<ChangeEvent>): boolean {
  return !isRowChange(event.change) && member.lane.notes.last === undefined;
}

function isBefore(a: Head<ChangeEvent>, b: Head<ChangeEvent>): boolean {
  return (comparePositions(a.event.position, b.event.position) ?? 0) < 0;
}
