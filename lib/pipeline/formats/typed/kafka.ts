// A Kafka sink's typed file keeps the name of each message's schema, which in JSON stands beside the payload.
import { isObject } from '../../../base/values/json.ts';
import { isSinkField } from '../envelope.ts';
import type { DataType } from './data-type.ts';

type Struct = Extract<DataType, { kind: 'struct' }>;

/** Debezium names a row's schema `PREFIX.SCHEMA.TABLE.Value`. */
const ROW_NAME = /^(?:[^.]+\.){3,}Value$/;

/** True if the file holds a topic's rows with no envelope, of which a later one replaces an earlier. */
export function holdsTopicRows(type: DataType): boolean {
  return rowNameOf(sinkValueOf(type) ?? type) !== undefined;
}

/** Gives each record the form that the sink would have written in JSON. Its values are typed, so no fields are listed. */
export function asMessageOf(type: DataType): (record: unknown) => unknown {
  const value = sinkValueOf(type);
  const name = rowNameOf(value ?? type);
  if (name === undefined) return (record) => record;
  const schema = { type: 'struct', name, fields: [] };
  const named = (payload: unknown): unknown => (payload === null ? null : { schema, payload });
  return value ? (record) => (isObject(record) ? { ...record, value: named(record.value) } : record) : named;
}

function rowNameOf(type: DataType): string | undefined {
  return isStruct(type) && ROW_NAME.test(type.name ?? '') ? type.name : undefined;
}

/** Aiven's sink puts each message under `value`. */
function sinkValueOf(type: DataType): Struct | undefined {
  if (!isStruct(type) || !type.fields.every(({ name }) => isSinkField(name))) return undefined;
  const value = type.fields.find(({ name }) => name === 'value')?.type;
  return value && isStruct(value) ? value : undefined;
}

function isStruct(type: DataType): type is Struct {
  return type.kind === 'struct';
}
