import { isObject, type JsonObject } from '../../../base/values/json.ts';
import { unscaleNumber } from '../../../base/values/number.ts';
import type { Row, Value } from '../../../base/values/value.ts';
import { malformed, optionalRow } from '../format.ts';

/** What Debezium puts in a uuid[] column in place of the default placeholder. */
const UNAVAILABLE_UUID = 'b68a35a7-17ad-35b3-af2a-ae46edb4545a';

export function imageOf(
  record: JsonObject,
  field: 'before' | 'after',
  schema: unknown,
  placeholder: string,
): { row: Row; unavailable: string[] } | undefined {
  const row = optionalRow(record[field], field);
  if (!row) return undefined;
  const placeholders = [placeholder, Buffer.from(placeholder).toString('base64')];
  const unavailable = Object.keys(row).filter((name) => isUnavailable(row[name] as Value, placeholders));
  for (const name of unavailable) delete row[name];
  decodeStruct(
    row,
    fieldsOf(schema).find((one) => one.field === field),
  );
  return { row, unavailable };
}

function isUnavailable(value: Value, placeholders: readonly string[]): boolean {
  const [text = ''] = placeholders;
  if (typeof value === 'string') {
    return placeholders.includes(value) || (value.startsWith('{') && value === JSON.stringify({ [text]: text }));
  }
  if (typeof value !== 'object' || value === null) return false;
  if ('B' in value) return placeholders.includes(value.B);
  if ('M' in value) return value.M[text] === text;
  if (!('L' in value)) return false;
  if (value.L.length === 1) return value.L[0] === UNAVAILABLE_UUID || isUnavailable(value.L[0] ?? null, placeholders);
  return value.L.length === text.length && value.L.every((code, index) => code === text.charCodeAt(index));
}

function fieldsOf(schema: unknown): JsonObject[] {
  return isObject(schema) && Array.isArray(schema.fields) ? schema.fields.filter(isObject) : [];
}

function decodeStruct(row: Row, schema: unknown): Row {
  for (const field of fieldsOf(schema)) {
    const name = String(field.field);
    if (Object.hasOwn(row, name)) row[name] = decodeValue(row[name] as Value, field);
  }
  return row;
}

function decodeValue(value: Value, schema: unknown): Value {
  if (!isObject(schema) || value === null) return value;
  if (typeof value === 'string' && schema.type === 'bytes') {
    if (schema.name !== 'org.apache.kafka.connect.data.Decimal') return { B: value };
    return decimalOf(value, isObject(schema.parameters) ? schema.parameters.scale : undefined);
  }
  if (typeof value !== 'object') return value;
  if ('L' in value) return { L: value.L.map((member) => decodeValue(member, schema.items)) };
  if (!('M' in value)) return value;
  return schema.name === 'io.debezium.data.VariableScaleDecimal'
    ? decimalOf(value.M.value, value.M.scale)
    : { M: decodeStruct(value.M, schema) };
}

function decimalOf(base64: unknown, scale: unknown): Value {
  if (typeof base64 !== 'string' || !/^[\w+/]*={0,2}$/.test(base64) || !/^-?\d{1,5}$/.test(String(scale))) {
    throw malformed('a decimal is not base64 with a scale');
  }
  const number = unscaleNumber(base64, Number(scale));
  if (number === undefined) throw malformed('a decimal is longer than the limit of 64 KiB');
  return number;
}
