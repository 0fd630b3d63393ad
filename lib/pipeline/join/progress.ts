// What the cursors show of their joins.
import type { CursorView } from '../read/cursor.ts';

/** True if it has read events that wait to be joined with those of other trails. */
export function isJoining({ lane, unfinishedReplay }: CursorView): boolean {
  return lane !== undefined && (lane.planned < lane.pushed || unfinishedReplay !== undefined);
}

/** The source time of the oldest transaction that waits for a topic. */
export function awaitedSinceMs(cursors: readonly CursorView[]): number | undefined {
  const oldestMs = cursors.reduce((least, { lane }) => Math.min(least, lane?.wait?.timeMs ?? least), Infinity);
  return Number.isFinite(oldestMs) ? oldestMs : undefined;
}
