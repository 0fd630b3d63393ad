import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Context } from 'aws-lambda';
import { CLIENT_OPTIONS, isOutage } from '../lib/backends/aws/clients.ts';
import { S3Objects, s3Client } from '../lib/backends/aws/s3.ts';
import { readAddress } from '../lib/backends/aws/secret.ts';
import { CloudWatchTelemetry } from '../lib/backends/aws/telemetry.ts';
import { type Bundled, wiringFromEnvironment } from '../lib/backends/aws/wiring.ts';
import { extract } from '../lib/extract/extract.ts';
import { FUNCTION_LOAD_BYTES, FUNCTION_TIMING, type Observer } from '../lib/extract/request.ts';

/** What is left for the segment that is being written. */
const RESERVE_MS = 20_000;

/** The schedule starts it every minute. Most invocations find another at work, and end at once. */
export function createHandler({ config }: Bundled): (event: unknown, context: Context) => Promise<void> {
  const wiring = wiringFromEnvironment();
  const { extract: own } = wiring;
  if (!own) throw new Error('the extract function needs a secret');
  const telemetry = new CloudWatchTelemetry(wiring.name);
  const secrets = new SecretsManagerClient(CLIENT_OPTIONS);
  const destination = { objects: new S3Objects(s3Client(), wiring.bucket), folder: own.folder, isOutage };
  const limits = { timing: FUNCTION_TIMING, mostLoadBytes: FUNCTION_LOAD_BYTES };
  return async (_, context) => {
    const warned = new Set<string>();
    const observer: Observer = {
      say: (message) => telemetry.inform(message),
      warn: (message) => {
        if (!warned.has(message)) telemetry.warn(message);
        warned.add(message);
      },
      loading: () => {},
      loaded: (table, rows) => telemetry.inform(`Loaded ${rows} rows of ${table}.`),
    };
    const invocation = { isEnding: () => context.getRemainingTimeInMillis() < RESERVE_MS };
    try {
      // The secret is read each time, since it may have been rotated.
      const address = await readAddress(secrets, own);
      await extract({ ...destination, ...limits, address, config, invocation, role: 'function' }, observer);
    } catch (error) {
      telemetry.failed(error);
      throw new Error('The extract failed; the line before gives the cause.');
    }
  };
}
