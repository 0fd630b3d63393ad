import { TrailError } from '../../base/errors.ts';
import { entriesFor } from '../../config/names.ts';
import type { TrailSettings } from '../../config/trail-settings.ts';
import type { Change, CommitMark, TrailEvent } from '../../pipeline/formats/event.ts';
import { discardOf, type Logged, type Mapper, scanOf } from '../../pipeline/map/mapper.ts';
import { isRowOp } from '../../pipeline/map/op.ts';
import type { Mapped, Origin } from '../../pipeline/map/row-change.ts';
import { markShifts } from '../../pipeline/map/shifts.ts';
import type { Draft } from '../../pipeline/plan/draft.ts';
import type { TransactionHeader } from '../../pipeline/plan/slice.ts';
import { hold, type OpenTransaction } from '../../pipeline/read/assembler.ts';
import { RecentHolds } from '../../pipeline/read/recent.ts';
import type { Draining } from '../../state/saved.ts';
import { SpillReader } from '../../state/spills.ts';
import type { Engine } from '../engine.ts';
import type { Memory } from './memory.ts';
import type { Cursor } from './read/cursor.ts';

/** Where an event is read. */
export interface Source extends Origin {
  readonly cursor: Cursor;
  readonly settings: TrailSettings;
  readonly bytes: number;
  /** How many records come before its own, and how many events before it in that. */
  readonly record: number;
  readonly index: number;
}

type Committing = Pick<Draining, 'trail' | 'header' | 'table'> & { readonly settings: TrailSettings };

/** Takes events in: holds changes until their commit, then maps them and adds them to one plan. */
export class Intake {
  /** Bytes that open transactions have taken into memory since it was last set to 0. */
  heldBytes = 0;
  /** After a throw, the name by which the transaction at fault can be skipped. */
  culprit: string | undefined;
  readonly recent = new RecentHolds();
  readonly #engine: Engine;
  readonly #memory: Memory;
  readonly #mapper: Mapper;
  readonly #draft: Draft;
  readonly #skips: readonly string[];
  readonly #spills: SpillReader;
  #hasWarned = false;

  constructor(engine: Engine, memory: Memory, mapper: Mapper, draft: Draft, skips: readonly string[]) {
    this.#engine = engine;
    this.#memory = memory;
    this.#mapper = mapper;
    this.#draft = draft;
    this.#skips = skips;
    this.#spills = new SpillReader(engine.work);
  }

  /** False if the event only ended another transaction, and must be given again. If it throws, the event has had no effect. */
  take(event: TrailEvent, source: Source): boolean {
    const { assembler } = source.cursor.track;
    switch (event.type) {
      case 'change':
        return this.#change(event, source);
      case 'begin': {
        const isSecondTry = assembler.open.has(event.xid);
        this.#begin(event.xid, event.mark, source);
        if (!isSecondTry) return true;
        break;
      }
      case 'commit':
        this.#commit(event.xid, assembler.open.get(event.xid), event.mark, source);
        break;
      case 'rollback':
        assembler.open.delete(event.xid);
        break;
      case 'table':
        // Changes that were planned before it took no slots for its constraints.
        if (this.#memory.tables.declare(event.table, event.schema) && this.#engine.config.mode === 'transactional') {
          this.#draft.fence('constraints');
        }
        break;
      case 'heartbeat':
        assembler.passTime(event.timeMs);
        this.#memory.hasHeartbeats = true;
        break;
      case 'skippedDdl':
        this.#memory.totals.skippedDdl++;
        break;
      case 'unreadable':
        this.#unreadable(event, source);
    }
    this.recent.keep();
    return true;
  }

