import { mayHaveDuplicates } from '../map/row-change.ts';
import type { MappedWork } from './planner.ts';
import type { Slot } from './slots.ts';

/**
 * A source logs a parent's delete before those that it cascaded to. Where a transaction takes several steps, this puts
 * each parent after its children, so that no step shows an orphan. Nothing passes a row that arrives at a key.
 */
export function childrenFirst(effects: readonly MappedWork[], slotsOf: (effect: MappedWork) => Slot[]): MappedWork[] {
  const ordered: MappedWork[] = [];
  let run: MappedWork[] = [];
  const flush = (): void => {
    for (const effect of byDepth(run, slotsOf)) ordered.push(effect);
    run = [];
  };
  for (const work of effects) {
    const { effect } = work.mapped;
    const staysOrGoes = effect.type === 'delete' || (effect.type === 'update' && effect.to === undefined);
    if (staysOrGoes && !mayHaveDuplicates(work.mapped)) {
      run.push(work);
    } else {
      flush();
      ordered.push(work);
    }
  }
  flush();
  return ordered;
}

function byDepth(run: readonly MappedWork[], slotsOf: (effect: MappedWork) => Slot[]): MappedWork[] {
  const childDepths = new Map<string, number>();
  const laterItems = new Set<string | undefined>();
  const depths = run.toReversed().map((work) => {
    const slots = slotsOf(work);
    let depth = 0;
    if (work.mapped.effect.type === 'delete' && !laterItems.has(work.item)) {
      for (const { name, side } of slots) {
        if (side === 'parent') depth = Math.max(depth, (childDepths.get(name) ?? -1) + 1);
      }
    }
    for (const { name, side } of slots) {
      if (side === 'child') childDepths.set(name, Math.max(depth, childDepths.get(name) ?? 0));
    }
    laterItems.add(work.item);
    return { work, depth };
  });
  return depths
    .reverse()
    .sort((a, b) => a.depth - b.depth)
    .map(({ work }) => work);
}
