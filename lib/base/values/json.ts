import { parse } from 'lossless-json';
import { TrailError } from '../errors.ts';
import { SEGMENT } from '../limits.ts';
import { type Numeric, parseNumber } from './number.ts';
import type { Row, Value } from './value.ts';

/** A JSON number that a double would round. */
export class LongNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type JsonObject = { readonly [name: string]: unknown };

/** Errs towards yes: the exact parser is several times slower, and never wrong. */
const MAY_ROUND = /[:,[\s]-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;

/** Like `JSON.parse`, but no number loses a digit. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (typeof value === 'number') return readNumber(text.trim());
  if (!MAY_ROUND.test(text)) return value;
  // The exact parser recurses, so a record that is too deep for it is refused first.
  checkDepth(value, 1);
  return parse(text, null, { parseNumber: readNumber, onDuplicateKey: ({ newValue }) => newValue });
}

export function isObject(json: unknown): json is JsonObject {
  return typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof LongNumber);
}

/** Takes over a parsed object as a row. The object must not be used again. */
export function toRow(json: JsonObject, level = 2): Row {
  const row = json as Record<string, unknown>;
  for (const name in row) {
    const member = row[name];
    if (typeof member === 'object' || member === 0) row[name] = toValue(member, level + 1);
  }
  return row as Row;
}

export function toValue(json: unknown, level = 3): Value {
  if (json === undefined || json === null) return null;
  if (typeof json === 'number') return json + 0;
  if (typeof json !== 'object') return json as string | boolean;
  if (json instanceof LongNumber) return exactValue(json.text);
  if (level > SEGMENT.recordLevels) throw tooDeep();
  return Array.isArray(json)
    ? { L: json.map((member) => toValue(member, level + 1)) }
    : { M: toRow(json as JsonObject, level) };
}

function readNumber(text: string): number | LongNumber {
  return text.length <= 15 && !/e/i.test(text) ? Number(text) : new LongNumber(text);
}

function exactValue(text: string): Numeric {
  const number = parseNumber(text);
  if (number === undefined) throw new TrailError('unreadableRecord', "a number's exponent is too large");
  return number;
}

function checkDepth(json: unknown, level: number): void {
  if (typeof json !== 'object' || json === null) return;
  if (level > SEGMENT.recordLevels) throw tooDeep();
  for (const name in json) {
    checkDepth((json as JsonObject)[name], level + 1);
  }
}

export function tooDeep(): TrailError {
  return new TrailError('unreadableRecord', `the record is nested past the limit of ${SEGMENT.recordLevels} levels`);
}
