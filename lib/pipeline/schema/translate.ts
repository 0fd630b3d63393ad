// A change can be older than the table's present schema: in a replay, when it is sent again, or in a trail that lags.
// It is then brought forward over the revisions that it has missed, so that no DDL ever has to be applied twice.
import type { Row, Value } from '../../base/values/value.ts';
import { findName } from '../../config/names.ts';
import type { RowChange } from '../formats/event.ts';
import { comparePositions, follow, isEarlier, type Revision } from './history.ts';
import type { Sighting } from './sighting.ts';
import type { Shape, TableState } from './table-state.ts';

/** The names that a record shows. `isWhole` if those are all the columns that the table then had. */
export interface Shown {
  readonly names: readonly string[];
  readonly isWhole: boolean;
  /** True for an update that shows every column but, perhaps, a large value that did not change. */
  readonly isNearlyWhole?: boolean;
}

/** False where a glance shows that the change has missed no revision. */
export function mayBeBehind({ history }: TableState, sighting: Sighting): boolean {
  const last = history.at(-1);
  return (
    last !== undefined && (sighting.isReplay || last.spot?.trail !== sighting.trail || isEarlier(sighting, last.spot))
  );
}

/** The revisions that the change has missed, and its names as they would be after them. */
export function missedBy(
  state: TableState,
  sighting: Sighting,
  shown: Shown,
  shape: Shape | undefined,
): { readonly missed: Revision[]; readonly shown: Shown } {
  const missed: Revision[] = [];
  let { names } = shown;
  const isPresent = shown.isWhole && state.shapes.some(({ columns }) => sameNames(columns, names));
  for (const revision of state.history) {
    const mayLag = !isPresent && (revision.number === 0 ? sighting.isReplay : revision.number > (shape?.version ?? 0));
    const seemsOlder = (): boolean => looksOlder(state, revision, { ...shown, names });
    if (!(precedes(sighting, revision) ?? (mayLag && seemsOlder()))) continue;
    if (isTied(sighting, revision) && !seemsOlder()) continue;
    missed.push(revision);
    names = namesAfter(revision, names, shown.isWhole);
  }
  return { missed, shown: { ...shown, names } };
}

export function translate(change: RowChange, missed: readonly Revision[]): RowChange {
  const { op, primaryKey } = change;
  let { before, after } = change;
  for (const revision of missed) {
    // A column that was added later has held its default all along, as far as this change can tell.
    before = imageAfter(revision, op === 'insert' ? before : (before ?? {}), op !== 'insert');
    after = imageAfter(revision, after, op === 'insert');
  }
  return { ...change, before, after, primaryKey: primaryKey?.flatMap((name) => follow(name, missed) ?? []) };
}

/** The present names of the columns whose values `translate` supplies, and that the source so never logged. */
export function suppliedBy(missed: readonly Revision[]): string[] {
  return missed.flatMap(({ change }, index) =>
    change.action === 'addColumn' || change.action === 'appeared'
      ? (follow(change.column, missed.slice(index + 1)) ?? [])
      : [],
  );
}

/** Undefined if neither the trail nor the source's positions tell. */
function precedes(sighting: Sighting, { spot, isExact }: Revision): boolean | undefined {
  if (!spot) return sighting.isReplay ? undefined : false;
  if (spot.trail === sighting.trail) return sighting.isReplay ? sighting.order < spot.order : isEarlier(sighting, spot);
  const order = comparePositions(sighting.position, spot.position);
  if (order === undefined) return undefined;
  // Where no DDL gave the position, the source made the change at some point before it.
  return isExact || order > 0 ? isEarlier(sighting, spot) : undefined;
}

/** PostgreSQL's positions are those of changes and not of commits, so within one millisecond they prove nothing. */
function isTied({ timeMs, isReplay }: Sighting, { spot, isExact }: Revision): boolean {
  return !isExact && !isReplay && timeMs !== undefined && timeMs === spot?.timeMs;
}

function looksOlder({ columns }: TableState, { change }: Revision, shown: Shown): boolean {
  const { names, isWhole, isNearlyWhole } = shown;
  if (!('column' in change)) return false;
  const has = (name: string): boolean => findName(names, name) !== undefined;
  if (change.action === 'addColumn' || change.action === 'appeared') return isWhole && !has(change.column);
  if (change.action === 'vanished') return has(change.column);
  const isReused = findName(columns, change.column) !== undefined;
  if (change.action === 'renameColumn')
    return has(change.column) && !has(change.to) && (isWhole || isNearlyWhole || !isReused);
  return has(change.column) && !isReused;
}

function namesAfter({ change }: Revision, names: readonly string[], isWhole: boolean): readonly string[] {
  if (!('column' in change)) return names;
  const own = findName(names, change.column);
  if (change.action === 'addColumn' || change.action === 'appeared') {
    return own === undefined && isWhole ? [...names, change.column] : names;
  }
  const others = names.filter((name) => name !== own);
  return change.action === 'renameColumn' && own !== undefined ? [...others, change.to] : others;
}

function imageAfter({ change }: Revision, image: Row | undefined, takesDefault: boolean): Row | undefined {
  if (!image || !('column' in change) || change.action === 'vanished') return image;
  const own = findName(Object.keys(image), change.column);
  if (change.action === 'addColumn' || change.action === 'appeared') {
    const value = change.action === 'addColumn' ? change.default : undefined;
    return own === undefined && takesDefault ? { ...image, [change.column]: value ?? null } : image;
  }
  if (own === undefined) return image;
  const { [own]: value, ...others } = image;
  return change.action === 'renameColumn' ? { ...others, [change.to]: value as Value } : others;
}

function sameNames(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((name) => findName(b, name) !== undefined);
}
