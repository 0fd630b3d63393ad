import type { ItemsRead } from '../../pipeline/fold/items.ts';
import { isLoad } from '../../pipeline/fold/plain.ts';
import { isRelated, keysOf, type Task } from '../../pipeline/fold/task.ts';
import { itemId } from '../../pipeline/map/effect.ts';
import { readFor } from '../../pipeline/relate/read.ts';
import type { Engine } from '../engine.ts';

/**
 * Reads the items of one invocation's steps. Once a step of a load has found none of its items, those of the next are
 * taken to be absent too. That is safe, since each is then created on condition that it is.
 */
export class StepReader {
  readonly #engine: Engine;
  /** A wrong guess wastes a whole transaction, so guessing begins only if the first such step finds nothing, and ends at a failed commit. */
  #loads: 'unknown' | 'findNone' | 'findSome' = 'unknown';

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async read(tasks: readonly Task[]): Promise<ItemsRead> {
    const { items, tuning } = this.#engine;
    const isSimpleLoad =
      isLoad(tasks, tuning.stepItems) && !tasks.some(({ table, family }) => isRelated(table, family));
    if (isSimpleLoad && this.#loads === 'findNone')
      return new Map([...keysOf(tasks)].map(([{ target }, key]) => [itemId(target, key), undefined]));
    const read = await readFor(items, tasks);
    if (isSimpleLoad && this.#loads === 'unknown')
      this.#loads = [...read.values()].some(Boolean) ? 'findSome' : 'findNone';
    return read;
  }

  noteFailedCommit(): void {
    if (this.#loads === 'findNone') this.#loads = 'findSome';
  }
}
