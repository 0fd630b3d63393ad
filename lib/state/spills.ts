import type { Objects, Ports } from '../base/ports.ts';
import type { Changes, Logged, Spilled, SpillRef } from '../pipeline/read/transaction.ts';
import { readBytes, readWork, workName } from './objects.ts';
import { decodeLine, versionedLine } from './stored/codec.ts';
import { SPILL_FORM } from './stored/state.ts';

const READS_BEFORE_WHOLE = 3;

/** Writes the transactions' held changes to one fresh object, which belongs to the plan with this number. */
export async function writeSpill({ work, runtime }: Ports, plan: number, all: readonly Changes[]): Promise<Spilled> {
  const name = workName('spills', plan, runtime.freshName());
  const spilled = new Map<Changes, SpillRef>();
  const lines: Buffer[] = [];
  let start = 0;
  for (const transaction of all.filter(({ held }) => held.length > 0)) {
    const line = versionedLine({ changes: transaction.held });
    lines.push(line);
    spilled.set(transaction, { name, start, end: start + line.length });
    start += line.length;
  }
  await work.create(name, Buffer.concat(lines));
  return spilled;
}

/** Many small transactions can share one object, so one that is asked for again and again is fetched whole. */
export class SpillReader {
  readonly #work: Objects;
  #last: { readonly name: string; reads: number; whole?: Buffer } | undefined;

  constructor(work: Objects) {
    this.#work = work;
  }

  async read({ name, start, end }: SpillRef): Promise<Logged[]> {
    const last = this.#last?.name === name ? this.#last : { name, reads: 0 };
    this.#last = last;
    if (++last.reads === READS_BEFORE_WHOLE) last.whole = await readBytes(this.#work, name);
    const bytes = last.whole?.subarray(start, end) ?? (await readWork(this.#work, name, start, end));
    return decodeLine(SPILL_FORM, bytes, name).content.changes;
  }
}
