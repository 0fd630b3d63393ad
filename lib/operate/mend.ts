import { rejectedItem, TrailError } from '../base/errors.ts';
import { shortHash } from '../base/hash.ts';
import type { Items } from '../base/ports.ts';
import { type ItemKey, type ItemsRead, readItems, WorkingItems } from '../pipeline/fold/item.ts';
import { type NetWrites, netWrites } from '../pipeline/fold/writes.ts';
import { derive } from '../pipeline/relate/derive.ts';
import type { Family } from '../pipeline/relate/family.ts';
import { type RowLink, readersOf, rowLinkOf } from '../pipeline/relate/link.ts';
import { keyOfRow, visitRow } from '../pipeline/relate/visit.ts';
import type { Engine } from '../workers/engine.ts';

const MOST_TRIES = 5;
const PAGE_ROWS = 48;

/** Some work on items, outside any plan. */
export interface Edit {
  readonly family: Family | undefined;
  readonly keys: readonly ItemKey[];
  change(items: WorkingItems): void;
}

/** The items as the edit, and all that follows from it for relations, would leave them. Nothing is written. */
export async function tryEdit(
  store: Items,
  { family, keys, change }: Edit,
  context: { readonly id: string; readonly hasSite: boolean },
): Promise<{ items: WorkingItems; net: NetWrites }> {
  const read: ItemsRead = await readItems(store, keys);
  const items = new WorkingItems(read, family);
  change(items);
  await derive(items, { ...context, read: (more) => readItems(store, more, read), isOrdered: () => false });
  return { items, net: netWrites(items, context) };
}

/** Commits the edit, and takes a parent's new values to its rows. False, with nothing written, if it is too large. */
export async function mend(engine: Engine, edit: Edit): Promise<boolean> {
  const { items, runtime, config } = engine;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { net } = await tryEdit(items, edit, {
      id: shortHash(runtime.freshName(), 12),
      hasSite: config.site !== undefined,
    });
    if (net.refused) throw net.refused[1];
    if (net.isTooLarge && edit.keys.length > 1) return false;
    const result = await items.commit(net.writes);
    if (result.outcome === 'rejected') throw rejectedItem(result.reason);
    if (result.outcome !== 'committed' || net.onlyMarks) continue;
    for (const { link } of net.spreads) await spread(engine, edit.family, link);
    return true;
  }
  throw new TrailError('unavailable', `an item of ${edit.keys[0]?.[0].target} keeps changing as it is being mended`);
}

async function spread(engine: Engine, family: Family | undefined, link: string): Promise<void> {
  const visit = async (rows: readonly RowLink[]): Promise<void> => {
    const keys = rows.map((row) => keyOfRow(family, row)).filter((key) => key !== undefined);
    const change = (items: WorkingItems): void => {
      for (const row of rows) visitRow(items, link, row);
    };
    if (rows.length === 0 || (await mend(engine, { family, keys, change }))) return;
    await visit(rows.slice(0, rows.length >> 1));
    await visit(rows.slice(rows.length >> 1));
  };
  let after: string | undefined;
  do {
    const page = await engine.items.members(readersOf(link), PAGE_ROWS, after);
    await visit(page.items.map(rowLinkOf));
    after = page.next && String(page.next.member);
  } while (after !== undefined);
}
