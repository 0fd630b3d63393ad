import type { BarrierCause } from '../../base/metrics.ts';
import type { Tuning } from '../../base/tuning.ts';

export type StepId = readonly [thread: number, step: number];

/** Why a step waits, for `explain`. */
export type Reason = BarrierCause | 'move' | 'dependency' | 'plan' | 'after' | 'constraints' | 'operator';

/** An effect that is ready for a step. */
export interface Work {
  readonly json: string;
  /** The items that it may write. */
  readonly item?: string;
  readonly toItem?: string;
  /** Names for the links, row links and parents' items that it may write as well. */
  readonly related?: readonly string[];
  /** A scan takes a step of its own. */
  readonly isScan?: boolean;
}

/** Some or all of one transaction's effects. `opening` is its JSON up to the first of them. */
export interface Part<Own extends Work = Work> {
  readonly opening: string;
  readonly effects: readonly Own[];
  /** True if its transaction takes several steps anyway, so that it may as well fill the one that is open. */
  readonly isChunk?: boolean;
}

/** Where the threads' steps stand between two plans. Index 0 is thread 1. */
export interface Frontier {
  readonly lastSteps: readonly number[];
  /** `lastSteps` as of the latest fence. */
  readonly fenced: readonly number[];
  /** What each thread's first step after that fence waits for. */
  readonly floor: readonly StepId[];
  readonly reason?: Reason;
}

export class Step {
  readonly thread: number;
  readonly number: number;
  readonly waits = new Map<number, number>();
  readonly wakes = new Set<number>();
  reason: Reason | undefined;
  /** Undefined once it takes no more. */
  items: Set<string> | undefined = new Set();
  bytes = 0;
  readonly #parts: string[] = [];
  #sealed: Buffer | undefined;

  constructor(thread: number, number: number) {
    this.thread = thread;
    this.number = number;
  }

  close(): void {
    this.items = undefined;
  }

  addPart(json: string): void {
    if (this.#sealed) throw new Error('a step was given a part after it was sealed');
    this.#parts.push(json);
  }

  /** Its parts with commas between. As bytes they wait for the plan's end outside the heap, where no collection moves them. */
  seal(): Buffer {
    this.close();
    this.#sealed ??= Buffer.from(this.#parts.splice(0).join());
    return this.#sealed;
  }
}

/** The steps of one plan, as they are cut, and the waits between them. */
export class Steps {
  readonly byThread = new Map<number, Step[]>();
  /** The steps of earlier plans that are waited for, and the threads that wait. The coordinator wakes those. */
  readonly gate = new Map<number, number>();
  readonly gated = new Set<number>();
  readonly #tuning: Tuning;
  readonly #lastSteps: number[];
  #fenced: readonly number[];
  #floor: readonly StepId[];
  #reason: Reason | undefined;

  constructor(frontier: Frontier, tuning: Tuning) {
    this.#tuning = tuning;
    this.#lastSteps = [...frontier.lastSteps];
    this.#fenced = frontier.fenced;
    this.#floor = frontier.floor;
    this.#reason = frontier.reason;
  }

