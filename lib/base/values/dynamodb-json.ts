import { TrailError } from '../errors.ts';
import { type Numeric, numberText, parseNumber } from './number.ts';
import { numberSet, textSet } from './sets.ts';
import type { Row, Value } from './value.ts';

/** An attribute in DynamoDB's own notation. Binary is base64 text in JSON and in events, and bytes in the SDK. */
export type Attribute<Binary = string> =
  | { S: string }
  | { N: string }
  | { B: Binary }
  | { BOOL: boolean }
  | { NULL: boolean }
  | { L: Attribute<Binary>[] }
  | { M: Record<string, Attribute<Binary>> }
  | { SS: string[] }
  | { NS: string[] }
  | { BS: Binary[] };

export function toAttributes<Binary>(row: Row, binary: (base64: string) => Binary): Record<string, Attribute<Binary>> {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, toAttribute(value, binary)]));
}

export function toAttribute<Binary>(value: Value, binary: (base64: string) => Binary): Attribute<Binary> {
  if (typeof value === 'string') return { S: value };
  if (typeof value === 'boolean') return { BOOL: value };
  if (value === null) return { NULL: true };
  if (typeof value === 'number' || 'N' in value) return { N: numberText(value) };
  if ('B' in value) return { B: binary(value.B) };
  if ('L' in value) return { L: value.L.map((member) => toAttribute(member, binary)) };
  if ('M' in value) return { M: toAttributes(value.M, binary) };
  if ('SS' in value) return { SS: [...value.SS] };
  if ('NS' in value) return { NS: [...value.NS] };
  return 'BS' in value ? { BS: value.BS.map(binary) } : { NULL: true };
}

/** Reads an item in DynamoDB's notation, from the SDK, an event or a segment. */
export function fromAttributes(attributes: object): Row {
  const entries = Object.entries(attributes).map(([name, attribute]): [string, Value] => [
    name,
    fromAttribute(attribute) ?? { NULL: true },
  ]);
  return Object.fromEntries(entries);
}

function fromAttribute(attribute: unknown): Value {
  const { S, N, B, BOOL, NULL, L, M, SS, NS, BS } = (attribute ?? {}) as Record<string, unknown>;
  if (typeof S === 'string') return S;
  if (N !== undefined) return readNumber(N);
  if (typeof BOOL === 'boolean') return BOOL;
  if (NULL === true) return null;
  if (B !== undefined) return { B: readBinary(B) };
  if (Array.isArray(L)) return { L: L.map(fromAttribute) };
  if (typeof M === 'object' && M !== null) {
    return { M: Object.fromEntries(Object.entries(M).map(([name, member]) => [name, fromAttribute(member)])) };
  }
  if (Array.isArray(SS) && SS.every((member) => typeof member === 'string')) return textSet(SS);
  if (Array.isArray(NS)) return numberSet(NS.map(readNumber));
  if (Array.isArray(BS)) return { BS: BS.map(readBinary) };
  throw malformed();
}

function readNumber(text: unknown): Numeric {
  const number = typeof text === 'string' ? parseNumber(text) : undefined;
  if (number === undefined) throw malformed();
  return number;
}

function readBinary(bytes: unknown): string {
  if (typeof bytes === 'string') return bytes;
  if (bytes instanceof Uint8Array) return Buffer.from(bytes).toString('base64');
  throw malformed();
}

function malformed(): TrailError {
  return new TrailError('unreadableRecord', "an attribute is not in DynamoDB's JSON notation");
}
