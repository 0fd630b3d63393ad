import { rejectedItem, TrailError } from '../base/errors.ts';
import { shortHash } from '../base/hash.ts';
import { DYNAMODB } from '../base/limits.ts';
import type { Items } from '../base/ports.ts';
import { compareNumbers, isNumeric } from '../base/values/number.ts';
import { columnOf, overlay, type Row, sameValue, spellRow } from '../base/values/value.ts';
import { indexKeysOf } from '../config/indexes.ts';
import { settingsOfTarget } from '../config/targets.ts';
import { readItems, WorkingItem } from '../pipeline/fold/item.ts';
import { isRivals, mergeOver } from '../pipeline/fold/multiset.ts';
import type { ItemPosition } from '../pipeline/fold/position.ts';
import { isItemOf } from '../pipeline/fold/scan-fold.ts';
import type { ItemRow } from '../pipeline/fold/stamp.ts';
import { rowsIn, stampOf } from '../pipeline/fold/stamp.ts';
import { netWrites } from '../pipeline/fold/writes.ts';
import type { TableDescriptor } from '../pipeline/map/descriptor.ts';
import { itemId } from '../pipeline/map/effect.ts';
import { hasDefaultKey, keyTextOf, recompute } from '../pipeline/map/item-key.ts';
import type { Engine } from '../workers/engine.ts';
import { scanAll } from './dump.ts';
import type { Expected } from './expected.ts';
import type { Snapshot } from './snapshot.ts';

const MOST_TRIES = 5;

export interface Difference {
  readonly kind: 'missing' | 'extra' | 'different';
  readonly target: string;
  readonly key: Row;
  /** For a row that differs, the attributes in which it does. A keyless row may differ only in its count. */
  readonly attributes?: readonly string[];
}

/** One for each entry of `tables` that has items of its own. */
export function comparisonsOf(
  engine: Engine,
  scratch: Items,
  expected: Expected,
  { position }: Snapshot,
): Comparison[] {
  const tables = new Map(
    expected.mappings.map(({ descriptor }) => [`${descriptor.target} ${descriptor.owner}`, descriptor]),
  );
  return [...tables.values()].map((table) => new Comparison(engine, scratch, table, expected, position));
}

/** Compares one entry's items and attributes with what an export says that they should be. */
export class Comparison {
  readonly #engine: Engine;
  readonly #scratch: Items;
  readonly #table: TableDescriptor;
  readonly #attributes: readonly string[];
  readonly #suspects: string;
  /** What a mended item is stamped with. */
  readonly #position: ItemPosition | undefined;

  constructor(
    engine: Engine,
    scratch: Items,
    table: TableDescriptor,
    { columns, mappings }: Expected,
    position: Snapshot['position'],
  ) {
    this.#position = position && { ...position, version: table.version };
    this.#engine = engine;
    this.#scratch = scratch;
    this.#table = table;
    const compared = Object.entries(table.attributes).flatMap(([column, name]) => (columns.has(column) ? [name] : []));
    const isDerived = ({ template }: TableDescriptor['computed'][number]): boolean =>
      template.every((part) => typeof part === 'string' || compared.includes(part.column));
    const taken = Object.values(table.attributes);
    const leftovers = (mappings[0]?.state.leftovers ?? []).flatMap(({ target, attribute }) =>
      target === table.target && !taken.includes(attribute) ? [attribute] : [],
    );
    const derived = table.computed.filter(isDerived).map(({ name }) => name);
    this.#attributes = [...new Set([...compared, ...derived, ...leftovers])];
    this.#suspects = `#suspects ${table.target} ${table.owner}`;
  }

