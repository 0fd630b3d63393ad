import { isRowOp, itemId, type RowOp } from './op.ts';
import type { Mapped } from './row-change.ts';

/**
 * Marks where a key may hold two rows for a while, as in `UPDATE t SET id = id + 1`: on each row that comes to a key
 * which another leaves later, and on the last such leaving. In a chunk of a larger transaction, any row may yet leave.
 */
export function markShifts(ops: readonly Mapped[], isChunk: boolean): void {
  if (!isChunk && !ops.some(({ op }, index) => index > 0 && isRowOp(op) && leaves(op))) return;
  const lastLeaving = new Map<string, RowOp>();
  for (const { op, mapping } of ops.toReversed()) {
    if (!mapping || !isRowOp(op)) continue;
    const { target } = mapping.entry;
    const arrival = op.op === 'insert' ? op.key : op.to;
    if (arrival !== undefined && !op.duplicates) {
      const leaving = lastLeaving.get(itemId(target, arrival));
      if (leaving || isChunk) op.shares = leaving ? 'later' : 'perhaps';
      if (leaving && !isChunk) leaving.settles = true;
    }
    if (leaves(op) && !lastLeaving.has(itemId(target, op.key))) lastLeaving.set(itemId(target, op.key), op);
  }
}

function leaves(op: RowOp): boolean {
  return op.op === 'delete' || op.to !== undefined;
}
