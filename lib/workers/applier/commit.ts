import { allows, type CommitResult, type Items, type Write } from '../../base/ports.ts';
import type { NetWrites, Way } from '../../pipeline/fold/writes.ts';
import type { Claim } from './claim.ts';

interface Checkpointing {
  readonly write: Write;
  readonly units: number;
  /** True if it goes by itself, with no transaction. */
  readonly isPlain: boolean;
}

/** Those who have to know how the plain writes end. */
interface Watchers {
  readonly claim: Claim;
  onLanded(id: string, write: Write): void;
}

/** A fold's writes and the checkpoint on their way. The checkpoint goes last, once all else is known to stand. */
export class Commit {
  /** The write units that are still to be spent. */
  units: number;
  readonly #items: Items;
  readonly #net: NetWrites;
  readonly #checkpoint: Checkpointing;
  readonly #watchers: Watchers;
  /** The places in `net` of the plain writes that have yet to go through. */
  #unwritten: number[];

  constructor(items: Items, net: NetWrites, checkpoint: Checkpointing, watchers: Watchers) {
    this.#items = items;
    this.#net = net;
    this.#checkpoint = checkpoint;
    this.#watchers = watchers;
    this.units = net.writeUnits + checkpoint.units;
    this.#unwritten = this.#placesOf('plain');
  }

  /** Tries once. After a throttle it can be tried again, and goes on with what is left. */
  async send(isPaced: boolean): Promise<CommitResult> {
    if (!(await this.#areUnchanged())) return { outcome: 'stale' };
    const failure = await this.#writePlain();
    if (failure) return failure;
    const { write, isPlain } = this.#checkpoint;
    if (isPlain) return (await this.#items.writeEach([write])).results[0] as CommitResult;
    const places = this.#placesOf('transaction');
    const result = await this.#items.commit([...this.#writesAt(places), write], { isPaced });
    return result.outcome === 'rejected' ? { ...result, index: places[result.index ?? -1] } : result;
  }

  /** A second read that waits out any transaction shows what a check would, and takes no write units. */
  async #areUnchanged(): Promise<boolean> {
    const checks = this.#writesAt(this.#placesOf('reread'));
    const found = checks.length > 0 ? await this.#items.getSettled(checks) : [];
    return checks.every((check, index) => allows(check, found[index]));
  }

  /** Undefined once they have all gone through. */
  async #writePlain(): Promise<CommitResult | undefined> {
    const places = this.#unwritten;
    if (places.length === 0) return undefined;
    const { table, key, condition } = this.#checkpoint.write;
    const send = (): ReturnType<Items['writeEach']> =>
      this.#items.writeEach(this.#writesAt(places), { table, key, condition, action: 'check' });
    const { claim, onLanded } = this.#watchers;
    const { creates, ids, writes, units } = this.#net;
    const { results, mayLandLate } = await (creates ? claim.cover(send) : send());
    this.#unwritten = [];
    // The checkpoint in hand would take the claim back, so it has to be made afresh.
    let failure: CommitResult | undefined = creates && mayLandLate ? { outcome: 'stale' } : undefined;
    for (const [at, result] of results.entries()) {
      const index = places[at] as number;
      if (result.outcome === 'committed') {
        this.units -= units[index] as number;
        onLanded(ids[index] as string, writes[index] as Write);
      } else if (result.outcome === 'throttled') this.#unwritten.push(index);
      else failure ??= result.outcome === 'rejected' ? { ...result, index } : result;
    }
    return failure ?? (this.#unwritten.length > 0 ? { outcome: 'throttled' } : undefined);
  }

  #placesOf(way: Way): number[] {
    return this.#net.ways.flatMap((own, index) => (own === way ? index : []));
  }

  #writesAt(places: readonly number[]): Write[] {
    return places.map((index) => this.#net.writes[index] as Write);
  }
}
