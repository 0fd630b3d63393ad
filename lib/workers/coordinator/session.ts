import { isAbend, TrailError } from '../../base/errors.ts';
import type { Invocation, Write } from '../../base/ports.ts';
import { Mapper } from '../../pipeline/map/mapper.ts';
import { Draft } from '../../pipeline/plan/draft.ts';
import { routingOf } from '../../pipeline/plan/routing.ts';
import type { Abend, Head, SourcePoint } from '../../state/head.ts';
import { ledgerIdOf, putLedger } from '../../state/ledger.ts';
import type { SavedState } from '../../state/saved.ts';
import { spill } from '../../state/spills.ts';
import type { Engine } from '../engine.ts';
import { examine } from './find/audit.ts';
import { Finder, type NextSegment } from './find/finder.ts';
import { Intake } from './intake.ts';
import { Memory } from './memory.ts';
import { Reader } from './read/reader.ts';
import { reposition } from './reposition.ts';

/** A plan that is made and not yet committed. */
export interface Proposal {
  readonly draft: Draft;
  readonly ledger: Map<string, Write>;
  /** False if nothing was read or planned, so that no plan need be written. */
  hasMoved: boolean;
  changes: Partial<Head>;
  bytesRead: number;
}

/** Makes plan after plan from one loading of the state. After a plan that is not committed, it must be dropped. */
export class Session {
  readonly memory: Memory;
  readonly finder: Finder;
  readonly #engine: Engine;
  readonly #mapper: Mapper;
  #reader: Reader | undefined;
  #isChecked = false;

  constructor(engine: Engine, saved: SavedState) {
    this.#engine = engine;
    this.memory = new Memory(engine.config, saved);
    this.finder = new Finder(engine, this.memory.cursors);
    this.#mapper = new Mapper(engine, this.memory.tables);
  }

  /** The point that is reached once all that is planned is applied. A trail that is behind holds the time back. */
  get through(): SourcePoint {
    const { cursors, last } = this.memory;
    const behind = this.finder.behind.map(({ cursor }) => cursor);
    const times = (behind.length > 0 ? behind : [...cursors.values()]).map(({ track }) => track.assembler.timeMs ?? 0);
    const timeMs = times.reduce((a, b) => (behind.length > 0 ? Math.min(a, b) : Math.max(a, b)), times[0] ?? 0);
    return { timeMs: timeMs || undefined, csn: last?.csn, xid: last?.xid };
  }

  async close(): Promise<void> {
    const reader = this.#reader;
    this.#reader = undefined;
    await reader?.close();
  }

