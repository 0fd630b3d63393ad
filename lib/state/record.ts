import { type ItemRef, type Items, STATE_TABLE, type Write } from '../base/ports.ts';
import type { Row } from '../base/values/value.ts';
import { checkFormat, FORMAT_VERSION } from '../base/version.ts';

/** An item of the state table whose writes are fenced. Version 0 is an item that is not there yet. */
export interface Versioned {
  readonly version: number;
}

function refOf(id: string): ItemRef {
  return { table: STATE_TABLE, key: { id } };
}

function decodeRecord<Body>(item: Row | undefined): Body | undefined {
  if (!item) return undefined;
  checkFormat(item.format, `the state item ${item.id}`);
  return JSON.parse(item.body as string) as Body;
}

export async function readRecords<Body>(items: Items, ids: readonly string[]): Promise<(Body | undefined)[]> {
  return ids.length === 0 ? [] : (await items.get(ids.map(refOf))).map(decodeRecord<Body>);
}

export function putRecord(id: string, body: object): Write {
  return { ...refOf(id), action: 'put', item: { id, format: FORMAT_VERSION, body: JSON.stringify(body) } };
}

/** Writes `next` on condition that the item is at the version before it. */
export function putVersioned(id: string, next: Versioned): Write {
  const { version } = next;
  return {
    ...refOf(id),
    action: 'put',
    item: { id, format: FORMAT_VERSION, version, body: JSON.stringify(next) },
    condition: version === 1 ? { exists: false } : { exists: true, equal: { version: version - 1 } },
  };
}

/** False if a condition failed. */
export async function commitState(items: Items, writes: readonly Write[]): Promise<boolean> {
  const result = await items.commit(writes);
  if (result.outcome === 'rejected') throw new Error(`the state table refused a write: ${result.reason}`);
  return result.outcome === 'committed';
}
