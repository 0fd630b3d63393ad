import { TrailError } from '../../../base/errors.ts';
import type { Items } from '../../../base/ports.ts';
import type { SavedState } from '../../../state/saved.ts';

/** Which table each target was when it was first written, so that a restored copy is not taken for it. */
export class TargetIdentities {
  readonly #items: Items;
  readonly #known: Map<string, string>;

  constructor(items: Items, saved: SavedState['identities']) {
    this.#items = items;
    this.#known = new Map(saved);
  }

  has(target: string): boolean {
    return this.#known.has(target);
  }

  /** Gives the targets' identities. Throws if one is no longer the table that the checkpoints describe. */
  async check(targets: Iterable<string>): Promise<SavedState['identities']> {
    const checked = new Set(targets);
    for (const target of checked) {
      const identity = await this.#items.identity(target);
      if ((this.#known.get(target) ?? identity) !== identity) {
        throw new TrailError('targetReplaced', `the table of the target ${target} is not the one that was filled`);
      }
      this.#known.set(target, identity);
    }
    return this.save().filter(([target]) => checked.has(target));
  }

  async isReplaced(target: string): Promise<boolean> {
    return this.#known.has(target) && this.#known.get(target) !== (await this.#items.identity(target));
  }

  /** Takes the target's present table for the right one, so that a further restore is noticed too. */
  async accept(target: string): Promise<void> {
    this.#known.set(target, await this.#items.identity(target));
  }

  forget(target: string): void {
    this.#known.delete(target);
  }

  save(): SavedState['identities'] {
    return [...this.#known];
  }
}
