import type { RowChange, TrailEvent } from '../formats/event.ts';
import type { EventPlace } from './transaction.ts';

export type ChangeEvent = TrailEvent & { readonly type: 'change' };

/** A delete, until the next change shows whether it is half of a key change. */
export interface OldHalf {
  readonly event: ChangeEvent;
  readonly place: EventPlace;
  /**
   * The next change may be long in coming, so at a segment's end the delete is applied, in a way that can be undone.
   * A row then ends the same wherever the trail is cut.
   */
  readonly isApplied?: boolean;
}

/** The one update that the two stand for. Undefined if they are not the halves of one key change. */
export function joinHalves({ event: deleted }: OldHalf, created: ChangeEvent): ChangeEvent | undefined {
  if (created.half?.side !== 'new' || created.half.pair !== deleted.half?.pair) return undefined;
  const { after, unlogged, isTyped } = created.change as RowChange;
  // Images from two kinds of file are not comparable, and each must have its types checked as its own kind's.
  if (isTyped !== (deleted.change as RowChange).isTyped) return undefined;
  return { ...created, half: undefined, change: { ...(deleted.change as RowChange), op: 'update', after, unlogged } };
}
