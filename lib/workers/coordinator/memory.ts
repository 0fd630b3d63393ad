import type { Config } from '../../config/schema.ts';
import { Tables } from '../../pipeline/map/tables.ts';
import type { TransactionHeader } from '../../pipeline/plan/slice.ts';
import type { Frontier } from '../../pipeline/plan/steps.ts';
import type { OpenTransaction } from '../../pipeline/read/assembler.ts';
import type { Draining, SavedState, Totals } from '../../state/saved.ts';
import { Cursor } from './read/cursor.ts';

/** The coordinator's state in its working form. It runs ahead of the head, and is dropped unless that catches up. */
export class Memory {
  readonly cursors: Map<string, Cursor>;
  readonly tables: Tables;
  readonly identities: Map<string, string>;
  readonly totals: Totals;
  frontier: Frontier;
  routing: string | undefined;
  last: TransactionHeader | undefined;
  draining: Draining | undefined;
  isUnfenced: boolean;
  hasHeartbeats: boolean;

  constructor(config: Config, saved: SavedState) {
    this.cursors = new Map(saved.cursors.map((cursor) => [cursor.trail, new Cursor(cursor)]));
    this.tables = new Tables(config, saved.tables);
    this.identities = new Map(saved.identities);
    this.totals = saved.totals;
    this.frontier = saved.frontier;
    this.routing = saved.routing;
    this.last = saved.last;
    this.draining = saved.draining;
    this.isUnfenced = saved.isUnfenced;
    this.hasHeartbeats = saved.hasHeartbeats;
  }

  /** Every transaction whose changes are not all planned. */
  get unplanned(): OpenTransaction[] {
    const open = [...this.cursors.values()].flatMap((cursor) => cursor.open);
    return this.draining ? [...open, this.draining.transaction] : open;
  }

  save(): SavedState {
    const { frontier, routing, last, draining, isUnfenced, hasHeartbeats, totals } = this;
    return {
      cursors: [...this.cursors.values()].filter(({ main }) => main.reading).map((cursor) => cursor.save()),
      tables: this.tables.save(),
      identities: [...this.identities],
      ...{ frontier, routing, last, draining, isUnfenced, hasHeartbeats, totals },
    };
  }
}
