import { isObject } from '../../base/values/json.ts';

const SINK_FIELDS = ['key', 'value', 'offset', 'timestamp', 'headers'];

/** A message without what a Kafka sink put around it. The record is `null` for a tombstone. */
export function unwrap(whole: unknown): { readonly record: unknown; readonly schema?: unknown } {
  const json = isSinkRecord(whole) ? whole.value : whole;
  return isObject(json) && json.payload !== undefined
    ? { record: json.payload, schema: json.schema }
    : { record: json };
}

/** Aiven's S3 sink puts each message under `value`, beside whichever of its other parts are asked for. */
function isSinkRecord(json: unknown): json is { readonly value: unknown } {
  return isObject(json) && json.value !== undefined && Object.keys(json).every((name) => SINK_FIELDS.includes(name));
}
