import type { Row, Value } from './value.ts';

const CONTAINER_BYTES = 3;
const LONGEST_NUMBER_BYTES = 21;

/** An item's size by DynamoDB's rules, which are approximate for numbers. It errs on the large side. */
export function itemBytes(row: Row | undefined): number {
  let bytes = 0;
  for (const name in row) bytes += textBytes(name) + valueBytes(row[name] as Value);
  return bytes;
}

export function valueBytes(value: Value): number {
  if (typeof value === 'string') return textBytes(value);
  if (typeof value === 'number') return numberBytes(String(value));
  if (value === null || typeof value === 'boolean' || 'NULL' in value) return 1;
  if ('N' in value) return numberBytes(value.N);
  if ('B' in value) return binaryBytes(value.B);
  if ('M' in value) return CONTAINER_BYTES + Object.keys(value.M).length + itemBytes(value.M);
  if ('L' in value) return CONTAINER_BYTES + value.L.length + sum(value.L, valueBytes);
  if ('SS' in value) return sum(value.SS, textBytes);
  return 'NS' in value ? sum(value.NS, numberBytes) : sum(value.BS, binaryBytes);
}

function textBytes(text: string): number {
  if (text.length > 24) return Buffer.byteLength(text);
  // Most names and many values are short ASCII, for which a call into Buffer costs more than the loop.
  for (let index = 0; index < text.length; index++) {
    if (text.charCodeAt(index) > 127) return Buffer.byteLength(text);
  }
  return text.length;
}

function numberBytes(digits: string): number {
  return Math.min(LONGEST_NUMBER_BYTES, 2 + (digits.length >> 1));
}

function binaryBytes(base64: string): number {
  return Buffer.byteLength(base64, 'base64');
}

function sum<T>(members: readonly T[], bytesOf: (member: T) => number): number {
  return members.reduce((total, member) => total + bytesOf(member), 0);
}
