import { type DeleteEffect, type Effect, itemId, type UpdateEffect } from './effect.ts';
import type { Mapped } from './row-change.ts';

type Leaving = UpdateEffect | DeleteEffect;

/**
 * Marks where a key may hold two rows for a while, as in `UPDATE t SET id = id + 1`: on each row that comes to a key
 * which another leaves later, and on the last such leaving. In a chunk of a larger transaction, any row may yet leave.
 */
export function markShifts(effects: readonly Mapped[], isChunk: boolean): void {
  if (!isChunk && !effects.some(({ effect }, index) => index > 0 && leaves(effect))) return;
  const lastLeaving = new Map<string, Leaving>();
  for (const { effect, mapping } of effects.toReversed()) {
    const target = mapping?.entry.target ?? '';
    if (effect.type === 'insert' || effect.type === 'update') {
      const destination = effect.type === 'insert' ? effect.key : effect.to;
      if (destination !== undefined && effect.arrival !== 'duplicate') {
        const leaving = lastLeaving.get(itemId(target, destination));
        if (leaving || isChunk) effect.arrival = leaving ? 'shift' : 'maybeShift';
        if (leaving && !isChunk) leaving.departure = 'last';
      }
    }
    if (leaves(effect) && !lastLeaving.has(itemId(target, effect.key))) {
      lastLeaving.set(itemId(target, effect.key), effect);
    }
  }
}

/** True if the effect may leave its key with two rows. */
export function mayDouble(effect: Effect): boolean {
  return 'arrival' in effect && (effect.arrival === 'shift' || effect.arrival === 'maybeShift');
}

function leaves(effect: Effect): effect is Leaving {
  return effect.type === 'delete' || (effect.type === 'update' && effect.to !== undefined);
}
