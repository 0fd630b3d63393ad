// A delete that may yet turn out to be half of a key change first puts a copy of its item on a shelf, which is an item
// of the state table. If the other half comes, the copy is put back, and the key change is applied to it whole.
import { shortHash } from '../../base/hash.ts';
import { STATE_TABLE } from '../../base/ports.ts';
import type { Sighting } from '../schema/sighting.ts';
import { bookkeepingTable } from './descriptor.ts';
import { isRowEffect } from './effect.ts';
import type { Mapped } from './row-change.ts';

export const SHELVES = bookkeepingTable(STATE_TABLE, [{ name: 'id', type: 'string' }]);

/** An effect for the item of each of the delete's own. Each trail and entry has one shelf, which its next delete reuses. */
export function shelvesOf(type: 'shelve' | 'unshelve', effects: readonly Mapped[], deleted: Sighting): Mapped[] {
  const { trail, isReplay, order, line } = deleted;
  return effects.flatMap(({ effect, mapping, segment, format, before, after }): Mapped[] => {
    if (!mapping || !isRowEffect(effect)) return [];
    const { source, target, owner, entry } = mapping.descriptor;
    const shelf = JSON.stringify([`shelf#${shortHash([trail, isReplay, source, target, owner, entry], 16)}`]);
    const { key, links } = effect;
    const tag = shortHash([order, key], 16);
    return [
      {
        effect: { type, table: 0, segment: 0, line, key, links, shelf, tag },
        segment,
        format,
        mapping,
        before: before ?? after,
      },
    ];
  });
}
