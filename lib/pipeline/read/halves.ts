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
  const old = deleted.change as RowChange;
  const { after, unlogged, isTyped = old.isTyped } = created.change as RowChange;
  return { ...created, half: undefined, change: { ...old, op: 'update', after, unlogged, isTyped } };
}
