import type { Config } from '../../config/schema.ts';
import { Cursor, type CursorView, type SavedCursor } from './cursor.ts';
import { baseName, rankOf, type TrailName, trailOf } from './order.ts';

/** Which trail a key belongs to, and how far each has been read. Nothing can be moved through it. */
export interface TrailsView {
  readonly cursors: readonly CursorView[];
  /** Undefined for a key that is not read. */
  trailOf(key: string): TrailName | undefined;
  /** Unlike `trailOf`, it also names the trail of a key before `start`. */
  nameOf(key: string): TrailName | undefined;
  /** A trail that is new has a cursor at its start. */
  cursorOf(name: TrailName): CursorView;
}

export class Trails implements TrailsView {
  readonly #config: Config;
  readonly #cursors: Map<string, Cursor>;

  constructor(config: Config, saved: readonly SavedCursor[]) {
    this.#config = config;
    this.#cursors = new Map(saved.map((cursor) => [cursor.trail, new Cursor(cursor)]));
  }

  get cursors(): Cursor[] {
    return [...this.#cursors.values()];
  }

  get isReplaying(): boolean {
    for (const cursor of this.#cursors.values()) if (cursor.unfinishedReplay) return true;
    return false;
  }

  trailOf(key: string): TrailName | undefined {
    const name = this.nameOf(key);
    const start = name?.settings.start;
    if (!name || start === undefined) return name;
    const own = start.includes('/') ? key : baseName(key);
    return rankOf(own, name.order) < rankOf(start, name.order) ? undefined : name;
  }

  nameOf(key: string): TrailName | undefined {
    return trailOf(this.#config, key, (id) => this.#cursors.get(id)?.order === 'sequence');
  }

  cursorOf({ id, order }: TrailName): Cursor {
    let cursor = this.#cursors.get(id);
    if (!cursor) {
      cursor = new Cursor({ trail: id, order, segments: 0, track: { assembler: { open: [] } } });
      this.#cursors.set(id, cursor);
    }
    return cursor;
  }

  save(): SavedCursor[] {
    return this.cursors.filter(({ reached }) => reached).map((cursor) => cursor.save());
  }
}

/** The cursors that a replay from this segment takes back: that of its trail or, with none named, all. */
export function cursorsFrom<View extends TrailsView>(
  trails: View,
  segment: string | undefined,
): View['cursors'][number][] {
  const own = segment === undefined ? undefined : trails.trailOf(segment)?.id;
  return trails.cursors.filter(({ trail, reached }) => reached && (segment === undefined || trail === own));
}

/** Each prefix that is read, without those that lie under another. */
export function prefixesOf({ trails }: Config): string[] {
  const all = trails.map(({ prefix }) => prefix);
  return all.filter((prefix) => !all.some((other) => other !== prefix && prefix.startsWith(other)));
}
