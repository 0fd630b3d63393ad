import { columnOf, sameValue } from '../base/values/value.ts';
import type { Task } from '../pipeline/fold/task.ts';
import { imagesOf, isRowEffect, secondKeyOf } from '../pipeline/map/effect.ts';
import { linksOf } from '../pipeline/relate/read.ts';

/** What `embed`, `aggregate` and `lookup` add to the steps, as far as the changes' images show it. */
export class RelationCost {
  /** Parents' items that are written for their rows' sake alone. */
  parents = 0;
  links = 0;
  rowLinks = 0;
  /** Changes to values that rows copy. Each writes those rows too, and only an applier knows how many there are. */
  spreads = 0;

  get writes(): number {
    return this.parents + this.links + this.rowLinks;
  }

  /** Takes one step. However many of its changes meet in a link or a parent, that is written once. */
  add(tasks: readonly Task[]): void {
    const [written, own, filled] = [new Set<string>(), new Set<string>(), new Set<string>()];
    for (const task of tasks) {
      const { effect, table } = task;
      if (!isRowEffect(effect) || !table.relations) continue;
      const links = linksOf(task);
      const { before, after } = imagesOf(effect);
      const moves = secondKeyOf(effect) !== undefined;
      const staysPut = effect.type === 'update' && !moves;
      const changesCopy = (table.relations.asParent?.copied ?? []).some(({ attribute }) => {
        const value = columnOf(after, attribute);
        return effect.type === 'delete' || (value !== undefined && !sameValue(value, columnOf(before, attribute)));
      });
      for (const link of links.own) own.add(link);
      for (const link of links.into) filled.add(link);
      for (const link of [...links.into, ...(staysPut && !changesCopy ? [] : links.own)]) written.add(link);
      // A row that stays under its parents keeps its row links.
      const kept = staysPut ? Math.max(0, 2 * table.relations.lookups.length - links.from.length) : 0;
      this.rowLinks += moves ? 2 * table.relations.lookups.length : Math.max(0, links.from.length - kept);
      this.spreads += Number(changesCopy && effect.type !== 'insert');
    }
    this.links += written.size;
    this.parents += [...filled].filter((link) => !own.has(link)).length;
  }
}
