import type { Context, SQSRecord } from 'aws-lambda';
import type { Invocation, ReadableObjects } from '../../base/ports.ts';
import type { Wake } from '../../workers/coordinator/coordinator.ts';
import { decodeKey } from './s3.ts';

/** An invocation works for this long, so that the schedule's tick never waits a whole minute behind it. */
const WORKING_MS = 40_000;
/** What is left for the step or plan in hand. */
const RESERVE_MS = 15_000;

/** A body of the control queue: an event of S3 or of the schedule, an operator's tick, or a thread's empty wake-up. */
interface ControlBody {
  readonly tick?: boolean;
  readonly 'detail-type'?: string;
  readonly detail?: { readonly object?: { readonly key?: unknown } };
}

export function invocationOf(context: Pick<Context, 'getRemainingTimeInMillis'>): Invocation {
  const startedMs = Date.now();
  return { isEnding: () => Date.now() - startedMs > WORKING_MS || context.getRemainingTimeInMillis() < RESERVE_MS };
}

/** A message only says "look again", so one that cannot be read says that too. */
export function bodyOf<Body>({ body }: SQSRecord): Partial<Body> {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

export async function wakeOf(records: readonly SQSRecord[], segments: Pick<ReadableObjects, 'head'>): Promise<Wake> {
  const bodies = records.map(bodyOf<ControlBody>);
  const given = bodies.map(({ detail }) => detail?.object?.key).filter((key) => typeof key === 'string');
  const keys = await Promise.all(given.map((key) => keyMeantBy(key, segments)));
  return { keys, tick: bodies.some((body) => body.tick === true || body['detail-type'] === 'Scheduled Event') };
}

/** S3 form-encodes the keys of some kinds of event. Where the two readings differ, the bucket says which is meant. */
async function keyMeantBy(key: string, segments: Pick<ReadableObjects, 'head'>): Promise<string> {
  try {
    const decoded = decodeKey(key);
    return decoded !== key && (await segments.head(decoded)) ? decoded : key;
  } catch {
    // It is not valid as an encoded key, or is one that the role may not read.
    return key;
  }
}
