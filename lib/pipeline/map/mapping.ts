import { TrailError } from '../../base/errors.ts';
import { computedAttributes, itemKeysOf, ownerOf } from '../../config/entry.ts';
import type { KeyAttribute, TableSettings } from '../../config/table-settings.ts';
import { keySchemaOf } from '../../config/targets.ts';
import { parseTemplate, placeholdersOf } from '../../config/template.ts';
import { compareText } from '../read/order.ts';
import { Columns } from '../schema/columns.ts';
import { type OpenColumn, openColumns } from '../schema/history.ts';
import { type Filling, rowKeyOf, type TableState } from '../schema/table-state.ts';
import { type Claim, type Computed, MOVED_MARK, replayMarksOf, type TableDescriptor } from './descriptor.ts';
import { Filter } from './where.ts';

/** One entry of `tables`, worked out for one source table as it is now known. */
export class Mapping {
  readonly entry: TableSettings;
  readonly owner: string;
  readonly state: TableState;
  readonly columns: Columns;
  readonly filter: Filter | undefined;
  /** The row key's source columns, in the order declared: none if it is keyless, and undefined if that is unknown. */
  readonly rowKey: readonly string[] | undefined;
  /** The same in an order that no redeclaring or renaming changes. */
  readonly sortedKey: readonly string[];
  /** The templates of the `item` keys, on source columns. None for the default key. */
  readonly itemKeys: readonly Computed[];
  readonly itemKeyColumns: readonly string[];
  /** The columns that have appeared with no DDL, and whose value in older rows is not known yet. */
  readonly unanswered: readonly OpenColumn[];
  readonly filling: Filling;
  readonly speltSource: string;
  readonly #family: readonly Mapping[];
  #descriptor: TableDescriptor | undefined;

  static allOf(state: TableState, entries: readonly TableSettings[]): Mapping[] {
    const family: Mapping[] = [];
    for (const entry of entries) family.push(new Mapping(state, entry, family));
    return family;
  }

  private constructor(state: TableState, entry: TableSettings, family: readonly Mapping[]) {
    const columns = new Columns(state, entry);
    this.entry = entry;
    this.owner = ownerOf(entry);
    this.state = state;
    this.columns = columns;
    this.filter = entry.where && new Filter(entry.where, columns);
    this.rowKey = rowKeyOf(entry, state)?.map((name) => columns.find(name));
    this.sortedKey = (this.rowKey ?? []).toSorted((a, b) =>
      compareText(columns.firstNameOf(a), columns.firstNameOf(b)),
    );
    this.itemKeys = itemKeysOf(entry).map((key) => compile(key, (name) => columns.find(name)));
    this.itemKeyColumns = this.itemKeys.flatMap(({ template }) => placeholdersOf(template).map(({ column }) => column));
    this.unanswered = openColumns(state, 'appeared');
    this.speltSource = JSON.stringify(state.source);
    this.filling = { target: entry.target, fingerprint: this.#fingerprint(), isKeyless: this.isKeyless };
    this.#family = family;
  }

  get isKeyless(): boolean {
    return this.rowKey?.length === 0;
  }

  get descriptor(): TableDescriptor {
    this.#descriptor ??= this.#describe();
    return this.#descriptor;
  }

  /** The source's entries that fill this target, this one among them. */
  get siblings(): Mapping[] {
    return this.#family.filter(({ entry }) => entry.target === this.entry.target);
  }

  /** Throws unless each row can be told from the others. */
  checkKey(): void {
    const { source } = this.state;
    if (!this.rowKey) throw new TrailError('unknownKey', `the key of ${source} is not known`);
    const lacking = this.itemKeys.length > 0 && this.rowKey.find((column) => !this.itemKeyColumns.includes(column));
    if (lacking) throw new TrailError('badItemKey', `the item keys of ${source} lack its key column ${lacking}`);
  }

  #describe(): TableDescriptor {
    const { columns, entry, state, owner, siblings } = this;
    const lobs = [...(state.schema?.lobs ?? []), ...(entry.lobs ?? [])].map((name) => columns.find(name));
    const keyColumns = this.isKeyless ? state.columns.filter((column) => !lobs.includes(column)) : this.sortedKey;
    const owners = new Map(siblings.map((sibling) => [sibling.owner, sibling]));
    return {
      source: state.source,
      target: entry.target,
      owner,
      entry: siblings.filter((sibling) => sibling.owner === owner).indexOf(this),
      claims: [...owners.values()].map((sibling) => sibling.#claim(owners.size > 1)),
      version: state.version,
      marks: [
        ...this.unanswered.map(({ mark }) => mark),
        ...replayMarksOf(state.replayMark),
        ...(entry.where ? [MOVED_MARK] : []),
      ],
      keySchema: keySchemaOf(entry),
      attributes: columns.attributesByName,
      rowKey: keyColumns.flatMap((column) => columns.attributes.get(column) ?? []),
      isKeyless: this.isKeyless,
      computed: computedAttributes(entry).map((attribute) =>
        compile(attribute, (name) => this.#attributeOf(name) ?? name),
      ),
    };
  }

  #claim(hasRivals: boolean): Claim {
    const { columns, entry, owner } = this;
    const where = Object.entries(entry.where ?? {}).flatMap(([name, wanted]) => {
      const attribute = this.#attributeOf(name);
      return attribute === undefined ? [] : [[attribute, [wanted].flat()] as const];
    });
    const attributes = [...columns.attributes.values(), ...computedAttributes(entry).map(({ name }) => name)];
    // No attribute has an empty name, so that stands for a column which is not kept.
    const keys = itemKeysOf(entry).map((key) => compile(key, (name) => this.#attributeOf(name) ?? ''));
    return { owner, keys, where, attributes: hasRivals ? attributes : [] };
  }

  #attributeOf(name: string): string | undefined {
    return this.columns.attributeOf(this.columns.find(name));
  }

  /** Format 1 stored these, so the text for a configuration that it took must never change. */
  #fingerprint(): string {
    const { columns, entry } = this;
    const firstName = (name: string): string => columns.firstNameOf(columns.find(name));
    const typed = (column: string): string[] => [firstName(column), columns.typeOf(column) ?? ''];
    const attributes = computedAttributes(entry).sort((a, b) => compareText(a.name, b.name));
    const keyless = [entry.rename, entry.drop, entry.columns, entry.types, ...(entry.lobs ? [entry.lobs] : [])];
    return JSON.stringify([
      this.isKeyless ? keyless : this.sortedKey.map(typed),
      this.itemKeyColumns.map(typed),
      [...itemKeysOf(entry), ...attributes].map((attribute) => compile(attribute, firstName)),
    ]);
  }
}

function compile({ name, type, value }: KeyAttribute, nameOf: (column: string) => string): Computed {
  const template = parseTemplate(value).map((part) =>
    typeof part === 'string' ? part : { ...part, column: nameOf(part.column) },
  );
  return { name, type, template };
}
