import type { Booking, ItemRef, Items } from '../../base/ports.ts';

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
