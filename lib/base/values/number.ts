import { Decimal } from 'decimal.js';
import { DYNAMODB } from '../limits.ts';
import type { Value } from './value.ts';

export type Numeric = number | { readonly N: string };

/** Precise enough to add any two numbers that DynamoDB holds without rounding. */
const Exact = Decimal.clone({ precision: 400, toExpNeg: -200, toExpPos: 200 });

const DOUBLE_DIGITS = 15;
const DOUBLE_EXPONENT = 300;
const DECIMAL_TEXT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?$/;
const SHORT_TEXT = /^-?[\d.]{1,15}$/;

export function isNumeric(value: Value | undefined): value is Numeric {
  return typeof value === 'number' || (typeof value === 'object' && value !== null && 'N' in value);
}

/** The value of decimal text, with every digit kept. Undefined if the text is not a decimal number. */
export function parseNumber(text: string): Numeric | undefined {
  if (!DECIMAL_TEXT.test(text)) return undefined;
  return SHORT_TEXT.test(text) ? Number(text) + 0 : fromDecimal(new Exact(text));
}

/** The number's digits, with an exponent only far outside DynamoDB's range. */
export function numberText(value: Numeric): string {
  if (typeof value !== 'number') return value.N;
  const text = String(value);
  return text.includes('e') ? new Exact(text).toString() : text;
}

export function addNumbers(a: Numeric, b: Numeric): Numeric {
  return fromDecimal(toDecimal(a).plus(toDecimal(b)));
}

export function subtractNumbers(a: Numeric, b: Numeric): Numeric {
  return fromDecimal(toDecimal(a).minus(toDecimal(b)));
}

export function multiplyNumbers(a: Numeric, b: Numeric): Numeric {
  return fromDecimal(toDecimal(a).times(toDecimal(b)));
}

export function compareNumbers(a: Numeric, b: Numeric): number {
  return toDecimal(a).comparedTo(toDecimal(b));
}

export function fitsDynamoDb(value: Numeric): boolean {
  if (typeof value === 'number') {
    const size = Math.abs(value);
    return size === 0 || (size >= 1e-130 && size < 1e126);
  }
  const decimal = toDecimal(value);
  return (
    decimal.precision() <= DYNAMODB.numberDigits &&
    decimal.e >= DYNAMODB.smallestExponent &&
    decimal.e <= DYNAMODB.largestExponent
  );
}

function toDecimal(value: Numeric): Decimal {
  return new Exact(typeof value === 'number' ? String(value) : value.N);
}

function fromDecimal(decimal: Decimal): Numeric {
  const fitsDouble = decimal.precision() <= DOUBLE_DIGITS && Math.abs(decimal.e) < DOUBLE_EXPONENT;
  // Adding zero turns -0 into 0.
  return fitsDouble ? decimal.toNumber() + 0 : { N: decimal.toString() };
}

/** A decimal that is given as a big-endian signed integer in base64, and a scale. */
export function unscaleNumber(base64: string, scale: number): Numeric {
  const bytes = Buffer.from(base64, 'base64');
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  return fromDecimal(new Exact(`${unscaled}e${-scale}`));
}
