import { sameName } from '../../config/names.ts';
import { ANY_TABLE, type CommitMark, type SourcePosition } from '../formats/event.ts';
import type { ChangeEvent } from '../read/halves.ts';
import type { EventPlace } from '../read/transaction.ts';
import { higherOf, isPast } from './recent.ts';

/** How many events an END counts for one table, and how many of them have been taken. */
export interface Share {
  readonly collection: string;
  readonly count: number;
  taken: number;
}

/** A transaction whose events are being taken from the lanes. It is plain JSON data. */
export interface Gathering {
  readonly xid: string;
  /** The trail whose assembler holds its changes: that of its END or, with none, of its first row. */
  readonly home: string;
  /** The trails that it has taken events from. No other transaction may pass it there. */
  readonly trails: string[];
  /** Absent if it has no END. */
  readonly shares?: readonly Share[];
  /** True once it no longer waits for what has not come. */
  isPartial?: boolean;
  /** Of the last row that was taken. */
  order: number;
  place: EventPlace;
  mark?: CommitMark;
  rank?: SourcePosition;
  highest?: SourcePosition;
}

export function shareOf({ shares = [] }: Gathering, { counted, change }: ChangeEvent): Share | undefined {
  const named = (name = ''): Share | undefined =>
    shares.find(({ collection }) => collection === name) ?? shares.find(({ collection }) => sameName(collection, name));
  return named(counted?.collection) ?? named(change.table) ?? named(ANY_TABLE);
}

export function orderOf(gathering: Gathering, { counted }: ChangeEvent): number {
  return counted?.order ?? gathering.order + 1;
}

/** A connector that is restarted may count again from 1, and then only the position shows that a row is new. */
export function repeatsTaken(gathering: Gathering, row: ChangeEvent): boolean {
  return orderOf(gathering, row) <= gathering.order && !isPast(row.position, gathering.highest);
}

/**
 * True if no event that is awaited can come before `first`, which has the lowest order of the rows at hand. The events
 * of tables that are not mapped leave holes in that order, so it is enough that each table shows its next event.
 */
export function isNext(
  gathering: Gathering,
  first: ChangeEvent,
  rows: readonly ChangeEvent[],
  lacking: readonly Share[],
): boolean {
  if (gathering.isPartial || orderOf(gathering, first) <= gathering.order + 1) return true;
  return lacking.every((share) => rows.some((row) => isNextOf(share, gathering, row)));
}

export function isNextOf(share: Share, gathering: Gathering, row: ChangeEvent): boolean {
  const place = share.collection === ANY_TABLE ? row.counted?.order : row.counted?.collectionOrder;
  return shareOf(gathering, row) === share && ((place ?? 0) <= share.taken + 1 || share.count === share.taken + 1);
}

/** Notes a row of the transaction itself. */
export function count(gathering: Gathering, row: ChangeEvent, place: EventPlace): void {
  const order = orderOf(gathering, row);
  const share = shareOf(gathering, row);
  if (share && order > gathering.order) share.taken++;
  gathering.order = Math.max(order, gathering.order);
  gathering.place = place;
  gathering.mark = row.mark;
  gathering.rank = row.counted?.rank;
  gathering.highest = higherOf(gathering.highest, row.position);
}
