import { TrailError } from '../../base/errors.ts';
import type { Invocation, Queue } from '../../base/ports.ts';
import { readHead } from '../../state/head.ts';
import { Progress } from '../../state/progress.ts';
import { Applier } from '../../workers/applier/applier.ts';
import { Coordinator, type Wake } from '../../workers/coordinator/coordinator.ts';
import type { Engine } from '../../workers/engine.ts';

const MOST_RETRIES = 3;

/** The queues, in one process. */
export class LocalQueue implements Queue {
  isCoordinatorDue = false;
  readonly dueThreads = new Set<number>();

  async wakeCoordinator(): Promise<void> {
    this.isCoordinatorDue = true;
  }

  async wakeThreads(threads: readonly number[]): Promise<void> {
    for (const thread of threads) this.dueThreads.add(thread);
  }
}

/** Runs the coordinator and the appliers in turn, until nothing moves or `invocation` is ending. */
export async function runUntilQuiet(engine: Engine, queue: LocalQueue, invocation: Invocation): Promise<void> {
  const coordinator = new Coordinator(engine);
  const applier = new Applier(engine);
  let wake: Wake = { tick: true, everything: true };
  let retries = 0;
  try {
    for (let before = ''; !invocation.isEnding(); ) {
      try {
        await coordinator.run(wake, invocation);
        await drain(queue, coordinator, applier, invocation);
      } catch (error) {
        if (!(error instanceof TrailError && error.handling === 'retry') || ++retries > MOST_RETRIES) throw error;
        continue;
      }
      // Another process may be working here too, and its wake-ups stay in its own queue.
      const after = await versionsOf(engine);
      if (after === before) return;
      before = after;
      wake = { tick: true };
    }
  } finally {
    await coordinator.close();
  }
}

async function drain(queue: LocalQueue, coordinator: Coordinator, applier: Applier, call: Invocation): Promise<void> {
  while (!call.isEnding()) {
    const [thread] = queue.dueThreads;
    if (thread !== undefined) {
      queue.dueThreads.delete(thread);
      await applier.run(thread, call);
    } else if (queue.isCoordinatorDue) {
      queue.isCoordinatorDue = false;
      await coordinator.run({}, call);
    } else return;
  }
}

async function versionsOf(engine: Engine): Promise<string> {
  const { head, checkpoints } = await Progress.read(engine.items, await readHead(engine));
  return [head, ...checkpoints].map(({ version }) => version).join();
}
