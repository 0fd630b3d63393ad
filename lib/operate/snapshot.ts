import type { ObjectInfo } from '../base/ports.ts';
import { type CaptureState, readCapture } from '../state/capture.ts';
import { readHead } from '../state/head.ts';
import { type Notes, readNotes } from '../state/notes.ts';
import { listAll, lost, Overtaken } from '../state/objects.ts';
import { readState } from '../state/plans.ts';
import { Progress } from '../state/progress.ts';
import { prefixesOf } from '../workers/coordinator/find/audit.ts';
import { Finder } from '../workers/coordinator/find/finder.ts';
import { Memory } from '../workers/coordinator/memory.ts';
import type { Cursor } from '../workers/coordinator/read/cursor.ts';
import type { Engine } from '../workers/engine.ts';

/** Past these, a backlog is given as "at least", so that a large bucket does not make `status` slow. */
const MOST_PAGES = 10;
const MOST_TRAILS_ASKED = 50;

/** A deployment's state at one moment, for reading. */
export interface Snapshot {
  readonly progress: Progress;
  readonly memory: Memory;
  readonly finder: Finder;
  readonly notes: Notes;
  readonly capture: CaptureState;
}

export interface Backlog {
  /** The segments not yet read to their end, by key. */
  readonly segments: Map<string, { readonly info: ObjectInfo; readonly cursor: Cursor }>;
  readonly isExact: boolean;
}

export async function readSnapshot(engine: Engine): Promise<Snapshot> {
  const { items, work, config } = engine;
  for (let head = await readHead(engine); ; ) {
    try {
      const threads = config.mode === 'serial' ? 1 : config.threads;
      const [saved, progress, notes, capture] = await Promise.all([
        readState(work, head),
        Progress.read(items, head, threads),
        readNotes(items),
        readCapture(items),
      ]);
      const memory = new Memory(config, saved);
      return { progress, memory, finder: new Finder(engine, memory.cursors), notes, capture };
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
      const { version } = head;
      head = await readHead(engine);
      if (head.version === version) throw lost(error);
    }
  }
}

export async function readBacklog(engine: Engine, { finder, notes }: Snapshot): Promise<Backlog> {
  const segments: Backlog['segments'] = new Map();
  const take = (objects: readonly ObjectInfo[]): void => {
    for (const info of objects) {
      const name = finder.trailOf(info.key);
      const cursor = name && finder.cursorOf(name);
      if (cursor && isUnread(cursor, info.key)) segments.set(info.key, { info, cursor });
    }
  };
  let pages = 0;
  for (const prefix of prefixesOf(engine)) {
    for await (const page of listAll(engine.segments, prefix)) {
      take(page);
      if (page.length > 0 && ++pages > MOST_PAGES + engine.config.trails.length) break;
    }
  }
  if (pages <= MOST_PAGES + engine.config.trails.length) return { segments, isExact: true };
  const hinted = notes.keys.flatMap((key) => finder.trailOf(key) ?? []).map((name) => finder.cursorOf(name));
  for (const { trail, track } of [...new Set([...hinted, ...finder.cursors])].slice(0, MOST_TRAILS_ASKED)) {
    take((await engine.segments.list(trail, track.reading?.key.slice(0, -1))).objects);
  }
  return { segments, isExact: false };
}

function isUnread(cursor: Cursor, key: string): boolean {
  const { track, replay } = cursor;
  const [rank, at] = [cursor.rank(key), cursor.rankAt(track)];
  if (replay?.from !== undefined && rank < cursor.rank(replay.from)) return false;
  return rank > at || (rank === at && !track.reading?.isDone);
}
