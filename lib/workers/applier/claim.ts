import { crc32 } from 'node:zlib';
import type { Task } from '../../pipeline/fold/task.ts';
import { itemId } from '../../pipeline/map/effect.ts';
import type { Checkpoint, LateCreates } from '../../state/checkpoint.ts';
import type { Engine } from '../engine.ts';

/** Every commit pays for those that its checkpoint lists, so more than this become one that holds for any item. */
const MOST_LISTED = 8;

/** The step would remove an item that a late write could create again. The schedule wakes its thread once more. */
export class RemovalTooEarly extends Error {
  readonly untilMs: number;

  constructor(untilMs: number) {
    super();
    this.untilMs = untilMs;
  }
}

/**
 * An absent item has no `_trail` to fence a write, so a plain write that creates one could land after the item has been
 * deleted. Before an invocation sends any, it puts a claim in the checkpoint: the time by which all will have landed.
 * It takes that back if each was answered. If not, the time stands, and until then none of that step's items is removed.
 */
export class Claim {
  readonly #engine: Engine;
  /** The time that this invocation last put in the checkpoint, unless one of its writes may still land. */
  #ownMs: number | undefined;
  #inherited: readonly LateCreates[] = [];
  #inHand: { readonly step: number; readonly tasks: readonly Task[] } | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get isHeld(): boolean {
    return this.#ownMs !== undefined;
  }

  isHeldIn({ claimedUntilMs }: Checkpoint): boolean {
    return this.isHeld && claimedUntilMs === this.#ownMs;
  }

  /** A claim is always for the step after its checkpoint's, so that step's tasks say which items it covers. */
  noteStep(step: number, tasks: readonly Task[]): void {
    this.#inHand = { step, tasks };
  }

  /** A step that waits for another thread may be taking over that one's items. */
  inherit({ lateCreates = [] }: Checkpoint): void {
    this.#inherited = this.#standing([...this.#inherited, ...lateCreates]);
  }

  /** Throws if one of these items, by its `itemId`, could be created again. */
  checkMayRemove(checkpoint: Checkpoint, ids: readonly string[]): void {
    const covering = this.#lateAt(checkpoint).filter(({ items }) =>
      ids.some((id) => items?.includes(digestOf(id)) ?? true),
    );
    if (covering.length > 0) throw new RemovalTooEarly(latestOf(covering));
  }

  /** What the checkpoint after this one has to say, with a claim or without. */
  fieldsAfter(checkpoint: Checkpoint, claims: boolean): Pick<Checkpoint, 'claimedUntilMs' | 'lateCreates'> {
    const { runtime, tuning } = this.#engine;
    const late = this.#lateAt(checkpoint);
    return {
      claimedUntilMs: claims ? runtime.nowMs() + tuning.lateWriteMs : undefined,
      lateCreates: late.length > 0 ? late : undefined,
    };
  }

  committed({ claimedUntilMs }: Checkpoint): void {
    this.#ownMs = claimedUntilMs;
  }

  /** Gives the claim up for good, unless the writes all come to a known end. */
  async cover<Result extends { readonly mayLandLate: boolean }>(send: () => Promise<Result>): Promise<Result> {
    const ownMs = this.#ownMs;
    this.#ownMs = undefined;
    const result = await send();
    if (!result.mayLandLate) this.#ownMs = ownMs;
    return result;
  }

  #lateAt(checkpoint: Checkpoint): readonly LateCreates[] {
    const { claimedUntilMs: untilMs, lateCreates = [], step } = checkpoint;
    const all = [...lateCreates, ...this.#inherited];
    if (untilMs !== undefined && !this.isHeldIn(checkpoint))
      all.push({ untilMs, items: this.#inHand?.step === step + 1 ? digestsOf(this.#inHand.tasks) : undefined });
    return this.#standing(all);
  }

  /** Without those that have lapsed or are there twice. */
  #standing(all: readonly LateCreates[]): readonly LateCreates[] {
    const nowMs = this.#engine.runtime.nowMs();
    const untils = new Map<string | undefined, number>();
    for (const { items, untilMs } of all)
      if (untilMs > nowMs && items !== '') untils.set(items, Math.max(untilMs, untils.get(items) ?? 0));
    const standing = [...untils].map(([items, untilMs]) => ({ untilMs, items }));
    return standing.length > MOST_LISTED ? [{ untilMs: latestOf(standing) }] : standing;
  }
}

function latestOf(all: readonly LateCreates[]): number {
  return Math.max(...all.map(({ untilMs }) => untilMs));
}

function digestsOf(tasks: readonly Task[]): string {
  const ids = tasks.flatMap(({ effect, table }) => (effect.type === 'insert' ? itemId(table.target, effect.key) : []));
  return [...new Set(ids)].map(digestOf).join('');
}

/** It is short, since a false match only makes a delete wait. */
function digestOf(id: string): string {
  return crc32(id).toString(36).slice(-5);
}
