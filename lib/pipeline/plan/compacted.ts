import { CoordinatedPlanner } from './coordinated.ts';
import type { Part, Reason, Work } from './steps.ts';

/** One item's changes that have yet to be given a step, in a part for each transaction. */
interface Gathered {
  readonly thread: number;
  readonly parts: { readonly opening: string; readonly effects: Work[] }[];
  /** Counts the changes that were gathered up to its last. */
  order: number;
}

/**
 * Routes as `coordinated` does, but holds each item's changes back until the plan ends, so that they meet in one step and
 * the item is written once. Only a fence, or a change that joins the item to another, makes them go earlier.
 */
export class CompactedPlanner extends CoordinatedPlanner {
  readonly #gathered = new Map<string, Gathered>();
  #count = 0;

  override fence(reason: Reason): void {
    this.#releaseAll();
    super.fence(reason);
  }

  override finish(): void {
    this.#releaseAll();
    super.finish();
  }

  protected override put(thread: number, part: Part): void {
    const { opening, effects } = part;
    if (effects.some(({ toItem }) => toItem !== undefined)) {
      this.catchUp(effects);
      super.put(thread, part);
      return;
    }
    for (const { item, json } of effects) {
      // The mapped change is let go of, since a plan's worth of those would fill memory.
      if (item === undefined) super.put(thread, { opening, effects: [{ json }] });
      else this.#gather(thread, item, opening, { item, json });
    }
  }

  protected override catchUp(effects: readonly Work[]): void {
    for (const name of effects.flatMap(({ item, toItem }) => [item ?? '', toItem ?? ''])) {
      const gathered = this.#gathered.get(name);
      this.#gathered.delete(name);
      if (gathered) this.#release(gathered);
    }
  }

  #gather(thread: number, item: string, opening: string, work: Work): void {
    const order = ++this.#count;
    const gathered = this.#gathered.get(item);
    if (!gathered) {
      this.#gathered.set(item, { thread, order, parts: [{ opening, effects: [work] }] });
      return;
    }
    gathered.order = order;
    const last = gathered.parts.at(-1);
    if (last?.opening === opening) last.effects.push(work);
    else gathered.parts.push({ opening, effects: [work] });
  }

  /** In the order of their last changes, so that a thread's checkpoint ends at its latest transaction. */
  #releaseAll(): void {
    for (const gathered of [...this.#gathered.values()].sort((a, b) => a.order - b.order)) this.#release(gathered);
    this.#gathered.clear();
  }

  #release({ thread, parts }: Gathered): void {
    for (const part of parts) super.put(thread, part);
  }
}
