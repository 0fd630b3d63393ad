import type { TableSettings } from './table-settings.ts';

export function sameName(a: string, b: string): boolean {
  return a === b || a.toLowerCase() === b.toLowerCase();
}

/** The one of `names` that `wanted` means: itself, or else the first that differs only in letter case. */
export function findName(names: readonly string[], wanted: string): string | undefined {
  return names.includes(wanted) ? wanted : names.find((name) => sameName(name, wanted));
}

export function isWildcard(source: string): boolean {
  return source.includes('*');
}

/**
 * The entries that apply to a source table: all those with the source that fits it best. An exact name beats one in
 * another letter case, which beats a partition's root, which beats a wildcard. Of two wildcards, the one with more fixed characters wins.
 */
export function entriesFor(tables: readonly TableSettings[], table: string): TableSettings[] {
  const sources = tables.map(({ source }) => source);
  const best =
    findName(sources, table) ??
    rootOf(tables, table) ??
    sources.filter((source) => fitsWildcard(source, table)).sort((a, b) => fixedLength(b) - fixedLength(a))[0];
  return tables.filter(({ source }) => source === best);
}

/** The source whose `partitions` take this table in, unless an entry names the table itself. */
export function rootOf(tables: readonly TableSettings[], table: string): string | undefined {
  const patterns = tables.flatMap(({ source, partitions = [] }) =>
    [partitions].flat().map((pattern) => ({ source, pattern })),
  );
  const fitting = patterns.filter(({ pattern }) => sameName(pattern, table) || fitsWildcard(pattern, table));
  if (fitting.length === 0 || tables.some(({ source }) => sameName(source, table))) return undefined;
  return fitting.sort((a, b) => fixedLength(b.pattern) - fixedLength(a.pattern))[0]?.source;
}

/** Only `*` is special: table names may hold `$`, `[` and `/`, which a glob library would read as syntax. */
export function fitsWildcard(source: string, table: string): boolean {
  return isWildcard(source) && fitsParts(source.toLowerCase().split('*'), table.toLowerCase());
}

/** True if the text is these parts, in order, with anything between each two. */
export function fitsParts([first = '', ...rest]: readonly string[], name: string): boolean {
  const last = rest.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

function fixedLength(source: string): number {
  return source.replaceAll('*', '').length;
}
