// What an extract checks, makes and removes in the database.

import { TrailError } from '../base/errors.ts';
import { covers } from '../config/names.ts';
import type { ExtractState } from '../state/extract.ts';
import { type Facts, type Publication, readFacts } from './postgres/catalog.ts';
import { removeTrigger } from './postgres/ddl-trigger.ts';
import { SourceError, unlessLocked } from './postgres/errors.ts';
import { identifier, type Server, type Sql } from './postgres/server.ts';
import { createPublication, createSlot, dropSlot } from './postgres/slot.ts';
import { notReady, type Problem, serverProblems, setupProblems } from './problems.ts';
import type { Request } from './request.ts';
import { additionsOf, byName, needsLoad, type Survey, type Surveyed } from './survey.ts';

/** More than any LSN, so that the last digits of a CSN are still its LSN. */
const BASE_STEP = 10n ** 20n;

/** The server ends an autovacuum only for a statement that has waited this long. One that holds no other lock may. */
const PAST_A_VACUUM = `select set_config('lock_timeout', (setting::int + 500)::text, true) from pg_settings where name = 'deadlock_timeout'`;

/** Throws with all that is wrong. While it is running, a table that is not ready waits, and the others go on. */
export function checkReady(survey: Survey, state: ExtractState, request: Request, isStarting: boolean): void {
  const { facts } = survey;
  const { slot, known } = state;
  const own = setupProblems(facts, slot, request.tracksDdl === true);
  const knownByName = byName(known.tables);
  const loads = [...survey.tables.values()].some(({ name, described }) => needsLoad(knownByName.get(name), described));
  const snapshots = Number(isStarting && (loads || request.again !== undefined));
  const problems = [
    ...serverProblems(facts, Number(!facts.slot) + snapshots, isStarting && !facts.slot?.isActive ? 1 + snapshots : 0),
    ...own,
    ...(isStarting ? [...survey.problems, ...absences(survey, state, request)] : []),
  ];
  if (problems.length > 0) throw notReady(problems);
  const names = [...survey.tables.keys(), ...knownByName.keys()];
  const unknown = request.again?.find((pattern) => !names.some((name) => covers(pattern, name)));
  if (isStarting && unknown !== undefined)
    throw new TrailError('usage', `--again names ${unknown}, which is no mapped table of the database`, {
      remedy: 'Give it as SCHEMA.TABLE.',
    });
}

/** With hooks or other trails, a source need not be in this database. One that has been dropped was not misspelt. */
function absences(
  { absent, tables, sequences, facts }: Survey,
  { known, last }: ExtractState,
  { config }: Request,
): Problem[] {
  // Before it starts afresh, a database that has none of the tables is more likely the wrong one.
  const seen =
    last || tables.size > 0
      ? [...known.tables.map(({ name }) => name), ...known.formerTables, ...known.sequences.map(([name]) => name)]
      : [];
  const mayBeElsewhere = config.hooks !== undefined || config.trails.length > 1;
  const lacking = mayBeElsewhere ? [] : absent.filter((source) => !seen.some((name) => covers(source, name)));
  const mend = 'Correct `tables` in the configuration. A name is SCHEMA.TABLE.';
  if (lacking.length > 0) return lacking.map((source) => ({ what: `${facts.database} has no table ${source}`, mend }));
  return !last && tables.size === 0 && sequences?.length === 0
    ? [{ what: `No table of ${facts.database} is mapped`, mend }]
    : [];
}

/** Makes the slot afresh, for a trail in which no table is loaded. Gives the `base` with which its CSNs go on rising. */
export async function begin(
  server: Server,
  sql: Sql,
  facts: Facts,
  { slot, base, csn }: ExtractState,
): Promise<string> {
  if (facts.slot) await dropSlot(sql, slot);
  if (!facts.publication) await createPublication(sql, slot, facts);
  const lsn = await createSlot(server, slot);
  return String(BigInt(base) + (BigInt(base) + lsn < BigInt(csn) ? BASE_STEP : 0n));
}

/**
 * Publishes the tables that are ready, and no longer those that are not mapped or whose updates it would break.
 * Gives the tables that were locked, and have to wait.
 */
export async function publish(sql: Sql, { facts, tables }: Survey, slot: string): Promise<string[]> {
  const all = [...tables.values()];
  const wanted = new Set(all.flatMap(({ described: { oid, parts } }) => [oid, ...parts.map((part) => part.oid)]));
  const broken = brokenOf(all);
  const leaving = ownMembersOf(facts).filter(
    ({ oid, isFiltered }) => isFiltered || broken.has(oid) || !wanted.has(oid),
  );
  const joining = all.flatMap((table) => (table.problems.length === 0 ? additionsOf(table.described) : []));
  return [
    ...(await alterPublication(sql, slot, 'drop', leaving)),
    ...(await alterPublication(sql, slot, 'add', joining)),
  ];
}

/** The application's updates of these tables are failing, so this does not wait for the rest of the check to pass. */
export async function unpublishBroken(sql: Sql, { facts, tables }: Survey, slot: string): Promise<void> {
  const broken = brokenOf([...tables.values()]);
  await alterPublication(
    sql,
    slot,
    'drop',
    ownMembersOf(facts).filter(({ oid }) => broken.has(oid)),
  );
}

/** The parts whose updates fail while they are published, and their roots, which would bring them in. */
function brokenOf(tables: readonly Surveyed[]): Set<number> {
  return new Set(
    tables.flatMap(({ described, problems }) =>
      problems.flatMap(({ breaks }) => (breaks === undefined ? [] : [breaks, described.oid])),
    ),
  );
}

function ownMembersOf({ publication }: Facts): Publication['members'] {
  return publication?.isOwned && publication.isExtracts ? publication.members : [];
}

/** Gives the tables that were locked. */
async function alterPublication(
  sql: Sql,
  slot: string,
  action: 'add' | 'drop',
  tables: readonly { readonly sqlName: string }[],
): Promise<string[]> {
  const locked: string[] = [];
  for (const { sqlName } of tables) {
    const statement = `${PAST_A_VACUUM}; alter publication ${identifier(slot)} ${action} table only ${sqlName}`;
    if (!(await unlessLocked(sql.query(statement)))) locked.push(sqlName);
  }
  return locked;
}

/** It says each thing that it does, since it may not get to the end. The caller has the turn. */
export async function remove(sql: Sql, slot: string, say: (message: string) => Promise<void>): Promise<void> {
  const facts = await readFacts(sql, slot);
  if (facts.slot && !facts.slot.isOwn)
    throw new TrailError('usage', `the slot ${slot} is not an extract's of this database`, {
      remedy: "Check the URL's database, and --slot.",
    });
  // The slot goes first, since it alone can fill the disk.
  if (facts.slot) await dropSlot(sql, slot);
  await say(facts.slot ? `Dropped the slot ${slot}.` : `There is no slot ${slot}.`);
  try {
    const { publication } = facts;
    if (publication?.isExtracts) await sql.query(`drop publication ${identifier(slot)}`);
    if (publication)
      await say(
        publication.isExtracts ? 'Dropped its publication.' : "Left its publication, which is somebody else's.",
      );
    await removeTrigger(sql, slot);
    if (facts.isTracked) await say('Dropped the DDL trigger.');
  } catch (error) {
    if (!(error instanceof SourceError && error.handling === 'usage')) throw error;
    throw new TrailError('usage', error.message, {
      remedy: 'The publication or the DDL trigger is still there. Run this again as the user who made it.',
    });
  }
}
