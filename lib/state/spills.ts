import type { Objects, Ports } from '../base/ports.ts';
import type { Logged } from '../pipeline/map/mapper.ts';
import type { OpenTransaction, SpillRef } from '../pipeline/read/assembler.ts';
import { readBytes, readWork, workName } from './objects.ts';
import { parseVersioned, versionedLine } from './plans.ts';

const READS_BEFORE_WHOLE = 3;

/** Moves the transactions' held changes into one fresh object, which belongs to the plan with this number. */
export async function spill({ work, runtime }: Ports, plan: number, all: readonly OpenTransaction[]): Promise<void> {
  const name = workName('spills', plan, runtime.freshName());
  const holding = all.filter(({ held }) => held.length > 0);
  const lines = holding.map(({ held }) => versionedLine({ changes: held }));
  if (lines.length === 0) return;
  await work.create(name, Buffer.concat(lines));
  let start = 0;
  for (const [index, transaction] of holding.entries()) {
    const end = start + (lines[index]?.length ?? 0);
    transaction.spills.push({ name, start, end });
    transaction.held = [];
    transaction.heldBytes = 0;
    start = end;
  }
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
    return parseVersioned<{ changes: Logged[] }>(bytes, name).changes;
  }
}