  /** Plans the next chunk of the transaction that is draining, or all of one that fits in memory. */
  async drain(draining: Draining, settings: TrailSettings): Promise<void> {
    const { transaction, commit } = draining;
    const isLarge = this.#isLarge(transaction);
    const spills = transaction.spills.slice(0, isLarge ? 1 : undefined);
    const isLast = !isLarge || spills.length === 0;
    const changes: Logged[][] = [];
    for (const ref of spills) changes.push(await this.#spills.read(ref));
    const chunk = isLarge ? (draining.chunks === 0 ? 'first' : 'later') : undefined;
    const mayShift = isLarge && (transaction.mayShift || this.#engine.hooks.change !== undefined);
    const logged = [...changes, isLast ? transaction.held : []].flat();
    const ops = this.#plan(logged, { ...draining, settings }, () => draining.name, chunk, mayShift);
    const shifted = ops.flatMap(({ op, mapping }) => (mayShift && isRowOp(op) && op.shares ? [mapping] : []));
    draining.shifted = [...new Set([...draining.shifted, ...shifted.map((mapping) => mapping?.state.source ?? '')])];
    transaction.spills = transaction.spills.slice(spills.length);
    if (ops.length > 0) draining.chunks++;
    if (!isLast) return;
    const mappings = draining.shifted.flatMap((source) => this.#memory.tables.find(source).mappings);
    const settles = mappings.map((mapping) => scanOf(mapping, 'settle', commit));
    this.#draft.add(draining.header, draining.trail, settles, 'later');
    this.#memory.draining = undefined;
  }

  #change(event: TrailEvent & { type: 'change' }, source: Source): boolean {
    const { assembler } = source.cursor.track;
    const { xid, mark, change } = event;
    const { segment, line, format, bytes } = source;
    const logged: Logged = { change, segment, line, format };
    for (const other of event.endsOthers ? assembler.open.values() : []) {
      if (other.xid === xid) continue;
      this.#commit(other.xid, other, other.mark ?? {}, source);
      return false;
    }
    const open = xid === undefined ? undefined : assembler.open.get(xid);
    if (xid === undefined || (event.ifBegun && !open)) {
      if (format !== 'native') this.#warnOfNoTransactions(change, format);
      this.#commit(undefined, logged, mark ?? {}, source);
      return true;
    }
    const transaction = open ?? this.#begin(xid, mark, source);
    hold(transaction, logged, bytes);
    this.recent.held(transaction, bytes);
    transaction.mark = mark;
    this.heldBytes += bytes;
    return true;
  }

  #begin(xid: string, mark: CommitMark | undefined, source: Source): OpenTransaction {
    const { assembler } = source.cursor.track;
    this.recent.begun(assembler, xid);
    return assembler.begin(xid, source, mark?.timeMs ?? this.#engine.runtime.nowMs());
  }

  #commit(
    xid: string | undefined,
    content: OpenTransaction | Logged | undefined,
    mark: CommitMark,
    source: Source,
  ): void {
    const { cursor, segment, line, format } = source;
    const { assembler } = cursor.track;
    const transaction = content && 'held' in content ? content : undefined;
    const isReplay = placed(source, () => assembler.isReplay(xid, mark));
    const isOwn = mark.origin !== undefined && mark.origin === this.#engine.config.site;
    const isEarly = (mark.timeMs ?? Number.POSITIVE_INFINITY) < (cursor.replay?.sinceMs ?? 0);
    const heldBytes = transaction?.heldBytes ?? 0;
    if (content && transaction?.changes !== 0 && !isReplay && !isOwn && !isEarly) {
      const committing = this.#committing(xid, mark, source);
      if (transaction && (transaction.spills.length > 0 || this.#isLarge(transaction))) {
        const { trail, header, table } = committing;
        const commit = { segment, line, format };
        this.#memory.draining = {
          trail,
          header,
          table,
          transaction,
          commit,
          name: nameOf(source),
          chunks: 0,
          shifted: [],
        };
      } else {
        this.#plan(transaction?.held ?? [content as Logged], committing, () => nameOf(source));
      }
      this.#memory.last = committing.header;
      this.#memory.totals.transactions++;
    }
    this.recent.keep();
    this.heldBytes -= heldBytes;
    if (!isReplay) assembler.committed(xid, mark);
    else if (xid !== undefined) assembler.open.delete(xid);
    if (isReplay && !cursor.replay) this.#memory.totals.replaysDropped++;
  }

  #committing(xid: string | undefined, { csn, timeMs }: CommitMark, { cursor, settings }: Source): Committing {
    const id = (this.#memory.last?.id ?? 0) + 1;
    const header: TransactionHeader = { id, xid: xid || undefined, csn, timeMs, replay: cursor.replay && true };
    return { trail: cursor.trail, header, table: cursor.replay?.table, settings };
  }

  #plan(
    changes: readonly Logged[],
    { trail, header, table, settings }: Committing,
    name: () => string,
    chunk?: 'first' | 'later',
    mayShift = false,
  ): Mapped[] {
    const { tables, totals } = this.#memory;
    const isSkipped = this.#skips.length > 0 && this.#skips.includes(name());
    const ops: Mapped[] = [];
    this.#mapper.unmapped = 0;
    try {
      for (const logged of changes) {
        if (isSkipped) ops.push(this.#mapper.discard(logged, 'skipped', 'an operator skipped its transaction'));
        else this.#mapper.map(logged, settings, ops, table);
      }
      markShifts(ops, mayShift);
      this.#draft.add(header, trail, ops, chunk);
    } catch (error) {
      tables.undo();
      this.culprit = name();
      throw error;
    }
    tables.keep();
    totals.unmappedChanges += this.#mapper.unmapped;
    return ops;
  }

  #unreadable({ error, text, table }: TrailEvent & { type: 'unreadable' }, source: Source): void {
    const { config } = this.#engine;
    // It was discarded or skipped when it was first read.
    if (source.cursor.replay) return;
    const [entry] = table === undefined ? [] : entriesFor(config.tables, table);
    const isSkipped = this.#skips.includes(nameOf(source));
    if (!isSkipped && (entry?.onError ?? config.onError) === 'abend') {
      this.culprit = nameOf(source);
      throw error.at(source);
    }
    const { header, trail } = this.#committing(undefined, {}, source);
    const kind = isSkipped ? 'skipped' : error.kind;
    this.#draft.add(header, trail, [discardOf(source, { kind, message: error.message, source: table, text })]);
    this.#memory.last = { ...this.#memory.last, id: header.id };
  }

  #warnOfNoTransactions({ op }: Change, format: string): void {
    if (this.#engine.config.mode !== 'transactional' || this.#hasWarned || op === 'truncate') return;
    this.#hasWarned = true;
    this.#engine.telemetry.warn(`this ${format} trail marks no transactions, so each change commits by itself`);
  }

  #isLarge({ changes, bytes }: OpenTransaction): boolean {
    return changes > this.#engine.tuning.chunkChanges || bytes > this.#engine.tuning.chunkBytes;
  }
}

function nameOf({ segment, record, index }: Source): string {
  return `${segment}:${record}:${index}`;
}

function placed<Result>(place: Origin, run: () => Result): Result {
  try {
    return run();
  } catch (error) {
    throw error instanceof TrailError ? error.at(place) : error;
  }
}
