import { type DeriveContext, derive } from '../relate/derive.ts';
import type { WorkingItems } from './items.ts';
import { noteLooseValues, notePointers, offload } from './offload.ts';
import { type NetWrites, netWrites } from './writes.ts';

/** Works out all that follows from the rows which a fold has left, and gives the writes. Throws if one cannot be made. */
export async function complete(items: WorkingItems, context: DeriveContext): Promise<NetWrites> {
  await derive(items, context);
  // Embedded rows have been through this on the way into their links.
  const own = [...items.touched.values()].filter(({ table }) => !table.isEmbedded);
  for (const item of own) offload(items, item);
  notePointers(items, own);
  noteLooseValues(items);
  return netWrites(items, context);
}
