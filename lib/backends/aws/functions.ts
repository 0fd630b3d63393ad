/**
 * A crash blocks a group until its message is visible again, so the timeouts are short. An applier's speed is that of its
 * processor, so it has the memory that buys one whole core, and the coordinator has room for the largest plan.
 * The extract has no queue, and runs all the time, so its memory sets its cost.
 */
export const FUNCTIONS = {
  coordinator: { timeoutSeconds: 180, memoryMb: 3008 },
  applier: { timeoutSeconds: 60, memoryMb: 1769 },
  capture: { timeoutSeconds: 60, memoryMb: 1024 },
  relay: { timeoutSeconds: 10, memoryMb: 256 },
  extract: { timeoutSeconds: 900, memoryMb: 512 },
} as const;

export type WorkerName = keyof typeof FUNCTIONS;
export type QueueReader = Exclude<WorkerName, 'extract'>;

/**
 * How many may run at once, so that all fit in the 10 of a new account. A batch that Lambda has no room for is hidden as
 * one that crashed is. `others` are the relay's two, the coordinator and the capture function. An extract needs two more,
 * for itself and its successor.
 */
export const CONCURRENCY = { applier: 6, relay: 2, others: 4, extract: 2 } as const;

export function visibilitySecondsOf(reader: QueueReader): number {
  return FUNCTIONS[reader].timeoutSeconds + 10;
}
