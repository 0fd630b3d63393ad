import { isItemEffect, isScanEffect } from '../pipeline/map/effect.ts';
import { restoreDescriptors } from '../pipeline/plan/descriptors.ts';
import type { PlanLookups, PlannedStep } from '../pipeline/plan/slice.ts';
import { Family } from '../pipeline/relate/family.ts';
import { linesOf } from './objects.ts';
import { damaged, decode, decodeLine } from './stored/codec.ts';
import { LOOKUPS_FORM, STEP_FORM } from './stored/plan.ts';

/** One thread's steps in one plan. Each is parsed only when it is asked for. */
export class Slice {
  readonly lookups: PlanLookups;
  readonly firstStep: number;
  readonly lastStep: number;
  readonly bytes: number;
  readonly #plan: string;
  readonly #format: number;
  readonly #lines: readonly Buffer[];

  constructor(plan: string, lookups: Buffer, steps: Buffer, lastStep: number) {
    this.#lines = linesOf(steps);
    const { content, format } = decodeLine(LOOKUPS_FORM, lookups, plan);
    const tables = restoreDescriptors(content.tables);
    if (!tables) throw damaged(plan, 'a table is described as like one that the plan lacks');
    const families = content.families?.map(({ generation, tables: places }) => {
      if (places.some((place) => place >= tables.length))
        throw damaged(plan, 'a family names a table that the plan lacks');
      return new Family(
        generation,
        places.flatMap((place) => tables[place] ?? []),
      );
    });
    this.lookups = { ...content, tables, families };
    this.#format = format;
    this.#plan = plan;
    this.firstStep = lastStep - this.#lines.length + 1;
    this.lastStep = lastStep;
    this.bytes = steps.length;
  }

  has(step: number): boolean {
    return step >= this.firstStep && step <= this.lastStep;
  }

  step(number: number): PlannedStep {
    const step = decode(STEP_FORM, String(this.#lines[number - this.firstStep]), this.#format, this.#plan);
    if (step.step !== number) throw damaged(this.#plan, `it holds step ${step.step} in the place of step ${number}`);
    const { tables, segments, families = [] } = this.lookups;
    for (const { effects } of step.parts) {
      for (const effect of effects) {
        const lacksTable = (isItemEffect(effect) || isScanEffect(effect)) && effect.table >= tables.length;
        const lacksFamily = effect.family !== undefined && effect.family >= families.length;
        if (lacksTable || lacksFamily || (effect.type !== 'mark' && effect.segment >= segments.length)) {
          throw damaged(this.#plan, `step ${number} names a table or a segment that the plan lacks`);
        }
      }
    }
    return step;
  }
}
