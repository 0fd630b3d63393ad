import { isAbend, type TrailError } from '../../base/errors.ts';
import type { Invocation } from '../../base/ports.ts';
import { claimHead, commitHead, type Head } from '../../state/head.ts';
import { type Notes, readNotes, writeNotes } from '../../state/notes.ts';
import { lost, Overtaken } from '../../state/objects.ts';
import { readState } from '../../state/plans.ts';
import { Progress } from '../../state/progress.ts';
import type { Engine } from '../engine.ts';
import { collect } from './collect.ts';
import { commitPlan, pruned } from './commit.ts';
import { audit } from './find/audit.ts';
import { giveGauges } from './gauges.ts';
import { Session } from './session.ts';
import { Waker } from './waker.ts';

/** Why the coordinator runs. None of it is needed to be right, only to be prompt. */
export interface Wake {
  /** Segments that were written. */
  readonly keys?: readonly string[];
  /** The schedule: wakes every thread with work, audits a page of the bucket, collects and gives the gauges. */
  readonly tick?: boolean;
  /** Audits the whole bucket. */
  readonly everything?: boolean;
}

const COLLECT_EVERY_PLANS = 8;
/** A stale invocation can leave an object behind while the head stands still. */
const COLLECT_EVERY_MS = 10 * 60_000;
/** A longer wait for a segment to settle is left to the schedule. */
const LONGEST_SETTLING_MS = 15_000;
const SETTLING_NAP_MS = 250;

interface Loaded {
  readonly session: Session;
  readonly waker: Waker;
  head: Head;
  notes: Notes;
  /** The head's version when work was last collected, and when that was. */
  collected?: { readonly version: number; readonly timeMs: number };
}