  /** Reads on until the plan is full, the trails have no more, or a change cannot be planned. */
  async propose(head: Head, invocation: Invocation): Promise<Proposal> {
    const { config, tuning } = this.#engine;
    const { memory } = this;
    const draft = new Draft(config, tuning, memory.tables, memory.frontier);
    const proposal: Proposal = { draft, ledger: new Map(), hasMoved: false, changes: {}, bytesRead: 0 };
    const intake = new Intake(this.#engine, memory, this.#mapper, draft, head.skips);
    const lastId = memory.last?.id;
    const routing = routingOf(config);
    if (memory.routing !== undefined && memory.routing !== routing) draft.fence('reconfiguration');
    try {
      await this.#fill(head, proposal, intake, invocation);
    } catch (error) {
      if (!isAbend(error)) throw error;
      proposal.changes = {
        ...proposal.changes,
        abend: { ...error.toFault(), transaction: intake.culprit } satisfies Abend,
      };
    }
    proposal.hasMoved ||= memory.last?.id !== lastId;
    if (head.control === 'stopped' && !proposal.hasMoved && !proposal.changes.abend && memory.last) {
      draft.level(memory.last, Math.max(config.threads, head.lastSteps.length));
      proposal.hasMoved = true;
      proposal.changes = { ...proposal.changes, isLevel: true };
    } else if (memory.last?.id !== lastId) {
      proposal.changes = { ...proposal.changes, isLevel: false };
    }
    if (!proposal.hasMoved) return proposal;
    draft.finish();
    memory.frontier = draft.steps.frontier;
    memory.routing = routing;
    await this.#spillPast(tuning.savedBytes, head);
    return proposal;
  }

  /** Throws if a target is no longer the table that the checkpoints describe. */
  async checkTargets(targets: Iterable<string>): Promise<void> {
    const { identities } = this.memory;
    for (const target of new Set(targets)) {
      const identity = await this.#engine.items.identity(target);
      if ((identities.get(target) ?? identity) !== identity) {
        throw new TrailError('targetReplaced', `the table of the target ${target} is not the one that was filled`);
      }
      identities.set(target, identity);
    }
  }

  async #fill(head: Head, proposal: Proposal, intake: Intake, invocation: Invocation): Promise<void> {
    const { memory, finder } = this;
    const { config, tuning } = this.#engine;
    const { draft } = proposal;
    const isRunning = head.control === 'running';
    if (head.reposition && isRunning && !memory.draining) {
      await this.close();
      const lenient = reposition(head.reposition, { config, memory, finder, draft });
      proposal.changes = { reposition: undefined, lenient };
      proposal.hasMoved = true;
    }
    if (isRunning && !memory.draining) {
      if (!this.#isChecked) for (const table of memory.tables.all) table.checkUnchanged();
      this.#isChecked = true;
      await examine(finder, invocation);
    }
    const mustPause = (): boolean =>
      draft.isFull || memory.draining !== undefined || intake.heldBytes > tuning.heldBytes;
    const hasRoom = (): boolean =>
      !draft.isFull && proposal.ledger.size < tuning.planSegments && proposal.bytesRead < tuning.planBytes * 8;
    // Some work is done however late it is, so that a wake-up always follows progress.
    while (hasRoom() && !(proposal.hasMoved && invocation.isEnding())) {
      if (memory.draining) {
        const settings = finder.trailOf(memory.draining.commit.segment)?.settings ?? config.trails[0];
        if (settings) await intake.drain(memory.draining, settings);
        proposal.hasMoved = true;
        if (head.reposition && !memory.draining) return;
      } else if (intake.heldBytes > tuning.heldBytes) {
        await this.#spillPast(0, head);
        intake.heldBytes = 0;
        intake.recent.keep();
      } else if (!isRunning || !(await this.#read(proposal, intake, mustPause))) return;
    }
  }

  /** False if no trail has anything to read. */
  async #read(proposal: Proposal, intake: Intake, mustPause: () => boolean): Promise<boolean> {
    const { endedReplays } = this.finder;
    const turn = this.#reader?.turn ?? (await this.finder.next());
    proposal.hasMoved ||= this.finder.endedReplays > endedReplays;
    if (!turn) return false;
    this.#reader ??= new Reader(this.#engine, turn);
    const reader = this.#reader;
    const { cursor } = turn.queue;
    const isReplay = cursor.replay !== undefined;
    this.#orderAfter(turn, proposal.draft);
    let hasMore = true;
    try {
      hasMore = await reader.read(intake, mustPause);
    } finally {
      proposal.hasMoved ||= cursor.track.reading === reader.reading || this.memory.draining !== undefined;
      proposal.bytesRead += reader.bytesTaken;
      reader.bytesTaken = 0;
      cursor.first ??= cursor.main.reading?.key;
    }
    if (hasMore) return true;
    const { key, etag, position, isDone } = reader.reading;
    const { records, digest } = position;
    if (isDone) proposal.ledger.set(ledgerIdOf(key), putLedger(key, { etag, records, digest }));
    if (isDone && !isReplay) {
      cursor.segments++;
      this.memory.totals.segments++;
    }
    this.#reader = undefined;
    this.finder.finish(turn.queue);
    return true;
  }

  /** A trail with `after` is planned once those are, and a fence makes it be applied once those are. */
  #orderAfter({ queue, segment }: NextSegment, draft: Draft): void {
    const { memory } = this;
    if (queue.name.settings.after !== undefined && memory.isUnfenced) {
      draft.fence('after');
      memory.isUnfenced = false;
    }
    memory.isUnfenced ||= this.#engine.config.trails.some(({ after }) => after && segment.key.startsWith(after));
  }

  async #spillPast(bytes: number, head: Head): Promise<void> {
    const { unplanned } = this.memory;
    const held = unplanned.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
    if (held > bytes) await spill(this.#engine, (head.latest?.number ?? 0) + 1, unplanned);
  }
}
