import type { Row } from '../../base/values/value.ts';
import type { ItemPosition } from '../../pipeline/fold/position.ts';
import type { TableDescriptor } from '../../pipeline/map/descriptor.ts';
import type { Family } from '../../pipeline/relate/family.ts';
import type { Engine } from '../../workers/engine.ts';
import type { KeySet } from '../live/scratch.ts';
import type { Snapshot } from '../snapshot.ts';

export interface Difference {
  readonly kind: 'missing' | 'extra' | 'different';
  readonly table: string;
  readonly target: string;
  readonly key: Row;
  /** For a row that differs, the attributes in which it does. A keyless row may differ only in its count. */
  readonly attributes?: readonly string[];
}

/** An item that is about to be mended. */
export interface Replaced {
  readonly key: string;
  readonly before?: Row;
  /** A digest of the rows that it is given. */
  readonly after: string;
}

/** The targets at one moment. */
export interface Site {
  readonly engine: Engine;
  readonly family: Family | undefined;
  /** True while a parent's new values are on their way to its rows. */
  readonly isSpreading: boolean;
  /** What a mended item is stamped with. */
  readonly position: Omit<ItemPosition, 'version'> | undefined;
  /**
   * Set while changes flow: the last transaction that the scratch has had. An item with a later one may equal the scratch's
   * by chance, as a count that is one short does once a row is added, and so it stays a suspect.
   */
  readonly throughId?: number;
  /** Set in a turn. True for an item that a plain write has taken past its checkpoint, and so past the scratch. */
  passesOver?(item: Row | undefined): boolean;
  /** Set if differences are to be mended. It must have stored what it is given before it returns. */
  keep?(table: TableDescriptor, attributes: readonly string[], items: readonly Replaced[]): Promise<void>;
}

export function siteOf(engine: Engine, { position, relations, tables, progress }: Snapshot): Site {
  const isSpreading = progress.checkpoints.some(({ spreads }) => spreads);
  return { engine, position, isSpreading, family: relations.familyOf(tables.related) };
}

/** One thing to compare. A survey finds the suspects, of which some may only have had a change on its way. */
export interface Check {
  readonly source: string;
  /** The table that a survey has to go through. */
  readonly home: string;
  readonly suspects: KeySet;
  /** The items that the survey has met. */
  readonly held: number;
  /** Gives the keys in a page of that table that are suspect, each with its difference. */
  see(page: readonly Row[], site: Site): Promise<Found>;
  /** The keys that the table should have, and that no page has shown. */
  unseen(): AsyncGenerator<string[]> | [];
  /** Compares these keys now, and mends them if the site says so. */
  look(keys: readonly string[], site: Site): Promise<Found>;
}

export type Found = Map<string, Difference>;
