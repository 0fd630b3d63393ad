import { TrailError } from '../../base/errors.ts';
import type { Row, Value } from '../../base/values/value.ts';
import { entriesFor, findName, isWildcard, sameName } from '../../config/names.ts';
import type { Config } from '../../config/schema.ts';
import type { TableSettings } from '../../config/table-settings.ts';
import type { TableSchema } from '../formats/event.ts';
import { type Filling, newTableState, type TableState, withColumnsOf } from '../schema/table-state.ts';
import { Mapping } from './mapping.ts';

/** A source table, and the entries of the configuration that map it. */
export class Table {
  readonly entries: readonly TableSettings[];
  #state: TableState;
  #known: Set<string> | undefined;
  #mappings: Mapping[] | undefined;
  readonly #onChange: (table: Table) => void;

  constructor(state: TableState, entries: readonly TableSettings[], onChange: (table: Table) => void) {
    this.entries = entries;
    this.#state = state;
    this.#onChange = onChange;
  }

  get state(): TableState {
    return this.#state;
  }

  set state(state: TableState) {
    if (state === this.#state) return;
    this.#onChange(this);
    this.#state = state;
    this.#known = undefined;
    this.#mappings = undefined;
  }

  get mappings(): readonly Mapping[] {
    this.#mappings ??= this.entries.map((entry) => {
      const place = this.entries.filter(({ target }) => target === entry.target).indexOf(entry);
      return new Mapping(this.#state, entry, place);
    });
    return this.#mappings;
  }

  /** Learns the image's columns, and gives it with each spelt as it first was. */
  respell(image: Row | undefined): Row | undefined {
    this.#known ??= new Set(this.#state.columns);
    for (const name in image) {
      if (this.#known.has(name)) continue;
      this.state = withColumnsOf(this.#state, image);
      const { columns } = this.#state;
      const known = new Set(columns);
      const spelling = (own: string): string => (known.has(own) ? own : (findName(columns, own) ?? own));
      return Object.fromEntries(Object.keys(image).map((own) => [spelling(own), image[own] as Value]));
    }
    return image;
  }

  /** Notes that rows are planned under this mapping. Throws if rows were planned under one that it replaces. */
  fill(mapping: Mapping): void {
    if (this.#state.filled.some((filling) => sameFilling(filling, mapping.filling))) return;
    this.checkUnchanged();
    this.state = { ...this.#state, filled: [...this.#state.filled, mapping.filling] };
  }

  /** The fillings that the configuration has replaced with another. An entry may be added, or one taken away. */
  replacedFillings(): Filling[] {
    const { filled } = this.#state;
    const current = this.mappings.filter(({ rowKey }) => rowKey).map(({ filling }) => filling);
    const hasNew = current.some((one) => !filled.some((other) => sameFilling(one, other)));
    return hasNew ? filled.filter((one) => !current.some((other) => sameFilling(one, other))) : [];
  }

  /** The fillings that a replay would add to instead of overwriting: under another mapping, or with no key. */
  fillingsToEmpty(): Filling[] {
    const replaced = this.replacedFillings();
    return this.#state.filled.filter((filling) => filling.isKeyless || replaced.includes(filling));
  }

  checkUnchanged(): void {
    const [replaced] = this.replacedFillings();
    if (!replaced) return;
    const what = `the key, item or target of ${this.#state.source}`;
    throw new TrailError('mappingChanged', `${what} is not the one under which ${replaced.target} was filled`);
  }
}

function sameFilling(a: Filling, b: Filling): boolean {
  return a.fingerprint === b.fingerprint && a.target === b.target;
}

/** Every source table seen. */
export class Tables {
  /** Rises whenever a table's constraints may have changed. */
  schemaVersion = 0;
  readonly #config: Config;
  readonly #all: Table[] = [];
  readonly #bySpelling = new Map<string, Table>();
  readonly #earlier = new Map<Table, TableState>();

  constructor(config: Config, states: readonly TableState[] = []) {
    this.#config = config;
    for (const state of states) this.#add(state);
  }

  get all(): readonly Table[] {
    return this.#all;
  }

  /** Two spellings are one table only where an entry names it: under a wildcard they may well be two. */
  find(spelling: string): Table {
    const known = this.#bySpelling.get(spelling);
    if (known) return known;
    const [entry] = entriesFor(this.#config.tables, spelling);
    const same =
      entry && !isWildcard(entry.source)
        ? this.#all.find(({ entries, state }) => entries[0] === entry && sameName(state.source, spelling))
        : undefined;
    if (same) this.#bySpelling.set(spelling, same);
    return same ?? this.#add(newTableState(spelling));
  }

  /** True if the schema is news. */
  declare(spelling: string, schema: TableSchema): boolean {
    const table = this.find(spelling);
    if (JSON.stringify(table.state.schema) === JSON.stringify(schema)) return false;
    table.state = { ...table.state, schema };
    this.schemaVersion++;
    return true;
  }

  /** One table or, with none named, all. */
  named(spelling: string | undefined): readonly Table[] {
    return spelling === undefined ? this.#all : [this.find(spelling)];
  }

  /** If `learn` throws, every table is left as it was. */
  atomically<Result>(learn: () => Result): Result {
    if (this.#earlier.size > 0) this.#earlier.clear();
    try {
      return learn();
    } catch (error) {
      for (const [table, state] of [...this.#earlier]) table.state = state;
      throw error;
    }
  }

  save(): TableState[] {
    return this.#all.map(({ state }) => state).filter(({ schema, columns }) => schema || columns.length > 0);
  }

  #add(state: TableState): Table {
    const table = new Table(state, entriesFor(this.#config.tables, state.source), (changed) => {
      if (!this.#earlier.has(changed)) this.#earlier.set(changed, changed.state);
    });
    this.#all.push(table);
    this.#bySpelling.set(state.source, table);
    return table;
  }
}