  /** Goes through both sides once, and notes where they differ. Returns how many places that is. */
  async survey(): Promise<number> {
    const { target, keySchema } = this.#table;
    let count = 0;
    for (const [own, other] of [
      [this.#scratch, this.#engine.items],
      [this.#engine.items, this.#scratch],
    ] as const) {
      const isExport = own === this.#scratch;
      for await (const page of scanAll(own, target)) {
        const items = page.filter((item) => isItemOf(this.#table, item));
        const keys = items.map((item) => keyTextOf(keySchema, item));
        const found = await this.#read(other, keys);
        const suspects = keys.filter((_, index) =>
          isExport ? this.#compare(items[index], found[index]) : !isItemOf(this.#table, found[index]),
        );
        await this.#scratch.commit(
          suspects.map((id) => ({ table: this.#suspects, key: { id }, action: 'put', item: { id } })),
        );
        count += suspects.length;
      }
    }
    return count;
  }

  /** Looks again at each place that was noted, since a change may have been on its way. `mends` writes them right. */
  async *differences(mends: boolean): AsyncGenerator<Difference> {
    for await (const page of scanAll(this.#scratch, this.#suspects)) {
      const keys = page.map(({ id }) => id as string);
      const [expected, actual] = await Promise.all([
        this.#read(this.#scratch, keys),
        this.#read(this.#engine.items, keys),
      ]);
      for (const [index, key] of keys.entries()) {
        const difference = this.#compare(expected[index], actual[index]);
        if (difference && mends) await this.#mend(key, expected[index], actual[index]);
        if (difference) yield difference;
      }
    }
  }

  async #read(items: Items, keys: readonly string[]): Promise<(Row | undefined)[]> {
    const read = await readItems(
      items,
      keys.map((key) => [this.#table, key] as const),
    );
    return keys.map((key) => read.get(itemId(this.#table.target, key)));
  }

  #itemOf(key: string, item: Row | undefined): WorkingItem {
    const indexKeys = indexKeysOf(this.#engine.config);
    return new WorkingItem(this.#table, key, item, { position: this.#position, indexKeys });
  }

  #compare(expected: Row | undefined, actual: Row | undefined): Difference | undefined {
    const { target, keySchema, rowKey } = this.#table;
    // An item that the application or another source made is in the way only where this entry needs its key.
    const wanted = this.#ownRows(expected);
    const held = wanted.length > 0 || isItemOf(this.#table, actual) ? this.#ownRows(actual) : [];
    const [first, found] = [wanted[0]?.values, held[0]?.values];
    if (!found && (!first || this.#hasExpired(first))) return undefined;
    const named = hasDefaultKey(keySchema) && rowKey.length > 0 ? rowKey : keySchema.map(({ name }) => name);
    const place = {
      target,
      key: Object.fromEntries(named.map((name) => [name, columnOf(first ?? found, name) ?? null])),
    };
    if (!first || !found) return { kind: first ? 'missing' : 'extra', ...place };
    if (this.#spell(wanted) === this.#spell(held)) return undefined;
    const attributes = this.#attributes.filter((name) => !sameValue(columnOf(first, name), columnOf(found, name)));
    const surplus = countOf(held) - countOf(wanted);
    if (attributes.length > 0 || surplus === 0) return { kind: 'different', ...place, attributes };
    return { kind: surplus > 0 ? 'extra' : 'missing', ...place };
  }

  /** DynamoDB may have deleted such a row, and would again if it were put back. */
  #hasExpired(row: Row): boolean {
    const { config, runtime } = this.#engine;
    const { ttl } = settingsOfTarget(config, this.#table.target);
    const expiry = ttl === undefined ? undefined : columnOf(row, ttl);
    if (!isNumeric(expiry)) return false;
    const now = runtime.nowMs() / 1000;
    return compareNumbers(expiry, now) < 0 && compareNumbers(expiry, now - DYNAMODB.ttlPastSeconds) > 0;
  }

  #ownRows(item: Row | undefined): ItemRow[] {
    return item ? rowsIn(item).filter((row) => !isRivals(this.#table, row)) : [];
  }

  #spell(rows: readonly ItemRow[]): string {
    return rows
      .map(({ values: row, count }) => `${count}${spellRow(this.#imageOf(row))}`)
      .sort()
      .join();
  }

  #imageOf(row: Row): Row {
    return Object.fromEntries(this.#attributes.map((name) => [name, columnOf(row, name) ?? null]));
  }

  /** An export does not say which partition a row is in, so the row keeps the one that it had. */
  #mended(wanted: ItemRow, held: ItemRow | undefined, last: ItemPosition | undefined): ItemRow {
    const table = this.#table;
    if (!held) return wanted;
    if (isRivals(table, held)) return mergeOver(table, held, wanted);
    const values = recompute(table, overlay(held.values, this.#imageOf(wanted.values)), last, held.values);
    return { ...wanted, values, partition: held.partition };
  }

  async #mend(key: string, expected: Row | undefined, first: Row | undefined): Promise<void> {
    const { items, runtime, config } = this.#engine;
    const wanted = this.#ownRows(expected);
    const duplicates = stampOf(expected)?.dup === 1;
    let actual = first;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const working = this.#itemOf(key, actual);
      // Another entry's row stays, unless the key holds only one and this entry needs it.
      const rivals = working.rows.filter((row) => isRivals(this.#table, row) && (duplicates || wanted.length === 0));
      const held = working.rows.find((row) => !rivals.includes(row));
      working.fill([
        ...wanted.map((row, index) => this.#mended(row, index === 0 ? held : undefined, working.lastPosition)),
        ...rivals,
      ]);
      working.duplicates = wanted.length > 0 ? duplicates : working.duplicates;
      working.source = this.#table.source;
      working.watched = 'all';
      const net = netWrites([working], { id: shortHash(runtime.freshName(), 12), hasSite: config.site !== undefined });
      if (net.refused) throw net.refused[1];
      const result = await items.commit(net.writes);
      if (result.outcome === 'rejected') throw rejectedItem(result.reason);
      if (result.outcome === 'committed' && !net.onlyMarks) return;
      [actual] = await this.#read(items, [key]);
    }
    throw new TrailError('unavailable', `an item of ${this.#table.target} keeps changing as it is being mended`);
  }
}

function countOf(rows: readonly ItemRow[]): number {
  return rows.reduce((sum, { count }) => sum + count, 0);
}
