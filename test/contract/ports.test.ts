import { join } from 'node:path';
import { FolderObjects } from '../../lib/backends/local/folder.ts';
import { LocalQueue } from '../../lib/backends/local/runner.ts';
import { SqliteItems } from '../../lib/backends/local/sqlite.ts';
import { MemoryItems, MemoryObjects } from '../kit/memory.ts';
import { Clock } from '../kit/simulator/clock.ts';
import { Faults } from '../kit/simulator/faults.ts';
import { FifoQueue } from '../kit/simulator/queue.ts';
import { Random } from '../kit/simulator/random.ts';
import { scratchFolder } from '../kit/site.ts';
import { describePorts } from './ports.ts';

describePorts('local', {
  objects: async () => new FolderObjects(scratchFolder()),
  items: async () => new SqliteItems(join(scratchFolder(), 'items.db')),
  async queue() {
    const queue = new LocalQueue();
    async function woken() {
      const result = { coordinator: queue.isCoordinatorDue, threads: [...queue.dueThreads] };
      queue.isCoordinatorDue = false;
      queue.dueThreads.clear();
      return result;
    }
    return { queue, woken };
  },
});

describePorts('simulated', {
  objects: async () => new MemoryObjects(),
  items: async () => new MemoryItems(),
  async queue() {
    const clock = new Clock();
    const groups = [];
    const fifo = new FifoQueue(
      clock,
      new Faults(new Random(1), {}),
      () => 1,
      async (batch) => {
        groups.push(...batch.map(({ group }) => group));
      },
    );
    const queue = {
      wakeCoordinator: async () => fifo.send(0, {}),
      wakeThreads: async (threads) => threads.forEach((thread) => void fifo.send(thread, {})),
    };
    async function woken() {
      await clock.runUntilIdle();
      const [first, ...threads] = groups.splice(0).sort((a, b) => a - b);
      return { coordinator: first === 0, threads };
    }
    return { queue, woken };
  },
});
