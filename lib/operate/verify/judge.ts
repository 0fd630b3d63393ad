import type { Row } from '../../base/values/value.ts';
import type { Follower, Live, Rest } from '../live/live.ts';
import { holdsPendingChange } from '../live/pending.ts';
import { Outdated } from '../live/shadow.ts';
import { readSnapshot, type Snapshot } from '../snapshot.ts';
import { hasCaughtUp, waitFor } from '../wait.ts';
import { type Check, type Found, type Site, siteOf } from './check.ts';
import { Journal } from './journal.ts';
import type { Observer, Request } from './request.ts';
import { type Counts, lookAgain, noCounts, sumOf, survey } from './survey.ts';
import type { TotalsComparison } from './totals.ts';

/** A repair asks before it deletes more than this share of a table's items. */
const ASKED_SHARE = 0.1;

/** By source table. */
export type Suspects = Map<string, Counts>;

/** Takes suspects to a verdict: each is cleared, or is reported and perhaps mended. */
export class Judge {
  /** True once it has met a suspect that holds a change which is still pending, on which there can be no verdict. */
  hasPassedOver = false;
  readonly #live: Live;
  readonly #follower: Follower;
  readonly #request: Request & { readonly carries: boolean };
  readonly #observer: Observer;
  readonly #journal: Journal;
  readonly #counts: Suspects = new Map();

