import { type Orders, Rulebook } from '../../pipeline/fold/rulebook.ts';
import type { Task } from '../../pipeline/fold/task.ts';
import { type Head, readHead } from '../../state/head.ts';
import { Overtaken } from '../../state/objects.ts';
import { readState } from '../../state/plans.ts';
import type { Engine } from '../engine.ts';

/** The rules under one head. Only a step that is left over from before a reposition needs the tables' past DDL read for it. */
export class Rulebooks {
  readonly #engine: Engine;
  readonly #head: Head;
  readonly #usual: Rulebook;
  #forLeftOvers: Rulebook | undefined;

  constructor(engine: Engine, head: Head) {
    this.#engine = engine;
    this.#head = head;
    this.#usual = new Rulebook(engine.config, head, engine.isCaptured);
  }

  async for(tasks: readonly Task[]): Promise<Rulebook> {
    const { lenient } = this.#head;
    if (!lenient || tasks.every(({ part }) => part.id > lenient.throughId)) return this.#usual;
    const { config, isCaptured } = this.#engine;
    this.#forLeftOvers ??= new Rulebook(config, { ...this.#head, tables: await this.#readTables() }, isCaptured);
    return this.#forLeftOvers;
  }

  /** A later state serves as well as the head's own, since DDL is only ever added to it. */
  async #readTables(): Promise<Orders['tables']> {
    for (let head = this.#head; ; ) {
      try {
        return (await readState(this.#engine.work, head)).tables;
      } catch (error) {
        const { version } = head;
        head = await readHead(this.#engine);
        if (!(error instanceof Overtaken) || head.version === version) throw error;
      }
    }
  }
}