/** Reads the trails and makes plans. Calls on one instance come one at a time; other instances may run beside it. */
export class Coordinator {
  readonly #engine: Engine;
  #loaded: Loaded | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async run(wake: Wake, invocation: Invocation): Promise<void> {
    for (let head = await claimHead(this.#engine); ; ) {
      try {
        await this.#work(await this.#load(head), wake, invocation);
        return;
      } catch (error) {
        // Whatever was read or planned since the last commit never happened.
        const tried = this.#loaded?.head ?? head;
        await this.close();
        if (!(error instanceof Overtaken) && !isAbend(error)) throw error;
        head = await claimHead(this.#engine);
        if (head.version !== tried.version) continue;
        await this.#abend(head, wake, error instanceof Overtaken ? lost(error) : error);
        return;
      }
    }
  }

  /** Lets go of the open segment. */
  async close(): Promise<void> {
    const session = this.#loaded?.session;
    this.#loaded = undefined;
    await session?.reader.close();
  }

  async #load(head: Head): Promise<Loaded> {
    const { work, items, queue } = this.#engine;
    if (this.#loaded?.head.version !== head.version) await this.close();
    const [session, notes] = await Promise.all([
      this.#loaded?.session ?? readState(work, head).then((saved) => new Session(this.#engine, saved)),
      readNotes(items),
    ]);
    // Another container may have left notes while the head stood still.
    if (JSON.stringify(notes) !== JSON.stringify(this.#loaded?.notes)) session.finder.recall(notes.keys);
    this.#loaded = { waker: new Waker(queue), ...this.#loaded, session, head, notes };
    return this.#loaded;
  }

  async #work(loaded: Loaded, wake: Wake, invocation: Invocation): Promise<void> {
    const { items, queue } = this.#engine;
    const { session, waker } = loaded;
    const { finder } = session;
    let place = loaded.notes.audit;
    for (const key of wake.keys ?? []) finder.note(key);
    if (wake.tick || wake.everything) {
      finder.retry('all');
      place = await audit(finder, place, { isWhole: wake.everything === true, invocation });
      if (!loaded.head.abend && !loaded.head.reposition) await this.#checkTargets(session);
    }
    let progress = await Progress.read(items, loaded.head);
    await waker.wake(progress, wake.tick === true);
    while (await this.#planOnce(loaded, progress, invocation)) {
      progress = await Progress.read(items, loaded.head);
      await waker.wake(progress, false);
      if (!invocation.isEnding()) continue;
      await this.#saveNotes(loaded, place);
      await queue.wakeCoordinator();
      break;
    }
    await this.#saveNotes(loaded, place);
    if (wake.tick) await this.#tidy(loaded, progress);
    if (wake.tick) await giveGauges(this.#engine, progress, loaded);
    // After an abend the open segment is the one that may be replaced.
    if (loaded.head.abend) await this.close();
  }

  /** False if there is nothing to do for now. */
  async #planOnce(loaded: Loaded, progress: Progress, invocation: Invocation): Promise<boolean> {
    const { tuning, runtime, work } = this.#engine;
    const { session, head } = loaded;
    const isResting = head.control === 'halted' || (head.control === 'stopped' && head.isLevel);
    const isAhead = progress.unfinished.filter(({ slices }) => slices.length > 0).length >= tuning.plansAhead;
    const isClogged = progress.unfinished.length >= tuning.plansAhead * 4;
    // A reposition goes ahead of the steps that wait, since it is what lets them through.
    if (isResting || progress.abends.length > 0 || ((isAhead || isClogged) && !head.reposition)) return false;
    session.finder.retry('due');
    const proposal = await session.propose(head, invocation);
    if (!proposal.draft && !proposal.changes.abend) {
      const waitMs = (session.finder.settlesMs ?? Number.POSITIVE_INFINITY) - runtime.nowMs();
      if (waitMs > LONGEST_SETTLING_MS) return false;
      await runtime.sleep(Math.max(1, Math.min(waitMs, SETTLING_NAP_MS)));
      return true;
    }
    loaded.head = await commitPlan(this.#engine, session, progress, proposal);
    const number = loaded.head.latest?.number ?? 0;
    if (proposal.draft && number % COLLECT_EVERY_PLANS === 0) await collect(work, loaded.head, session.unplanned);
    return true;
  }

  #checkTargets({ planning: { identities } }: Session): Promise<void> {
    const targets = this.#engine.config.tables.map(({ target }) => target);
    return identities.check(targets.filter((target) => identities.has(target)));
  }

  async #saveNotes(loaded: Loaded, place: Notes['audit']): Promise<void> {
    const { finder } = loaded.session;
    const keys = [...finder.suspects.keys(), ...finder.behind.map(({ hint }) => hint)];
    // While nothing is planned, no gap is looked at, so those that were known still stand.
    const gaps = loaded.head.control === 'running' ? finder.gaps : loaded.notes.gaps;
    const notes = { keys, gaps, audit: place };
    if (JSON.stringify(notes) !== JSON.stringify(loaded.notes)) await writeNotes(this.#engine.items, notes);
    loaded.notes = notes;
  }

  async #tidy(loaded: Loaded, progress: Progress): Promise<void> {
    if (progress.unfinished.length < loaded.head.plans.length) {
      const head = await commitHead(this.#engine, loaded.head, pruned(progress));
      if (!head) throw new Overtaken();
      loaded.head = head;
    }
    const { head, collected, session } = loaded;
    const timeMs = this.#engine.runtime.nowMs();
    if (collected?.version === head.version && timeMs - collected.timeMs < COLLECT_EVERY_MS) return;
    await collect(this.#engine.work, head, session.unplanned);
    loaded.collected = { version: head.version, timeMs };
  }

  /** For a fault that no plan can go with. */
  async #abend(head: Head, wake: Wake, error: TrailError): Promise<void> {
    const { items, telemetry } = this.#engine;
    const abend = error.toFault();
    const next = head.abend ? head : await commitHead(this.#engine, head, { abend });
    if (next && !head.abend) telemetry.abend(abend);
    const notes = await readNotes(items);
    await writeNotes(items, { ...notes, keys: [...new Set([...notes.keys, ...(wake.keys ?? [])])] });
    if (wake.tick) await giveGauges(this.#engine, await Progress.read(items, next ?? head));
  }
}
