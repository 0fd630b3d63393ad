import type { Context, SQSEvent } from 'aws-lambda';
import { awsEngine, publish, wiringFromEnvironment } from '../lib/backends/aws/engine.ts';
import { invocationOf, wakeOf } from '../lib/backends/aws/events.ts';
import { CloudWatchTelemetry } from '../lib/backends/aws/telemetry.ts';
import type { Bundled } from '../lib/backends/aws/wiring.ts';
import type { Hooks } from '../lib/base/hooks.ts';
import { Coordinator } from '../lib/workers/coordinator/coordinator.ts';

export function createHandler(bundled: Bundled, hooks: Hooks): (event: SQSEvent, context: Context) => Promise<void> {
  const wiring = wiringFromEnvironment();
  const telemetry = new CloudWatchTelemetry(wiring.name);
  const engine = awsEngine(wiring, bundled, hooks, telemetry);
  const coordinator = new Coordinator(engine);
  let isPublished = false;
  return async ({ Records }, context) => {
    try {
      if (!isPublished) await publish(engine.items, bundled);
      isPublished = true;
      await coordinator.run(await wakeOf(Records, engine.segments), invocationOf(context));
    } catch (error) {
      telemetry.failed(error);
      throw new Error('The coordinator failed; the line before gives the cause.');
    } finally {
      telemetry.flush();
    }
  };
}