  constructor(live: Live, follower: Follower, request: Request & { readonly carries: boolean }, observer: Observer) {
    this.#live = live;
    this.#follower = follower;
    this.#request = request;
    this.#observer = observer;
    this.#journal = new Journal(live.deployment.engine, {
      tables: [...request.exports.keys()],
      carries: request.carries,
    });
  }

  get isClean(): boolean {
    return totalOf(this.#counts) === 0;
  }

  countsOf(source: string): Counts {
    return this.#counts.get(source) ?? noCounts();
  }

  /** `rest` is where the scratch stands. */
  async survey(checks: readonly Check[], rest: Rest, rows = 0): Promise<Suspects> {
    let compared = 0;
    const counts = await survey(this.#live, checks, this.#siteBeside(rest), (count) => {
      compared += count;
      this.#observer.progress('compared', compared, rows);
    });
    return bySource(counts);
  }

  /** Clears most of the suspects that only had a change on its way, with no pause of the deployment. */
  async narrow(checks: readonly Check[], surveyed: Suspects, surveyedAt: Rest): Promise<Suspects> {
    const live = this.#live;
    let [suspects, last] = [surveyed, surveyedAt];
    for (
      let before = Number.POSITIVE_INFINITY;
      this.#isFlowing && totalOf(suspects) > 0 && totalOf(suspects) <= before / 2;
    ) {
      const rest = await live.catchUp(this.#follower);
      if (rest.snapshot.saved.last?.id === last.snapshot.saved.last?.id) break;
      const counts = new Map<Check, Counts>();
      for (const check of checks) counts.set(check, await lookAgain(live, check, this.#siteBeside(rest)));
      [before, suspects, last] = [totalOf(suspects), bySource(counts), rest];
    }
    return suspects;
  }

  async isConfirmed(checks: readonly Check[], suspects: Suspects): Promise<boolean> {
    for (const [source, counts] of suspects) {
      const held = checks.reduce((sum, check) => sum + (check.source === source ? check.held : 0), 0);
      // A row that is carried over to another key is deleted under the old one, and is not lost.
      const lost = counts.extra - (this.#request.carries ? counts.missing : 0);
      if (lost > held * ASKED_SHARE && !(await this.#observer.confirm(source, counts, held))) return false;
    }
    return true;
  }

  async conclude(checks: readonly Check[], suspects: Suspects): Promise<void> {
    const total = totalOf(suspects);
    if (!(await this.#nextPage(checks))) return;
    try {
      if (this.#request.action === 'repair' || this.#isFlowing) await this.#inTurns(checks, total);
      else await this.#atOnce(checks, total);
    } catch (error) {
      if (error instanceof Outdated) error.isLate = true;
      throw error;
    }
  }

  /** Mended rows move their totals, so these are surveyed only afterwards. */
  async concludeTotals(checks: readonly TotalsComparison[]): Promise<void> {
    if (checks.length === 0) return;
    const rest = await this.catchUp();
    for (const check of checks) check.moved = [];
    const suspects = await this.survey(checks, rest);
    await this.catchUp();
    for (const check of checks) check.moved = undefined;
    await this.conclude(checks, suspects);
  }

  async catchUp(): Promise<Rest> {
    const { asOf, action } = this.#request;
    if (asOf || action === 'repair') return this.#live.catchUp(this.#follower);
    return { snapshot: await readSnapshot(this.#live.engine), pending: [] };
  }

  close(): Promise<void> {
    return this.#journal.close();
  }

  get #isFlowing(): boolean {
    return this.#request.asOf !== undefined && !this.#request.carries;
  }

  /** The targets outside a turn. */
  #siteBeside({ snapshot }: Pick<Rest, 'snapshot'>): Site {
    const site = { ...siteOf(this.#live.engine, snapshot), isSpreading: false };
    // The links are not yet those of the new mapping, and will be made afresh.
    if (this.#request.carries) return { ...site, family: undefined };
    return this.#isFlowing ? { ...site, throughId: snapshot.saved.last?.id ?? 0 } : site;
  }

  async #nextPage(checks: readonly Check[]): Promise<[Check, string[]] | undefined> {
    for (const check of checks) {
      const keys = await check.suspects.page(this.#live.pageKeys);
      if (keys.length > 0) return [check, keys];
    }
    return undefined;
  }

  /** With no point to go by, the most that can be done for a change on its way is to wait for it. */
  async #atOnce(checks: readonly Check[], total: number): Promise<void> {
    const live = this.#live;
    const { timeoutMs, invocation, carries } = this.#request;
    if (live.deployment.runsByItself && !carries) {
      this.#observer.say(`${total} of the rows may be in flight. Looking again once the backlog is applied.`);
      await waitFor(live.deployment, hasCaughtUp(), { timeoutMs, invocation });
    }
    const site = this.#siteBeside({ snapshot: await readSnapshot(live.engine) });
    for (const check of checks) await lookAgain(live, check, site, (found) => this.#report(found));
  }

  async #inTurns(checks: readonly Check[], total: number): Promise<void> {
    const live = this.#live;
    const mends = this.#request.action === 'repair';
    let done = 0;
    const unreported: Found[] = [];
    const report = async (): Promise<void> => {
      for (const found of unreported.splice(0)) await this.#report(found);
    };
    await live.inTurns(
      this.#follower,
      async ({ engine, snapshot, keep }) => {
        const [check, keys] = (await this.#nextPage(checks)) ?? [];
        if (!check || !keys) return false;
        const site = { ...siteOf(engine, snapshot), passesOver: (item?: Row) => this.#passesOver(item, snapshot) };
        if (site.isSpreading)
          this.#observer.warn(
            "a parent's change waits behind the abend or the stop, so derived attributes are not compared",
          );
        const journal: Site['keep'] = (table, attributes, items) =>
          this.#journal.keep({ table, attributes, items }, snapshot.saved);
        const found = await check.look(keys, mends ? { ...site, keep: journal } : site);
        // A commit shows by itself that the turn lasted.
        if (!mends || found.size === 0) await keep();
        unreported.push(found);
        await check.suspects.delete(keys);
        done += keys.length;
        this.#observer.progress(mends ? 'mended' : 'confirmed', done, total);
        return (await this.#nextPage(checks)) !== undefined;
      },
      // A reader of the output who is slow must not hold the deployment up.
      report,
    );
  }

  #passesOver(item: Row | undefined, snapshot: Snapshot): boolean {
    const isPassedOver = !this.#request.carries && holdsPendingChange(item, snapshot);
    this.hasPassedOver ||= isPassedOver;
    return isPassedOver;
  }

  async #report(found: Found): Promise<void> {
    for (const difference of found.values()) {
      const counts = this.countsOf(difference.table);
      this.#counts.set(difference.table, { ...counts, [difference.kind]: counts[difference.kind] + 1 });
      await this.#observer.found(difference);
    }
  }
}

function bySource(counts: ReadonlyMap<Check, Counts>): Suspects {
  const all: Suspects = new Map();
  for (const [{ source }, { missing, extra, different }] of counts) {
    const sum = all.get(source) ?? noCounts();
    all.set(source, { missing: sum.missing + missing, extra: sum.extra + extra, different: sum.different + different });
  }
  return all;
}

function totalOf(suspects: Suspects): number {
  return [...suspects.values()].reduce((sum, counts) => sum + sumOf(counts), 0);
}
