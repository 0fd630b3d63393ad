import { TrailError } from '../base/errors.ts';
import type { ObjectInfo } from '../base/ports.ts';
import { findName } from '../config/names.ts';
import type { Config } from '../config/schema.ts';
import type { ItemPosition } from '../pipeline/fold/position.ts';
import type { Table } from '../pipeline/map/table.ts';
import { Tables } from '../pipeline/map/tables.ts';
import type { CursorView } from '../pipeline/read/cursor.ts';
import type { TrailsView } from '../pipeline/read/trails.ts';
import { prefixesOf, Trails } from '../pipeline/read/trails.ts';
import { type CaptureState, readCapture } from '../state/capture.ts';
import { readHead } from '../state/head.ts';
import { type Notes, readNotes } from '../state/notes.ts';
import { listAll, lost, Overtaken } from '../state/objects.ts';
import { readState } from '../state/plans.ts';
import { Progress } from '../state/progress.ts';
import type { Totals } from '../state/saved.ts';
import type { Engine } from '../workers/engine.ts';

/** Past these, a backlog is given as "at least", so that a large bucket does not make `status` slow. */
const MOST_PAGES = 10;
const MOST_TRAILS_ASKED = 50;

/** A deployment at one moment, as what is stored shows it. Commands read this, and never a worker's own state. */
export interface Snapshot {
  readonly progress: Progress;
  readonly trails: TrailsView;
  readonly tables: Tables;
  readonly totals: Totals;
  /** The position that is below every step which is still to come. Absent until there is a plan of this format. */
  readonly position?: Pick<ItemPosition, 'deployment' | 'id'>;
  readonly hasHeartbeats: boolean;
  /** True while a large transaction is committed, and not yet all planned. */
  readonly isDraining: boolean;
  readonly notes: Notes;
  readonly capture: CaptureState;
}

export interface Backlog {
  /** The segments not yet read to their end, by key. */
  readonly segments: Map<string, { readonly info: ObjectInfo; readonly cursor: CursorView }>;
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
      const { cursors, tables, totals, hasHeartbeats, draining, deployment, last } = saved;
      const id = progress.allPendingSteps === 0 && !draining ? (last?.id ?? 0) : 0;
      const position = deployment === undefined ? undefined : { deployment, id };
      const known = { trails: new Trails(config, cursors), tables: new Tables(config, tables) };
      return {
        progress,
        ...known,
        position,
        totals,
        hasHeartbeats,
        isDraining: draining !== undefined,
        notes,
        capture,
      };
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
      const { version } = head;
      head = await readHead(engine);
      if (head.version === version) throw lost(error);
    }
  }
}

export async function readBacklog(engine: Engine, { trails, notes }: Snapshot): Promise<Backlog> {
  const segments: Backlog['segments'] = new Map();
  const take = (objects: readonly ObjectInfo[]): void => {
    for (const info of objects) {
      const name = trails.trailOf(info.key);
      const cursor = name && trails.cursorOf(name);
      if (cursor && isUnread(cursor, info.key)) segments.set(info.key, { info, cursor });
    }
  };
  let pages = 0;
  for (const prefix of prefixesOf(engine.config)) {
    for await (const page of listAll(engine.segments, prefix)) {
      take(page);
      if (page.length > 0 && ++pages > MOST_PAGES + engine.config.trails.length) break;
    }
  }
  if (pages <= MOST_PAGES + engine.config.trails.length) return { segments, isExact: true };
  const hinted = notes.keys.flatMap((key) => trails.trailOf(key) ?? []).map((name) => trails.cursorOf(name));
  for (const { trail, reading } of [...new Set([...hinted, ...trails.cursors])].slice(0, MOST_TRAILS_ASKED)) {
    take((await engine.segments.list(trail, reading?.key.slice(0, -1))).objects);
  }
  return { segments, isExact: false };
}

function isUnread(cursor: CursorView, key: string): boolean {
  const { reading, replay } = cursor;
  const [rank, at] = [cursor.rank(key), cursor.rank(reading?.key)];
  if (replay?.from !== undefined && rank < cursor.rank(replay.from)) return false;
  return rank > at || (rank === at && !reading?.isDone);
}

/** A table may be named as its source, or as a target that one source fills. */
export function tableNamed(config: Config, { tables }: Snapshot, named: string): Table {
  const sources = tables.all.map(({ state }) => state.source);
  const fillers = config.tables.filter(({ target }) => target === named).map(({ source }) => source);
  const isTarget = !findName(sources, named) && new Set(fillers).size === 1 && !fillers[0]?.includes('*');
  const table = tables.find((isTarget ? fillers[0] : findName(sources, named)) ?? named);
  if (table.entries.length === 0)
    throw new TrailError('usage', `${named} is not mapped`, { remedy: 'Name a source table that `tables` maps.' });
  if (tables.isPartition(named) && !isTarget) {
    throw new TrailError('usage', `${named} is a partition`, {
      remedy: `Name the whole table, ${table.state.source}.`,
    });
  }
  return table;
}
