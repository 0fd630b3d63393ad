import type { Queue } from '../../base/ports.ts';
import type { Progress } from '../../state/progress.ts';

/** Wakes the threads that can run, once for each reason. A new waker has woken no one, which mends a crash. */
export class Waker {
  readonly #queue: Queue;
  /** The latest plans whose threads were woken: because they are new, and because their gates have opened. */
  #started = 0;
  readonly #opened = new Set<number>();

  constructor(queue: Queue) {
    this.#queue = queue;
  }

  async wake(progress: Progress, isTick: boolean): Promise<void> {
    if (progress.head.control === 'halted') return;
    const { unfinished, checkpoints } = progress;
    const threads = new Set<number>();
    for (const { number, slices, gate, gated } of unfinished) {
      const isOpen = gate.every(([thread, step]) => progress.isDone(thread, step));
      const hasOpened = isOpen && !this.#opened.has(number);
      if (isOpen) this.#opened.add(number);
      for (const [thread, lastStep] of slices) {
        const isDue = isTick || number > this.#started || (hasOpened && gated.includes(thread));
        if (isDue && !progress.isDone(thread, lastStep) && !checkpoints[thread - 1]?.abend) threads.add(thread);
      }
    }
    this.#started = unfinished.at(-1)?.number ?? this.#started;
    for (const number of this.#opened)
      if (number < (unfinished[0]?.number ?? Number.POSITIVE_INFINITY)) this.#opened.delete(number);
    if (threads.size > 0) await this.#queue.wakeThreads([...threads]);
  }
}
