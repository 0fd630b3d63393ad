import { TrailError } from '../../base/errors.ts';
import type { Row, Value } from '../../base/values/value.ts';
import type { FormatName } from '../../config/formats.ts';
import { findName, sameName } from '../../config/names.ts';
import type { TableSettings } from '../../config/table-settings.ts';
import { DEFAULT_KEY, TRAIL_ATTRIBUTE } from '../../config/targets.ts';
import { traitsOf } from '../formats/registry.ts';
import { checkStorable, convert } from '../map/types.ts';
import type { TableState } from './table-state.ts';

/** What one entry of `tables` does with each column of one table: its type, and its attribute if it is kept. */
export class Columns {
  /** In the order in which the columns were first seen. */
  readonly attributes = new Map<string, string>();
  readonly #state: TableState;
  readonly #entry: TableSettings;
  readonly #types: readonly (readonly [column: string, type: string])[];
  readonly #renames: ReadonlyMap<string, string>;
  /** Columns whose attribute's name is taken, with the reason. */
  readonly #refused = new Map<string, string>();
  readonly #keepsAllAsTheyAre: boolean;

  /** `reserved` are the attributes that `item` makes, each with the one column that may share its name. */
  constructor(
    state: TableState,
    entry: TableSettings,
    reserved: (columns: Columns) => Map<string, string | undefined>,
  ) {
    this.#state = state;
    this.#entry = entry;
    this.#types = Object.entries(entry.types ?? {}).map(([name, type]) => [this.find(name), type]);
    this.#renames = new Map(Object.entries(entry.rename ?? {}).map(([name, to]) => [this.find(name), to]));
    const owners = reserved(this);
    for (const name of [DEFAULT_KEY, TRAIL_ATTRIBUTE, '']) owners.set(name, undefined);
    for (const column of state.columns) {
      const attribute = this.attributeOf(column);
      if (attribute === undefined) continue;
      if (owners.has(attribute) && owners.get(attribute) !== column) this.#refused.set(column, attribute);
      else this.attributes.set(column, attribute);
      if (!owners.has(attribute)) owners.set(attribute, column);
    }
    this.#keepsAllAsTheyAre = state.columns.every((column) => this.attributes.get(column) === column);
  }

  /** The column that a name in the configuration means, through any renames at the source. */
  find(name: string): string {
    const { columns, formerNames } = this.#state;
    return (
      findName(columns, name) ??
      Object.entries(formerNames).find(([, former]) => findName(former, name) !== undefined)?.[0] ??
      name
    );
  }

  isKnown(column: string): boolean {
    return this.#state.columns.includes(column);
  }

  /** The name that the column had when it was first seen. */
  firstNameOf(column: string): string {
    return (this.#namesOf(column)[0] ?? column).toLowerCase();
  }

  typeOf(column: string): string | undefined {
    return this.#types.find(([name]) => name === column)?.[1];
  }

  attributeOf(column: string): string | undefined {
    const { columns, drop = [] } = this.#entry;
    // A column that the source renames stays dropped, so that what was kept out never leaks in.
    const isListed = (names: readonly string[]): boolean =>
      names.some(
        (name) =>
          this.find(name) === column || this.#namesOf(column).some((own) => own !== column && sameName(own, name)),
      );
    if (columns ? !isListed(columns) : isListed(drop)) return undefined;
    return this.#renames.get(column) ?? column;
  }

  /** The image with `types` applied. It still names source columns. */
  typed(image: Row | undefined, format: FormatName): Row | undefined {
    if (!image || this.#types.length === 0) return image;
    const typed = { ...image };
    for (const [column, type] of this.#types) {
      if (Object.hasOwn(image, column)) typed[column] = convert(image[column] as Value, type, traitsOf(format), column);
    }
    return typed;
  }

  /** The image as attributes. */
  project(image: Row | undefined): Row | undefined {
    if (!image) return undefined;
    if (this.#keepsAllAsTheyAre) {
      for (const column in image) checkStorable(image[column] as Value, column);
      return image;
    }
    const row: Row = {};
    for (const column in image) {
      const attribute = this.attributes.get(column);
      if (attribute !== undefined) {
        row[attribute] = image[column] as Value;
        checkStorable(image[column] as Value, column);
      } else if (this.#refused.has(column)) {
        const name = this.#refused.get(column);
        throw new TrailError(
          'badValue',
          `the column "${column}" cannot be stored as "${name}": that name is not free`,
          {
            remedy: 'Give it another name in `rename`, or `drop` it.',
          },
        );
      }
    }
    return row;
  }

  #namesOf(column: string): readonly string[] {
    const { formerNames } = this.#state;
    return Object.hasOwn(formerNames, column) ? (formerNames[column] ?? []) : [];
  }
}
