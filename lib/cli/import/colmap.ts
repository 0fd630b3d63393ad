import { sameName } from '../../config/names.ts';
import { isName, isSign, split, type Token, Untranslatable, wordOf } from './syntax.ts';

export interface ColumnMap {
  usesDefaults: boolean;
  /** Each source column that is named, with its target column. */
  readonly pairs: Map<string, string>;
  readonly delta: string[];
  /** The SQLEXECs that a `delta` has taken the place of. */
  readonly lookups: Set<string>;
}

/** Reads one assignment of a COLMAP. `lookups` are the statement's queries, by their ids in small letters. */
export function readAssignment(tokens: readonly Token[], map: ColumnMap, lookups: ReadonlyMap<string, string>): void {
  const [target, sign, ...value] = tokens;
  const line = target?.line ?? 0;
  if (tokens.length === 1 && wordOf(target) === 'USEDEFAULTS') {
    map.usesDefaults = true;
    return;
  }
  if (!isName(target) || !isSign(sign, '='))
    throw new Untranslatable('COLMAP holds something that is no assignment', line);
  const [first] = value;
  const source =
    value.length === 1 && isName(first) && !first.isLiteral ? first.text : deltaOf(target.text, value, map, lookups);
  if (source === undefined) throw new Untranslatable(`COLMAP computes ${target.text}; write that as a hook`, line);
  if (map.pairs.has(source))
    throw new Untranslatable(`COLMAP copies ${source} to two columns; use item.attributes`, line);
  map.pairs.set(source, target.text);
}

/** The source column, if the value is the target's own column plus that column's change. */
function deltaOf(
  target: string,
  value: readonly Token[],
  map: ColumnMap,
  lookups: ReadonlyMap<string, string>,
): string | undefined {
  const terms = termsOf(value, 1);
  const own = terms?.find(({ name }) => !name.includes('.'));
  const old = terms?.find(({ name }) => sameName(name, `before.${own?.name}`));
  const read = terms?.find((term) => term !== own && term !== old);
  const [id = '', column = ''] = read?.name.toLowerCase().split('.') ?? [];
  const selected = /^\s*select\s+(.*?)\s+from\s/is.exec(lookups.get(id) ?? '')?.[1]?.split(/\s*,\s*/);
  const readsTarget =
    sameName(column, target) && selected?.some((one) => sameName(one.replace(/^\w+\.|"/g, ''), target));
  if (terms?.length !== 3 || own?.sign !== 1 || old?.sign !== -1 || read?.sign !== 1 || !readsTarget) return undefined;
  map.delta.push(own.name);
  map.lookups.add(id);
  return own.name;
}

/** A sum of names, each with its sign. Undefined for any other expression. */
function termsOf(tokens: readonly Token[], outer: number): { name: string; sign: number }[] | undefined {
  const terms: { name: string; sign: number }[] = [];
  let sign: number | undefined = outer;
  for (const [index, token] of tokens.entries()) {
    const word = wordOf(token);
    if (word === '+' || word === '-') sign = word === '+' ? outer : -outer;
    if (['+', '-', '@COMPUTE', '@GETVAL', '@BEFORE', '@AFTER'].includes(word)) continue;
    if (sign === undefined || (!token.inner && !/^\p{L}/u.test(token.text)) || split(token.inner).length > 1)
      return undefined;
    const inner: typeof terms | undefined = token.inner ? termsOf(token.inner, sign) : [{ name: token.text, sign }];
    if (!inner) return undefined;
    const prefix = wordOf(tokens[index - 1]) === '@BEFORE' ? 'before.' : '';
    terms.push(...inner.map((term) => ({ ...term, name: prefix + term.name })));
    sign = undefined;
  }
  return terms;
}
