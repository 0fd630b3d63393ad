// The objects of `largeValues: s3`: reading them back, uploading them, and deleting those to which no item points.

import { DYNAMODB } from '../base/limits.ts';
import { LINKS_TABLE, type Ports, type ReadableObjects } from '../base/ports.ts';
import { isObjectOf, type Pointer, pointerIn, valueIn } from '../base/values/pointer.ts';
import type { Row, Value } from '../base/values/value.ts';
import { checkFormat } from '../base/version.ts';
import type { Config } from '../config/schema.ts';
import { type ItemKey, type ItemsRead, WorkingItems } from '../pipeline/fold/items.ts';
import { hasLargeValues, LOOSE_VALUES, looseValue, type Offloading } from '../pipeline/fold/offload.ts';
import { allMembers } from './members.ts';
import { readBytes } from './objects.ts';
import { commitState } from './record.ts';

/** Far longer than a function runs, so the commit that an upload was for has long been made or given up. */
const UPLOAD_MS = 3600_000;
/** The most that one commit reads back, where it can be cut. */
const MOST_LOADED_BYTES = 64 * 1024 * 1024;
const PAGE_VALUES = DYNAMODB.transactionActions;

export type ValueStore = Pick<Ports, 'items' | 'work' | 'runtime'> & {
  readonly config: Config;
  readonly workBucket?: string;
};

/** The large values of one commit, through all the tries to fold it. */
export class LargeValues implements Offloading {
  readonly config: Config;
  readonly bucket: string | undefined;
  readonly loaded = new Map<string, Value>();
  readonly #store: ValueStore;

  constructor(store: ValueStore) {
    this.#store = store;
    this.config = store.config;
    this.bucket = store.workBucket;
  }

  freshName = (): string => this.#store.runtime.freshName();
  nowMs = (): number => this.#store.runtime.nowMs();

  /**
   * Reads back the values of these items, unless they are too many and `mayRefuse`. One that is lost stays a pointer, so
   * that a later change of it, a replay or `repair` can still put it right.
   */
  async load(read: ItemsRead, keys: Iterable<ItemKey>, mayRefuse: boolean): Promise<boolean> {
    if (!hasLargeValues(this.config)) return true;
    const stored = new WorkingItems(read);
    for (const key of keys) stored.at(...key);
    const pointers = [...stored.touched.values()].flatMap((item) => item.pointers);
    if (mayRefuse && pointers.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_LOADED_BYTES) return false;
    const loadOne = async (pointer: Pointer): Promise<void> => {
      const value = await readValue(this.#store.work, pointer);
      if (value !== undefined) this.loaded.set(pointer.key, value);
    };
    await Promise.all(pointers.filter(({ key }) => !this.loaded.has(key)).map(loadOne));
    return true;
  }

  /** Each object is listed as loose before it is made, so that it is collected if its commit never goes through. */
  async upload({ uploads }: WorkingItems): Promise<void> {
    const { items, work } = this.#store;
    const all = [...uploads];
    for (let start = 0; start < all.length; start += PAGE_VALUES) {
      const some = all.slice(start, start + PAGE_VALUES);
      await commitState(
        items,
        some.map(([key]) => looseValue(key, this.nowMs(), 'uploaded')),
      );
      await Promise.all(some.map(([key, body]) => work.create(key, body)));
    }
  }
}

/** Undefined if its object is missing, or is not the one that was written. */
async function readValue(work: ReadableObjects, pointer: Pointer): Promise<Value | undefined> {
  const body = await readBytes(work, pointer.key);
  return isObjectOf(pointer, body) ? valueIn(pointer, body) : undefined;
}

/** The row with its large values read back, those of the rows in its lists too. `ifLost` gives what stands for a lost one. */
export async function wholeRow(
  store: ValueStore,
  row: Row,
  ifLost: (pointer: Pointer, value: Value) => Value,
): Promise<Row> {
  const whole = async (value: Value): Promise<Value> => {
    const pointer = pointerIn(value);
    if (pointer && pointer.bucket === store.workBucket)
      return (await readValue(store.work, pointer)) ?? ifLost(pointer, value);
    if (typeof value !== 'object' || value === null) return value;
    if ('M' in value) return { M: await wholeRow(store, value.M, ifLost) };
    return 'L' in value ? { L: await Promise.all(value.L.map(whole)) } : value;
  };
  return Object.fromEntries(
    await Promise.all(Object.entries(row).map(async ([name, value]) => [name, await whole(value)])),
  );
}

/** True if `wholeRow` may have something to do. */
export function mayHoldPointer(row: Row): boolean {
  const holds = (value: Value): boolean =>
    typeof value === 'object' &&
    value !== null &&
    ('L' in value ? value.L.some(holds) : 'M' in value && (pointerIn(value) !== undefined || mayHoldPointer(value.M)));
  return Object.values(row).some(holds);
}

/** Deletes the objects that have been loose for long enough. `releasedMs` lets a reader who has just seen a pointer follow it. */
export async function collectValues(
  { items, work, runtime }: ValueStore,
  releasedMs: number,
  isEnding: () => boolean,
): Promise<void> {
  for await (const page of allMembers(items, LOOSE_VALUES, PAGE_VALUES)) {
    for (const { format } of page) checkFormat(format, 'an item of the links table');
    const keys = page
      .filter(
        ({ sinceMs, cause }) => runtime.nowMs() - Number(sinceMs) >= (cause === 'released' ? releasedMs : UPLOAD_MS),
      )
      .map(({ member }) => String(member));
    if (keys.length > 0) {
      await work.delete(keys);
      await commitState(
        items,
        keys.map((member) => ({ table: LINKS_TABLE, key: { id: LOOSE_VALUES, member }, action: 'delete' })),
      );
    }
    if (isEnding()) return;
  }
}
