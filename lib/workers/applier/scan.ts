import { rejectedItem, TrailError } from '../../base/errors.ts';
import type { CommitResult, Invocation } from '../../base/ports.ts';
import type { Row } from '../../base/values/value.ts';
import { indexKeysOf } from '../../config/indexes.ts';
import { readItems, WorkingItems } from '../../pipeline/fold/item.ts';
import type { ConflictRecord } from '../../pipeline/fold/record.ts';
import { RecordSize } from '../../pipeline/fold/record-size.ts';
import type { ItemRules, Rulebook } from '../../pipeline/fold/rulebook.ts';
import { keepingTheRow } from '../../pipeline/fold/rulebook.ts';
import { concerns, destinationOf, foldScanned } from '../../pipeline/fold/scan-fold.ts';
import type { Task } from '../../pipeline/fold/task.ts';
import { isChange, placeOf, positionOf, recordOf } from '../../pipeline/fold/task.ts';
import { netWrites } from '../../pipeline/fold/writes.ts';
import { itemId, type ScanEffect } from '../../pipeline/map/effect.ts';
import { keyTextOf } from '../../pipeline/map/item-key.ts';
import { readCheckpoints, threadsUpTo } from '../../state/checkpoint.ts';
import type { Engine } from '../engine.ts';
import type { Advance, Thread } from './thread.ts';

/** A page is several commits' worth, since in a shared target few of its items may be this source's. */
const PAGE_COMMITS = 10;

/** A step that goes through a whole target. Each batch of items commits with the scan's place in the checkpoint. */
export class Scan {
  readonly #engine: Engine;
  readonly #thread: Thread;
  readonly #task: Task<ScanEffect>;
  readonly #isSkipped: boolean;
  readonly #rules: ItemRules;

  constructor(engine: Engine, thread: Thread, rulebook: Rulebook, task: Task<ScanEffect>) {
    this.#engine = engine;
    this.#thread = thread;
    this.#task = task;
    this.#isSkipped = rulebook.isSkipped(task.part);
    const rules = rulebook.of(task.table, task.note.preset, task.part);
    this.#rules = this.#isSkipped ? keepingTheRow(rules) : rules;
  }

  /** Goes on until the step is done, a commit fails or the invocation is ending. */
  async run(threads: number, invocation: Invocation): Promise<CommitResult> {
    const { effect, table } = this.#task;
    const { items, tuning } = this.#engine;
    if (effect.type !== 'collapse' && this.#isSkipped) {
      return this.#finish([recordOf(this.#task, { kind: 'skipped', resolution: 'skip' })]);
    }
    if (effect.type === 'alter' && !effect.alteration) return this.#finish([]);
    if (effect.type === 'collapse' && !(await this.#isAnyDoubled(threads))) return this.#finish([]);
    const page = await items.scan(table.target, tuning.stepItems * PAGE_COMMITS, this.#thread.checkpoint.scanned);
    // An item that moves takes two actions.
    const most = table.isKeyless && effect.type === 'alter' ? tuning.stepItems >> 1 : tuning.stepItems;
    const position = positionOf(this.#task);
    let wanted = page.items.filter((item) => concerns(effect, table, item, position));
    while (wanted.length > 0) {
      const { result, done, isFresh } = await this.#commit(wanted.slice(0, most));
      if (result.outcome !== 'committed' || !isFresh || invocation.isEnding()) return result;
      wanted = wanted.slice(done);
    }
    return page.next ? this.#pass(page.next) : this.#finish([]);
  }

  /** This step is a barrier, so no other thread is writing. */
  async #isAnyDoubled(threads: number): Promise<boolean> {
    const checkpoints = await readCheckpoints(this.#engine.items, threadsUpTo(threads));
    return checkpoints.reduce((sum, { doubled }) => sum + doubled, 0) !== 0;
  }

  /** `isFresh` if the rest of the page is still as it was read. */
  async #commit(batch: readonly Row[]): Promise<{ result: CommitResult; done: number; isFresh: boolean }> {
    const { effect, table, part } = this.#task;
    const read = new Map(batch.map((item) => [itemId(table.target, keyTextOf(table.keySchema, item)), item]));
    const all = new Map([...(await this.#readDestinations(batch, read)), ...read]);
    const working = new WorkingItems(all, undefined, indexKeysOf(this.#engine.config));
    working.position = positionOf(this.#task);
    const records: ConflictRecord[] = [];
    let failure: TrailError | undefined;
    try {
      for (const item of batch) {
        for (const finding of foldScanned(effect, { table, rules: this.#rules, items: working }, item))
          records.push(recordOf(this.#task, finding));
      }
    } catch (error) {
      if (!(error instanceof TrailError)) throw error;
      failure = error;
    }
    const net = netWrites(working.touched.values(), {
      ...this.#thread.writeContext,
      onlyChecks: failure !== undefined,
    });
    failure ??= net.refused?.[1];
    const size = new RecordSize();
    for (const record of records) size.add(record);
    const isTooLarge =
      net.isTooLarge ||
      size.bytes > this.#engine.tuning.recordBytes ||
      net.writeUnits > (await this.#thread.turns.mostUnits());
    if ((failure || isTooLarge) && batch.length > 1) return this.#commit(batch.slice(0, batch.length >> 1));
    if (failure) {
      const checks = netWrites(working.touched.values(), { ...this.#thread.writeContext, onlyChecks: true });
      return {
        result: await this.#thread.abend(failure.at(placeOf(this.#task)), part, checks),
        done: 0,
        isFresh: false,
      };
    }
    const last = batch.at(-1) as Row;
    const scanned = Object.fromEntries(table.keySchema.map(({ name }) => [name, last[name] ?? null]));
    const place = { step: this.#thread.checkpoint.step, offset: 0, scanned };
    const result = await this.#thread.advance(net, { place, header: part, changes: 0, records });
    if (result.outcome !== 'rejected') {
      return { result, done: batch.length, isFresh: !net.onlyMarks && working.touched.size === batch.length };
    }
    const error = rejectedItem(result.reason);
    return { result: await this.#thread.abend(error.at(placeOf(this.#task)), part), done: 0, isFresh: false };
  }

  async #readDestinations(batch: readonly Row[], read: ReadonlyMap<string, Row>): ReturnType<typeof readItems> {
    const { effect, table } = this.#task;
    const keys = batch.flatMap((item) => {
      try {
        return [destinationOf(effect, table, item)];
      } catch {
        // The fold meets the same error, and abends on it.
        return [];
      }
    });
    const elsewhere = keys.filter((key) => !read.has(itemId(table.target, key)));
    return readItems(
      this.#engine.items,
      elsewhere.map((key) => [table, key] as const),
    );
  }

  #pass(scanned: Row): Promise<CommitResult> {
    return this.#advance({ step: this.#thread.checkpoint.step, offset: 0, scanned }, 0, []);
  }

  #finish(records: readonly ConflictRecord[]): Promise<CommitResult> {
    const changes = isChange(this.#task) && !this.#isSkipped ? 1 : 0;
    return this.#advance({ step: this.#thread.checkpoint.step + 1, offset: 0 }, changes, records);
  }

  #advance(place: Advance['place'], changes: number, records: Advance['records']): Promise<CommitResult> {
    const net = netWrites([], this.#thread.writeContext);
    return this.#thread.advance(net, { place, header: this.#task.part, changes, records });
  }
}
