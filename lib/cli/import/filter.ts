import { parseNumber } from '../../base/values/number.ts';
import { findName } from '../../config/names.ts';
import { isName, isSign, namesIn, split, type Token, Untranslatable, wordOf } from './syntax.ts';

type Wanted = string | number | null;

export type Where = Record<string, Wanted[]>;

export interface Range {
  readonly part: number;
  readonly parts: number;
  readonly by: readonly string[];
}

/** Adds a WHERE or a FILTER to `where`, and returns its `@RANGE` if it has one. */
export function readFilter(tokens: readonly Token[], line: number, where: Where): Range | undefined {
  let range: Range | undefined;
  const isEither = split(tokens, 'OR').length > 1;
  for (const test of isEither ? [tokens] : split(tokens, 'AND')) {
    const [first, second] = test;
    if (test.length === 1 && first?.inner) range = readFilter(first.inner, line, where) ?? range;
    else if (test.length === 2 && wordOf(first) === '@RANGE') range = rangeOf(second?.inner, line);
    else {
      const [named, wanted] = alternativesOf(test, line);
      const column = findName(Object.keys(where), named) ?? named;
      where[column] = Object.hasOwn(where, column) ? wanted.filter((one) => where[column]?.includes(one)) : wanted;
    }
  }
  return range;
}

function rangeOf(tokens: readonly Token[] | undefined, line: number): Range {
  const [first, second, ...columns] = split(tokens);
  const [part = 0, parts = 0] = [first, second].map((run) => (run?.length === 1 ? Number(run[0]?.text) : 0));
  if (!Number.isInteger(part) || !Number.isInteger(parts) || part < 1 || part > parts) {
    throw new Untranslatable('@RANGE must give a part, and then how many there are', line);
  }
  return { part, parts, by: namesIn(columns, '@RANGE', line) };
}

/** Tests of one column for equality, joined by OR. */
function alternativesOf(tokens: readonly Token[], line: number): [column: string, wanted: Wanted[]] {
  const tests = split(tokens, 'OR').map((test): [string, Wanted[]] => {
    const [first, second, ...rest] = test;
    if (test.length === 1 && first?.inner) return alternativesOf(first.inner, line);
    if (isName(first) && isSign(second, '=')) return [first.text, [literalOf(rest, line)]];
    const [[column, more] = [], ...values] = split(second?.inner);
    const isTest = ['@STREQ', '@VALONEOF'].includes(wordOf(first)) && rest.length === 0 && !more;
    if (isTest && isName(column) && values.length > 0)
      return [column.text, values.map((value) => literalOf(value, line))];
    throw unfit(line);
  });
  const [[column] = ['']] = tests;
  if (tests.length === 0 || tests.some(([other]) => !findName([column], other))) throw unfit(line);
  return [column, tests.flatMap(([, wanted]) => wanted)];
}

function literalOf(tokens: readonly Token[], line: number): Wanted {
  const [first] = tokens;
  if (tokens.length === 1 && first?.isQuoted) return first.text;
  if (tokens.length === 1 && wordOf(first) === '@NULL') return null;
  const text = tokens.map(wordOf).join('');
  const number = tokens.length <= 2 ? parseNumber(text) : undefined;
  if (number === undefined) throw unfit(line);
  return typeof number === 'number' ? number : number.N;
}

function unfit(line: number): Untranslatable {
  return new Untranslatable(
    'the filter is more than tests of columns for given values; write it as a `change` hook',
    line,
  );
}
