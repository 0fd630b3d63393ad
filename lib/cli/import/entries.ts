import { fitsWildcard, isWildcard, sameName } from '../../config/names.ts';
import type { Entry, Operation, TableMap } from './map.ts';

const OPERATIONS: readonly Operation[] = ['insert', 'update', 'delete', 'truncate'];

/** A MAP, with the file that it is in. */
export interface Located extends TableMap {
  readonly file: string;
  /** That file's MAPEXCLUDEs. */
  readonly exclusions: readonly string[];
}

export interface Findings {
  note(map: Located, message: string): void;
  problem(map: Located, message: string): void;
}

/** MAPs that share a table out by `@RANGE` become one, with a thread for each range. */
export function joinRanges(maps: readonly Located[], findings: Findings): Located[] {
  const spell = ({ source, target, operations, settings }: Located): string =>
    JSON.stringify([source, target, [...operations].sort(), settings.where]).toLowerCase();
  return maps.flatMap((map) => {
    const { range } = map;
    if (!range) return [map];
    const parts = maps.filter((other) => other.range && spell(other) === spell(map));
    if (parts[0] !== map) return [];
    const rest = ({ range: own, settings }: Located): string =>
      JSON.stringify([own?.parts, own?.by, { ...settings, thread: 0 }]).toLowerCase();
    for (const other of parts.filter((one) => rest(one) !== rest(map))) {
      findings.problem(
        other,
        `this range of ${map.source} is cut or mapped otherwise than the one at ${map.file}:${map.line}`,
      );
    }
    for (let part = 1; part <= Math.min(range.parts, 1000); part++) {
      const [first, second] = parts.filter((other) => other.range?.part === part);
      if (!first) findings.problem(map, `range ${part} of ${range.parts} of ${map.source} is missing`);
      if (second) findings.problem(second, `range ${part} of ${range.parts} of ${map.source} is doubled`);
    }
    const thread = { range: `1-${range.parts}`, ...(range.by.length > 0 && { by: [...range.by] }) };
    return [{ ...map, settings: { ...map.settings, thread } }];
  });
}

/**
 * In GoldenGate every MAP that fits a table applies; here only the source that fits it best does. So each source that is
 * named gets an entry for every MAP that covers it, wildcards too.
 */
export function entriesOf(maps: readonly Located[], findings: Findings): Entry[] {
  const named = [...maps.map(({ source }) => source), ...maps.flatMap(({ exclusions }) => exclusions)];
  const sources = named.filter((source, index) => named.findIndex((other) => sameName(other, source)) === index);
  return sources.flatMap((source) => {
    const covering = maps.filter((map) => covers(map.source, source));
    const isExcluded = (map: Located): boolean =>
      isWildcard(map.source) && map.exclusions.some((one) => covers(one, source));
    const own = covering.filter((map) => !isExcluded(map));
    const [wildcard] = covering;
    if (own.length === 0 && wildcard)
      return [{ source, target: targetOf(wildcard, wildcard.source), ignore: [...OPERATIONS, 'ddl'] }];
    const nearestFirst = own.toSorted(
      (a, b) => Number(sameName(b.source, source)) - Number(sameName(a.source, source)),
    );
    return entriesFor(source, nearestFirst, findings);
  });
}

function covers(pattern: string, source: string): boolean {
  return sameName(pattern, source) || fitsWildcard(pattern, source);
}

function entriesFor(source: string, maps: readonly Located[], findings: Findings): Entry[] {
  const made: { target: string; map: Located; operations: Set<Operation> }[] = [];
  for (const map of maps) {
    const target = targetOf(map, source);
    const rivals = made.filter((one) => one.target === target && mayOverlap(one.map, map));
    const operations = new Set([...map.operations].filter((op) => !rivals.some((one) => one.operations.has(op))));
    if ([...map.operations].some((op) => op !== 'truncate' && !operations.has(op))) {
      const message = `${source} already goes to ${target}, so what this MAP would apply a second time is left out`;
      findings[map.allowsDuplicates ? 'problem' : 'note'](map, message);
    }
    const twin = rivals.find((one) => JSON.stringify(one.map.settings) === JSON.stringify(map.settings));
    for (const operation of twin ? operations : []) twin?.operations.add(operation);
    if (!twin && (operations.size > 0 || rivals.length === 0)) made.push({ target, map, operations });
  }
  return made.map(({ target, map, operations }) => {
    // Entries that fill the same items must agree on which item a row is.
    const key = made.find((one) => one.target === target && one.map.settings.key)?.map.settings.key;
    const ignore = OPERATIONS.filter((operation) => !operations.has(operation));
    return { source, target, ...map.settings, key, ignore: ignore.length > 0 ? ignore : undefined };
  });
}

/** False if their filters can let no row through both. */
function mayOverlap({ settings: a }: Located, { settings: b }: Located): boolean {
  return Object.entries(a.where ?? {}).every(([column, wanted]) => {
    const other = Object.entries(b.where ?? {}).find(([name]) => sameName(name, column))?.[1];
    return other === undefined || [wanted].flat().some((value) => [other].flat().includes(value));
  });
}

/** A wildcard in TARGET stands for the source's own name. The tables of a wildcard source share one target. */
function targetOf({ target }: Located, source: string): string {
  const own = source.split('.').reverse();
  const parts = target
    .split('.')
    .reverse()
    .map((part, index) => part.replaceAll('*', own[index] ?? ''));
  const name = parts
    .reverse()
    .join('.')
    .replaceAll('*', '')
    .replace(/^\.+|[._]+$/g, '');
  return name.toLowerCase().replace(/[^\w.-]/g, '_') || 'rows';
}
