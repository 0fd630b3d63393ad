// An event has up to three places. Its position is where the source logged the change, and rises within a transaction.
// Its rank is where the transaction was committed, and rises within a lane. Its order is the connector's own count.
import type { SourcePosition } from '../formats/event.ts';
import { comparePositions } from '../schema/history.ts';

type Known = SourcePosition | undefined;

export function higherOf(known: Known, next: Known): Known {
  return (comparePositions(next, known) ?? 1) > 0 ? (next ?? known) : known;
}

/** A position in another log counts as past, since nothing shows that it has been seen. */
export function isPast(position: Known, other: Known): boolean {
  return position !== undefined && other !== undefined && (comparePositions(position, other) ?? 1) > 0;
}

export function isBelow(position: Known, other: Known): boolean {
  return (comparePositions(position, other) ?? 0) < 0;
}
