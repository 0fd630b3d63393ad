import type { Hooks } from '../base/hooks.ts';
import { columnOf, type Row, sameValue } from '../base/values/value.ts';
import type { RowChange } from '../pipeline/formats/event.ts';
import { ANY_COMMIT, type HookCommit, ifDeleted, runChangeHook } from '../pipeline/map/hook.ts';

/** It differs from `ANY_COMMIT` in every field of the time, so that whatever is made from a commit differs too. */
const OTHER_COMMIT: HookCommit = {
  timeMs: Date.UTC(2345, 11, 28, 23, 59, 58, 765),
  csn: '987654321',
  xid: '123456789',
};

/** Runs the `change` hook on an export's rows, which have no commit, and notes what they so cannot show. */
export class HookedExport {
  /** The columns that the hook makes from the commit. */
  readonly unknowable = new Set<string>();
  /** True if the hook writes a row in place of deleting it, so that the target rightly holds more than the export. */
  keepsDeleted = false;
  readonly #hook: Hooks['change'];

  constructor(hook: Hooks['change']) {
    this.#hook = hook;
  }

  /** What the row comes to in its own table. */
  changesOf(read: RowChange): RowChange[] {
    const hook = this.#hook;
    if (!hook) return [read];
    const isOwn = ({ table }: RowChange): boolean => table === read.table;
    const changes = runChangeHook(hook, read, ANY_COMMIT).filter(isOwn);
    if (!changes.some(({ op }) => op === read.op)) return [];
    this.keepsDeleted ||= this.keepsDeletedOf(read.table, read.after);
    const others = runChangeHook(hook, read, OTHER_COMMIT).filter(isOwn);
    return changes.map((change, index) => ({ ...change, after: this.#known(change.after, others[index]?.after) }));
  }

  keepsDeletedOf(table: string, after: Row = {}): boolean {
    const all = this.#hook ? ifDeleted(this.#hook, { op: 'insert', table, after }, ANY_COMMIT) : [];
    const own = all.filter((change) => change.table === table);
    return own.length > 0 && own.every(({ op }) => op !== 'delete');
  }

  #known(image: Row | undefined, other: Row | undefined): Row | undefined {
    if (!image || !other) return image;
    for (const name in image) if (!sameValue(image[name], columnOf(other, name))) this.unknowable.add(name);
    return Object.fromEntries(Object.entries(image).filter(([name]) => !this.unknowable.has(name)));
  }
}
