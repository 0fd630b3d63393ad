import type { CursorView } from '../../../pipeline/read/cursor.ts';
import { rankOf } from '../../../pipeline/read/order.ts';
import type { Committed } from '../../../pipeline/read/transaction.ts';

/** True for a transaction that this site made, or that comes before the start of a replay. */
export function isUnwanted(
  { mark, place }: Committed,
  { order, replay }: Pick<CursorView, 'order' | 'replay'>,
  site: string | undefined,
): boolean {
  if (mark.origin !== undefined && mark.origin === site) return true;
  const { sinceMs = 0, from, commitsFrom } = replay ?? {};
  if ((mark.timeMs ?? Number.POSITIVE_INFINITY) < sinceMs) return true;
  return commitsFrom !== undefined && from !== commitsFrom && rankOf(place.segment, order) < rankOf(commitsFrom, order);
}
