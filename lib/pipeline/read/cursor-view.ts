import type { Boundary, Lane } from '../join/lane.ts';
import type { TrailName } from './order.ts';
import type { Reading, Replay } from './pass.ts';
import type { Latest, Point } from './point.ts';
import type { OpenTransaction } from './transaction.ts';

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
  /** The first commit of the first pass, and how far its commits have come. */
  readonly earliest: Point | undefined;
  readonly latest: Latest;
  /** How far format 1 had read, if it began the trail. */
  readonly inheritedTo: string | undefined;
  /** Unlike `replay`, it stays until all that has been read is planned too. */
  readonly unfinishedReplay: Replay | undefined;
  /** What is known of the events that wait to be joined, in the first pass. */
  readonly lane: Readonly<Lane['notes']> | undefined;
  /** True if the pass that is under way has events that wait to be joined, and so needs no more. */
  readonly isAhead: boolean;
  /** The open transactions of the first pass. */
  readonly open: readonly OpenTransaction[];
  /** Text that sorts as the segments do. With no key, it is below every rank. */
  rank(key: string | undefined): string;
  /** True if one event of the trail is read before the other. */
  isBefore(a: Boundary, b: Boundary): boolean;
}
