import { type Write, written } from '../../base/ports.ts';
import type { ItemsRead } from '../../pipeline/fold/items.ts';
import type { Checkpoint } from '../../state/checkpoint.ts';

/**
 * An invocation's plain writes that have gone through, and that no checkpoint accounts for yet. The next try would see them
 * in the items too, but not in one that the application has replaced or deleted since.
 */
export class Landed {
  #version = 0;
  #items: ItemsRead = new Map();

  note(checkpoint: Checkpoint, id: string, write: Write): void {
    this.#items = this.since(checkpoint).set(id, written(write, undefined));
    this.#version = checkpoint.version;
  }

  /** The writes stay remembered past this invocation's own commit of a claim, or of only a part of their step. */
  committed(from: Checkpoint, to: Checkpoint): void {
    if (from.version === this.#version && from.step === to.step) this.#version = to.version;
  }

  /** Under any other checkpoint an operator may have mended the items, so they then have to speak for themselves. */
  since({ version }: Checkpoint): ItemsRead {
    return version === this.#version ? this.#items : new Map();
  }
}
