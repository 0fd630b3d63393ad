import {
  changesNothing,
  type Fallback,
  fallbackOf,
  isLoad,
  type PlainSetting,
  plainSettingOf,
} from '../pipeline/fold/plain.ts';
import { Rulebook } from '../pipeline/fold/rulebook.ts';
import { keysOf, type Task } from '../pipeline/fold/task.ts';
import { type ItemEffect, isItemEffect, itemId } from '../pipeline/map/effect.ts';
import type { Engine } from '../workers/engine.ts';

export type FallbackCause = Fallback | 'create' | 'delete';

/** The items of one step that go in its transaction, by `itemId`, each with the cause. */
export type StepFallbacks = ReadonlyMap<string, FallbackCause>;

/** Foresees what falls back in `compacted` mode. Conflicts, large values and items with no position show only when read. */
export class Fallbacks {
  readonly #setting: PlainSetting;
  readonly #stepItems: number;

  constructor(engine: Engine) {
    this.#setting = plainSettingOf(engine, new Rulebook(engine.config, { skips: [] }, engine.isCaptured));
    this.#stepItems = engine.tuning.stepItems;
  }

  of(tasks: readonly Task[]): StepFallbacks {
    const mayCreate = isLoad(tasks, this.#stepItems);
    const items = new Map<string, { fallback?: Fallback; isNew: boolean; isGone: boolean; isChanged: boolean }>();
    for (const task of tasks) {
      const { effect, table } = task;
      if (!isItemEffect(effect) || table.isEmbedded) continue;
      for (const [{ target }, key] of keysOf([task])) {
        const { fallback, isNew = effect.type === 'insert', isChanged } = items.get(itemId(target, key)) ?? {};
        const own = fallback ?? fallbackOf(task as Task<ItemEffect>, this.#setting);
        items.set(itemId(target, key), {
          fallback: own,
          isNew,
          isGone: effect.type === 'delete',
          isChanged: isChanged || !changesNothing(effect),
        });
      }
    }
    const causes = new Map<string, FallbackCause>();
    for (const [id, { fallback, isNew, isGone, isChanged }] of items) {
      const cause = fallback ?? (isGone ? 'delete' : isNew && !mayCreate ? 'create' : undefined);
      if (cause && isChanged) causes.set(id, cause);
    }
    return causes;
  }
}

export function countCauses(fallbacks: StepFallbacks, counts = new Map<FallbackCause, number>()): typeof counts {
  for (const cause of fallbacks.values()) counts.set(cause, (counts.get(cause) ?? 0) + 1);
  return counts;
}
