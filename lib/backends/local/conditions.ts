import type { Booking, ItemRef, Items, Write } from '../../base/ports.ts';
import { columnOf, type Row, sameValue } from '../../base/values/value.ts';

/** True if the item, as it is, meets the write's condition. */
export function allows({ condition }: Write, item: Row | undefined): boolean {
  if (!condition) return true;
  if (condition.exists !== (item !== undefined)) return false;
  for (const name in condition.equal) if (!sameValue(columnOf(item, name), condition.equal[name])) return false;
  return true;
}

/** `Items.book` for a store that has no atomic sum, and few callers at once. */
export async function bookByCommit(items: Items, ref: ItemRef, booking: Booking): Promise<number | undefined> {
  const { version, earliestMs, latestMs, lengthMs } = booking;
  for (;;) {
    const [item] = await items.get([ref]);
    const freeMs = item?.freeMs ?? null;
    const startMs = Math.max(earliestMs, Number(freeMs));
    if (item?.version !== version || startMs > latestMs) return undefined;
    const condition = { exists: true, equal: { version, freeMs } };
    const { outcome } = await items.commit([
      { ...ref, action: 'update', set: { freeMs: startMs + lengthMs }, condition },
    ]);
    if (outcome === 'committed') return startMs;
  }
}
