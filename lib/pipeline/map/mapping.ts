import { TrailError } from '../../base/errors.ts';
import { computedAttributes } from '../../config/entry.ts';
import type { KeyAttribute, TableSettings } from '../../config/table-settings.ts';
import { keySchemaOf } from '../../config/targets.ts';
import { parseTemplate, placeholdersOf } from '../../config/template.ts';
import { compareText } from '../read/order.ts';
import { Columns } from '../schema/columns.ts';
import { type Filling, rowKeyOf, type TableState } from '../schema/table-state.ts';
import type { Computed, TableDescriptor } from './descriptor.ts';
import { Filter } from './where.ts';

/** One entry of `tables`, worked out for one source table as it is now known. */
export class Mapping {
  readonly entry: TableSettings;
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
  readonly descriptor: TableDescriptor;
  readonly filling: Filling;
  readonly speltSource: string;

  constructor(state: TableState, entry: TableSettings, place: number) {
    this.entry = entry;
    this.state = state;
    const keys = [entry.item?.partitionKey, entry.item?.sortKey].filter((key) => key !== undefined);
    const columns = new Columns(state, entry, (own) => reservedNames(keys, computedAttributes(entry), own));
    this.columns = columns;
    this.filter = entry.where && new Filter(entry.where, columns);
    this.rowKey = rowKeyOf(entry, state)?.map((name) => columns.find(name));
    this.sortedKey = (this.rowKey ?? []).toSorted((a, b) =>
      compareText(columns.firstNameOf(a), columns.firstNameOf(b)),
    );
    this.itemKeys = keys.map((key) => compile(key, (name) => columns.find(name)));
    this.itemKeyColumns = this.itemKeys.flatMap(({ template }) => placeholdersOf(template).map(({ column }) => column));
    this.speltSource = JSON.stringify(state.source);
    this.descriptor = this.#describe(place);
    this.filling = { target: entry.target, fingerprint: this.#fingerprint(keys), isKeyless: this.isKeyless };
  }

  get isKeyless(): boolean {
    return this.rowKey?.length === 0;
  }

  /** Throws unless each row can be told from the others. */
  checkKey(): void {
    const { source } = this.state;
    if (!this.rowKey) throw new TrailError('unknownKey', `the key of ${source} is not known`);
    const lacking = this.itemKeys.length > 0 && this.rowKey.find((column) => !this.itemKeyColumns.includes(column));
    if (lacking) throw new TrailError('badItemKey', `the item keys of ${source} lack its key column ${lacking}`);
  }

  #describe(place: number): TableDescriptor {
    const { columns, entry, state } = this;
    const lobs = (state.schema?.lobs ?? []).map((name) => columns.find(name));
    const keyColumns = this.isKeyless ? state.columns.filter((column) => !lobs.includes(column)) : this.sortedKey;
    const formerNames = Object.entries(state.formerNames).flatMap(([column, names]) => {
      const attribute = columns.attributes.get(column);
      return attribute === undefined ? [] : names.map((name) => [name, attribute] as const);
    });
    const attributeOf = (name: string): string => columns.attributeOf(columns.find(name)) ?? name;
    return {
      source: state.source,
      target: entry.target,
      entry: place,
      keySchema: keySchemaOf(entry),
      attributes: Object.fromEntries([...formerNames, ...columns.attributes]),
      rowKey: keyColumns.flatMap((column) => columns.attributes.get(column) ?? []),
      isKeyless: this.isKeyless,
      computed: computedAttributes(entry).map((attribute) => compile(attribute, attributeOf)),
    };
  }

  #fingerprint(keys: readonly KeyAttribute[]): string {
    const { columns, entry } = this;
    const firstName = (name: string): string => columns.firstNameOf(columns.find(name));
    const typed = (column: string): string[] => [firstName(column), columns.typeOf(column) ?? ''];
    const attributes = computedAttributes(entry).sort((a, b) => compareText(a.name, b.name));
    return JSON.stringify([
      this.isKeyless ? [entry.rename, entry.drop, entry.columns, entry.types] : this.sortedKey.map(typed),
      this.itemKeyColumns.map(typed),
      [...keys, ...attributes].map((attribute) => compile(attribute, firstName)),
    ]);
  }
}

function compile({ name, type, value }: KeyAttribute, nameOf: (column: string) => string): Computed {
  const template = parseTemplate(value).map((part) =>
    typeof part === 'string' ? part : { ...part, column: nameOf(part.column) },
  );
  return { name, type, template };
}

/** A key that is just one column may have that column's name. */
function reservedNames(
  keys: readonly KeyAttribute[],
  computed: readonly KeyAttribute[],
  columns: Columns,
): Map<string, string | undefined> {
  const names = new Map<string, string | undefined>(computed.map(({ name }) => [name, undefined]));
  for (const { name, value } of keys) {
    const column = /^\{([^{}:]+)\}$/.exec(value)?.[1];
    names.set(name, column && columns.find(column));
  }
  return names;
}
