import type { Write } from '../../base/ports.ts';
import { columnOf, overlay, type Row, sameValue } from '../../base/values/value.ts';

/** True if the item, as it is, meets the write's condition. */
export function allows({ condition }: Write, item: Row | undefined): boolean {
  if (!condition) return true;
  if (condition.exists !== (item !== undefined)) return false;
  for (const name in condition.equal) if (!sameValue(columnOf(item, name), condition.equal[name])) return false;
  return true;
}

/** The item as the write leaves it. */
export function written(write: Write, item: Row | undefined): Row | undefined {
  if (write.action === 'update') return overlay(item, write.set);
  if (write.action === 'put') return write.item;
  return write.action === 'check' ? item : undefined;
}
