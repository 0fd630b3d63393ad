// Order holds within a trail. Where DDL and rows of one table come in different trails, something else must give it.
import type { SourcePosition } from '../formats/event.ts';
import { traitsOf } from '../formats/registry.ts';
import { comparePositions, isEarlier } from './history.ts';
import { CSN_CLOCK, type Sighting } from './sighting.ts';
import type { TableState, Watershed } from './table-state.ts';

/** How far one trail's rows of a table, or of one of its partitions, have been planned. */
export interface Reach {
  readonly trail: string;
  readonly partition?: string;
  /** One of the trail's segments, to tell whether another trail waits for it. */
  readonly segment: string;
  /** The highest position. Absent if the latest row had none. */
  position?: SourcePosition;
}

/** While the table has rows it only ever moves on, since a reach that is too far can cause a question but never a wrong row. */
export class Reaches {
  readonly #all = new Map<string, Reach>();

  constructor(saved: readonly Reach[] = []) {
    for (const reach of saved) this.#all.set(nameOf(reach.trail, reach.partition), { ...reach });
  }

  note({ trail, segment, position }: Sighting, partition: string | undefined): void {
    const reach = this.#all.get(nameOf(trail, partition));
    if (!reach) this.#all.set(nameOf(trail, partition), { trail, partition, segment, position });
    else if ((comparePositions(position, reach.position) ?? 1) > 0) reach.position = position;
  }

  /** How DDL stands to the rows that other trails have given. `late` if some that follow it are planned already. */
  standingOf(
    ddl: Sighting,
    partition: string | undefined,
  ): { readonly is: 'next' | 'late' | 'unordered'; readonly trail?: string } {
    const others = [...this.#all.values()].filter(
      (reach) => reach.trail !== ddl.trail && overlaps(reach.partition, partition) && !followsByAfter(ddl, reach),
    );
    const unordered = others.find(({ position }) => !comparePositions(position, ddl.position));
    if (unordered) return { is: 'unordered', trail: unordered.trail };
    const later = others.find(({ position }) => (comparePositions(position, ddl.position) ?? 0) > 0);
    return later ? { is: 'late', trail: later.trail } : { is: 'next' };
  }

  /** For a table that has been emptied. */
  clear(): void {
    this.#all.clear();
  }

  hasRowsFrom(trail: string): boolean {
    return [...this.#all.values()].some((reach) => reach.trail === trail);
  }

  save(): Reach[] {
    return [...this.#all.values()].map((reach) => ({ ...reach }));
  }
}

/** How a row stands to the DDL of other trails. */
export interface Standing {
  /** The truncates that follow the row, and were planned before it. */
  readonly overtaking: readonly Watershed[];
  /** The first DDL that nothing orders against the row. */
  readonly unordered?: Watershed;
}

export function standingOfRow({ watersheds }: TableState, row: Sighting, partition: string | undefined): Standing {
  const overtaking: Watershed[] = [];
  let unordered: Watershed | undefined;
  for (const watershed of watersheds) {
    // An export is fitted to the schema by its columns, and a replay reads it before the changes once more.
    if (traitsOf(row.format).isExport && (!watershed.isTruncate || row.isReplay)) continue;
    if (watershed.trail === row.trail || watershed.precedes.includes(row.trail)) continue;
    if (!overlaps(watershed.partition, partition) || followsByAfter(row, watershed)) continue;
    if ((comparePositions(row.position, watershed.position) ?? 0) > 0) continue;
    const isKnownEarlier = isEarlier(row, watershed) && row.position?.clock !== CSN_CLOCK;
    const mayBeElsewhere = watershed.partition !== undefined && partition === undefined;
    if (!isKnownEarlier || mayBeElsewhere) unordered ??= watershed;
    else if (watershed.isTruncate) overtaking.push(watershed);
  }
  return { overtaking, unordered };
}

/** Only a trail's last statement of each kind is kept, since a row that follows it follows the earlier ones too. */
export function withWatershed(
  state: TableState,
  ddl: Sighting,
  kind: Pick<Watershed, 'isTruncate' | 'isDrop' | 'partition'>,
): TableState {
  const isAlike = ({ trail, isTruncate, isDrop, partition }: Watershed): boolean =>
    trail === ddl.trail && isTruncate === kind.isTruncate && isDrop === kind.isDrop && partition === kind.partition;
  const others = state.watersheds.filter((one) => !isAlike(one));
  return { ...state, watersheds: [...others, { ...ddl.spot, ...kind, precedes: [] }] };
}

/** `after` says only in which order two trails are read, so it counts where the source's positions say nothing. */
function followsByAfter({ commit, position }: Sighting, other: Pick<Reach, 'segment' | 'position'>): boolean {
  const { after } = commit.settings;
  const arePositioned = position?.clock !== CSN_CLOCK && comparePositions(position, other.position) !== undefined;
  return Boolean(after && other.segment.startsWith(after)) && !arePositioned;
}

function overlaps(a: string | undefined, b: string | undefined): boolean {
  return a === undefined || b === undefined || a === b;
}

function nameOf(trail: string, partition: string | undefined): string {
  return partition === undefined ? trail : `${trail}\0${partition}`;
}
