import type { Op, TableDescriptor } from '../map/op.ts';
import type { Reason, Step, StepId } from './steps.ts';

/** Where a plan's ops came from. */
export interface SegmentNote {
  readonly segment: string;
  readonly trail: string;
  /** The conflict rules that hold where the configuration states none. */
  readonly preset: 'standard' | 'upsert';
}

/** What the ops of one plan refer to by number. */
export interface PlanLookups {
  readonly tables: readonly TableDescriptor[];
  readonly segments: readonly SegmentNote[];
}

export interface TransactionHeader {
  /** Counts the transactions of all trails, in the order planned. */
  readonly id: number;
  readonly xid?: string;
  readonly csn?: string;
  readonly timeMs?: number;
  /** It is being replayed after a reposition. */
  readonly replay?: boolean;
}

export interface PlannedPart extends TransactionHeader {
  readonly ops: readonly Op[];
}

/** One line of a thread's slice of a plan. */
export interface PlannedStep {
  readonly step: number;
  readonly waits: readonly StepId[];
  readonly reason?: Reason;
  readonly wakes: readonly number[];
  readonly parts: readonly PlannedPart[];
}

/** A part's JSON, up to its first op. */
export function openingOf({ id, xid, csn, timeMs, replay }: TransactionHeader): string {
  // By hand, since this runs for every transaction, and `JSON.stringify` of the whole takes twice as long.
  let json = `{"id":${id}`;
  if (xid !== undefined) json += `,"xid":${JSON.stringify(xid)}`;
  if (csn !== undefined) json += `,"csn":"${csn}"`;
  if (timeMs !== undefined) json += `,"timeMs":${timeMs}`;
  return `${json}${replay ? ',"replay":true' : ''},"ops":[`;
}

export function encodeSlice(steps: readonly Step[]): Buffer {
  const lines = steps.map(({ number, waits, reason, wakes, parts }) => {
    const fields = JSON.stringify({ step: number, waits: [...waits], reason, wakes: [...wakes] });
    return Buffer.from(`${fields.slice(0, -1)},"parts":[${parts.join()}]}\n`);
  });
  return Buffer.concat(lines);
}

/** One thread's steps in one plan. Each is parsed only when it is asked for. */
export class Slice {
  readonly lookups: PlanLookups;
  readonly firstStep: number;
  readonly lastStep: number;
  readonly bytes: number;
  readonly #lines: Buffer[] = [];

  constructor(lookups: PlanLookups, bytes: Buffer, lastStep: number) {
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf('\n', start) + 1 || bytes.length;
      this.#lines.push(bytes.subarray(start, end));
      start = end;
    }
    this.lookups = lookups;
    this.firstStep = lastStep - this.#lines.length + 1;
    this.lastStep = lastStep;
    this.bytes = bytes.length;
  }

  has(step: number): boolean {
    return step >= this.firstStep && step <= this.lastStep;
  }

  step(number: number): PlannedStep {
    const step = JSON.parse(String(this.#lines[number - this.firstStep])) as PlannedStep;
    if (step.step !== number) throw new Error(`a plan holds step ${step.step} in the place of step ${number}`);
    return step;
  }
}