  get frontier(): Frontier {
    return { lastSteps: this.#lastSteps, fenced: this.#fenced, floor: this.#floor, reason: this.#reason };
  }

  last(thread: number): StepId {
    return [thread, this.#lastSteps[thread - 1] ?? 0];
  }

  /** Every later step waits for every earlier one. */
  fence(reason: Reason): void {
    const moved = this.#lastSteps.flatMap((step, index): StepId[] =>
      step > (this.#fenced[index] ?? 0) ? [[index + 1, step]] : [],
    );
    if (moved.length === 0) return;
    for (const [thread] of moved) this.closeLast(thread);
    this.#floor = moved;
    this.#reason = reason;
    this.#fenced = [...this.#lastSteps];
  }

  closeLast(thread: number): void {
    this.byThread.get(thread)?.at(-1)?.close();
  }

  /** Adds the part to the thread, after `waits`, in one step unless it has too many items for one. */
  append(thread: number, part: Part, waits: readonly StepId[] = [], reason?: Reason): void {
    const { opening, effects, isChunk } = part;
    const open = this.byThread.get(thread)?.at(-1);
    const isWhole = !isChunk && !effects.some(({ isScan }) => isScan) && !this.isTooLarge(effects);
    let step = open && this.#fits(open, isWhole ? effects : effects.slice(0, 1)) ? open : this.#open(thread);
    for (const awaited of waits) this.#wait(step, awaited, reason);
    if (isWhole) {
      for (const effect of effects) this.#take(step, effect);
      step.addPart(jsonOf(part));
      step.bytes += opening.length;
      return;
    }
    let taken: string[] = [];
    for (const effect of effects) {
      if (taken.length > 0 && !this.#fits(step, [effect])) {
        step.addPart(`${opening}${taken.join()}]}`);
        taken = [];
        step = this.#open(thread);
      }
      taken.push(this.#take(step, effect));
    }
    step.addPart(`${opening}${taken.join()}]}`);
  }

  /** Adds a step of parts, as JSON, that are known to fit in one. */
  appendStep(thread: number, parts: readonly string[], waits: readonly StepId[], reason: Reason): void {
    const step = this.#open(thread);
    for (const awaited of waits) this.#wait(step, awaited, reason);
    for (const part of parts) step.addPart(part);
    step.close();
  }

  /** True if the effects write more items than one DynamoDB transaction can. */
  isTooLarge(effects: readonly Work[]): boolean {
    const most = this.#tuning.stepItems;
    return mostItemsOf(effects) > most && countNew(new Set(), effects) > most;
  }

  #fits({ items, bytes }: Step, effects: readonly Work[]): boolean {
    if (!items || effects[0]?.isScan) return false;
    let total = bytes;
    for (const { json } of effects) total += json.length;
    const room = this.#tuning.stepItems - items.size;
    return total <= this.#tuning.stepBytes && (mostItemsOf(effects) <= room || countNew(items, effects) <= room);
  }

  #take(step: Step, work: Work): string {
    const { json, isScan } = work;
    if (step.items) addItems(step.items, work);
    step.bytes += json.length;
    if (isScan) step.close();
    return json;
  }

  #open(thread: number): Step {
    this.byThread.get(thread)?.at(-1)?.seal();
    while (this.#lastSteps.length < thread) this.#lastSteps.push(0);
    const [, last] = this.last(thread);
    const step = new Step(thread, last + 1);
    this.#lastSteps[thread - 1] = step.number;
    const steps = this.byThread.get(thread);
    if (steps) steps.push(step);
    else this.byThread.set(thread, [step]);
    if (last === (this.#fenced[thread - 1] ?? 0))
      for (const awaited of this.#floor) this.#wait(step, awaited, this.#reason);
    return step;
  }

  #wait(step: Step, [thread, number]: StepId, reason: Reason | undefined): void {
    if (thread === step.thread || number <= (step.waits.get(thread) ?? 0)) return;
    step.waits.set(thread, number);
    step.reason ??= reason;
    const steps = this.byThread.get(thread);
    const awaited = steps?.[number - (steps[0]?.number ?? 0)];
    if (awaited) {
      // A step that is waited for takes no more changes: they could wait for its waiter, and neither would ever run.
      awaited.close();
      awaited.wakes.add(step.thread);
    } else {
      this.gate.set(thread, Math.max(number, this.gate.get(thread) ?? 0));
      this.gated.add(step.thread);
    }
  }
}

/** Joined and not concatenated, which leaves one flat string for the collector to keep until the plan is written. */
export function jsonOf({ opening, effects }: Part): string {
  const pieces = [opening];
  for (const { json } of effects) pieces.push(json, ',');
  pieces[pieces.length - 1] = ']}';
  return pieces.join('');
}

export function addItems(items: Set<string>, { item, toItem, related }: Work): void {
  if (item !== undefined) items.add(item);
  if (toItem !== undefined) items.add(toItem);
  if (related) for (const name of related) items.add(name);
}

/** A bound that is cheap to find. */
function mostItemsOf(effects: readonly Work[]): number {
  return effects.reduce((sum, { related }) => sum + 2 + (related?.length ?? 0), 0);
}

/** How many of the effects' items are not among `items`. */
function countNew(items: ReadonlySet<string>, effects: readonly Work[]): number {
  const own = new Set<string>();
  for (const work of effects) addItems(own, work);
  let count = 0;
  for (const item of own) if (!items.has(item)) count++;
  return count;
}
