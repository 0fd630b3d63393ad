// A set has no order, so its members are kept sorted, and its text is then the same wherever it was read.
import { compareNumbers, type Numeric, numberText } from './number.ts';

export function textSet(members: readonly string[]): { readonly SS: readonly string[] } {
  return { SS: [...new Set(members)].sort() };
}

export function numberSet(members: readonly Numeric[]): { readonly NS: readonly string[] } {
  const order = (a: Numeric, b: Numeric): number =>
    typeof a === 'number' && typeof b === 'number' ? a - b : compareNumbers(a, b);
  return { NS: [...new Set(members.toSorted(order).map(numberText))] };
}
