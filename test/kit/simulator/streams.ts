import type { Shard, StreamRecord, Streams } from '../../../lib/base/ports.ts';
import { spellRow } from '../../../lib/base/values/value.ts';
import type { Changed } from '../memory.ts';
import type { Faults } from './faults.ts';

interface CountedRow extends Shard {
  records: StreamRecord[];
  children?: CountedRow[];
}

/** One table's stream, whose shards split. They are listed in any order, and read in pages of any size. */
export class MemoryStreams implements Streams {
  readonly shards: CountedRow[] = [{ id: 's', records: [] }];
  stream = 'first';
  readonly #faults: Faults;
  #sequence = 0;

  constructor(faults: Faults) {
    this.#faults = faults;
  }

  append({ key, before, after }: Changed) {
    let bits = [...spellRow(key)].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0);
    let [shard] = this.shards;
    for (; shard.children; bits >>= 1) shard = shard.children[bits & 1];
    shard.records.push({ sequence: String(++this.#sequence), key, before, after });
    if (!this.#faults.fires('shardSplit')) return;
    shard.children = [0, 1].map((half) => ({ id: shard.id + half, parent: shard.id, records: [] }));
    this.shards.push(...shard.children);
  }

  async describe() {
    return {
      stream: this.stream,
      shards: this.#faults.random.shuffled(this.shards).map(({ id, parent }) => ({ id, parent })),
    };
  }

  async read(_: string, id: string, after = '0') {
    const shard = this.shards.find((one) => one.id === id);
    const left = shard.records.filter(({ sequence }) => Number(sequence) > Number(after));
    const records = left.slice(0, this.#faults.random.between(1, 6));
    return { records, isEnd: shard.children !== undefined && records.length === left.length };
  }
}
