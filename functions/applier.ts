import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { awsEngine, wiringFromEnvironment } from '../lib/backends/aws/engine.ts';
import { bodyOf, invocationOf } from '../lib/backends/aws/events.ts';
import { CloudWatchTelemetry } from '../lib/backends/aws/telemetry.ts';
import type { Bundled } from '../lib/backends/aws/wiring.ts';
import type { Hooks } from '../lib/base/hooks.ts';
import { Applier } from '../lib/workers/applier/applier.ts';

/** A thread that has ended cannot be woken while its message is in this batch, so the others soon end too. */
const GRACE_MS = 2000;

export function createHandler(
  bundled: Bundled,
  hooks: Hooks,
): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  const wiring = wiringFromEnvironment();
  const telemetry = new CloudWatchTelemetry(wiring.name);
  const applier = new Applier(awsEngine(wiring, bundled, hooks, telemetry));
  return async ({ Records }, context) => {
    const deadline = invocationOf(context);
    let lastMs = Number.POSITIVE_INFINITY;
    const invocation = { isEnding: () => deadline.isEnding() || Date.now() > lastMs };
    const threads = Records.map((record) => bodyOf<{ thread: number }>(record).thread);
    const failed = new Set<number | undefined>();
    const runOne = async (thread: number | undefined): Promise<void> => {
      if (typeof thread !== 'number') return;
      await applier.run(thread, invocation).catch((error: unknown) => {
        telemetry.failed(error);
        failed.add(thread);
      });
      lastMs = Math.min(lastMs, Date.now() + GRACE_MS);
    };
    await Promise.all([...new Set(threads)].map(runOne));
    telemetry.flush();
    const unfinished = Records.filter((_, index) => failed.has(threads[index]));
    return { batchItemFailures: unfinished.map(({ messageId }) => ({ itemIdentifier: messageId })) };
  };
}
