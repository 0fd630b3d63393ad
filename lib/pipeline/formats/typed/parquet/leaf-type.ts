import type { SchemaElement } from 'hyparquet';
import { unknownType } from '../container.ts';
import type { DataType, Unit } from '../data-type.ts';

const UNITS: Readonly<Record<string, Unit>> = { MILLIS: 3, MICROS: 6, NANOS: 9 };

/** By the physical type and the annotation. With no annotation, bytes are binary, and never guessed to be text. */
const TYPES = new Map<string, DataType>([
  ['BOOLEAN', { kind: 'boolean' }],
  ['FLOAT', { kind: 'float32' }],
  ['DOUBLE', { kind: 'float64' }],
  ['INT32', { kind: 'integer' }],
  ['INT32 SIGNED', { kind: 'integer' }],
  ['INT32 UNSIGNED', { kind: 'unsigned', bits: 32 }],
  ['INT32 DATE', { kind: 'date' }],
  ['INT32 TIME_MILLIS', { kind: 'time', unit: 3 }],
  ['INT64', { kind: 'integer' }],
  ['INT64 SIGNED', { kind: 'integer' }],
  ['INT64 UNSIGNED', { kind: 'unsigned', bits: 64 }],
  ...Object.entries(UNITS).flatMap(([name, unit]): [string, DataType][] => [
    [`INT64 TIME_${name}`, { kind: 'time', unit }],
    [`INT64 TIMESTAMP_${name}`, { kind: 'timestamp', unit }],
  ]),
  ['INT96', { kind: 'timestamp', unit: 9 }],
  ['BYTE_ARRAY', { kind: 'binary' }],
  ['BYTE_ARRAY STRING', { kind: 'text' }],
  ['BYTE_ARRAY UTF8', { kind: 'text' }],
  ['BYTE_ARRAY ENUM', { kind: 'text' }],
  ['BYTE_ARRAY JSON', { kind: 'json' }],
  ['FIXED_LEN_BYTE_ARRAY', { kind: 'binary' }],
]);

const FIXED_TYPES = new Map<string, DataType>([
  ['16 UUID', { kind: 'uuid' }],
  ['2 FLOAT16', { kind: 'float16' }],
]);

const DECIMAL_HOLDERS = ['INT32', 'INT64', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];

export function leafTypeOf(element: SchemaElement, column: string): DataType {
  const { type: physical = '', logical_type: logical } = element;
  const annotation = annotationOf(element);
  if (annotation === 'NULL') return { kind: 'null' };
  if (annotation === 'DECIMAL' && DECIMAL_HOLDERS.includes(physical)) {
    return { kind: 'decimal', scale: (logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0 };
  }
  const fixed = physical === 'FIXED_LEN_BYTE_ARRAY' && FIXED_TYPES.get(`${element.type_length} ${annotation}`);
  const type = fixed || TYPES.get(annotation ? `${physical} ${annotation}` : physical);
  if (type) return type;
  throw unknownType(column, `${annotation ?? 'of no name'} on ${physical || 'nothing'}`);
}

/** The logical type, or else the converted type that older writers give, in one spelling for both. */
export function annotationOf({ logical_type: logical, converted_type: converted }: SchemaElement): string | undefined {
  if (!logical) return converted?.replace(/^UINT_\d+$/, 'UNSIGNED').replace(/^INT_\d+$/, 'SIGNED');
  if (logical.type === 'INTEGER') return logical.isSigned ? 'SIGNED' : 'UNSIGNED';
  if (logical.type === 'TIME' || logical.type === 'TIMESTAMP') return `${logical.type}_${logical.unit}`;
  // The library gives no name to a type that is newer than itself.
  return logical.type ?? 'of an unknown name';
}
