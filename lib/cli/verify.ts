import { join } from 'node:path';
import { FolderObjects } from '../backends/local/folder.ts';
import { sourceOf } from '../backends/local/source.ts';
import { SqliteItems } from '../backends/local/sqlite.ts';
import { TrailError } from '../base/errors.ts';
import { printRow } from '../base/values/print.ts';
import { findName, sameName } from '../config/names.ts';
import type { Config } from '../config/schema.ts';
import { targetsOf } from '../config/targets.ts';
import type { Deployment } from '../operate/deployment.ts';
import { type Export, loadExpected, scratchStore } from '../operate/expected.ts';
import { spread, unfinishedSpreads } from '../operate/mend.ts';
import { readSnapshot, tableNamed } from '../operate/snapshot.ts';
import { readStatus } from '../operate/status.ts';
import { type Comparison, comparisonsOf, type Difference } from '../operate/verify.ts';
import { hasCaughtUp, waitFor } from '../operate/wait.ts';
import { readHead } from '../state/head.ts';
import type { Engine } from '../workers/engine.ts';
import { type Common, withDeployment, withScratchFolder } from './open.ts';
import { counted, EXIT, grouped, type Terminal } from './terminal.ts';

const DEFAULT_WAIT_SECONDS = 60;

export interface VerifyOptions extends Common, Pick<Export, 'encoding' | 'separator' | 'format'> {
  readonly source: string;
  readonly timeout?: number;
  readonly dryRun?: boolean;
}

/** `repair` is `verify` that also writes. */
export async function verify(
  terminal: Terminal,
  named: string,
  options: VerifyOptions,
  isRepair = false,
): Promise<number> {
  const file = await exportOf(options);
  const mends = isRepair && !options.dryRun;
  return withDeployment(terminal, options, { runsHooks: true }, async (deployment) => {
    const { engine } = deployment;
    const snapshot = await readSnapshot(engine);
    const table = tableNamed(engine.config, snapshot, named);
    for (const one of snapshot.tables.named(table.state.source)) one.checkUnchanged();
    snapshot.relations.check();
    // Until the table has had a change, the appliers know nothing of it, and would leave its rows out of the relation.
    if (mends && table.state.filled.length === 0 && table.mappings.some(({ related }) => related)) {
      throw new TrailError('usage', `${table.state.source} has relations, and no trail has filled it yet`, {
        remedy: 'Load the export as a trail.',
      });
    }
    const format = options.format ?? formatOfTrail(terminal, engine.config, table.state.source, file);
    if (mends) await checkAtRest(engine);
    const family = snapshot.relations.familyOf(snapshot.tables.related);
    for (const link of await unfinishedSpreads(engine, family)) {
      if (!mends) {
        const message = "a repair has not taken a parent's new values to all its rows";
        throw new TrailError('ambiguous', message, { remedy: 'If it is not still running, run it again.' });
      }
      await spread(engine, family, link);
    }
    return withScratchFolder(async (folder) => {
      const items = new SqliteItems(join(folder, 'expected.db'));
      const scratch = scratchStore(engine, items, new FolderObjects(folder));
      try {
        items.useTargets(targetsOf(engine.config));
        const expected = await loadExpected(engine, table, { ...file, format }, scratch, snapshot.relations);
        if (mends && expected.doubt) {
          const remedy =
            'Tell of the rename with `trailrunner alter`, or give an export that has the dropped column too.';
          throw new TrailError('usage', expected.doubt, { remedy });
        }
        const unseen = table.state.columns.filter((column) => !findName([...expected.columns], column));
        if (unseen.length > 0) terminal.warn(`the export lacks ${unseen.join(', ')}, so they are not compared`);
        if (expected.keepsDeleted) terminal.warn('the change hook keeps deleted rows, so no row counts as extra');
        const comparisons = comparisonsOf(engine, scratch, expected, snapshot);
        const counts = await compare(terminal, deployment, comparisons, { ...options, mends });
        const { missing, extra, different } = counts;
        const found = `${grouped(missing)} missing, ${grouped(extra)} extra, ${grouped(different)} different`;
        const limit = expected.keepsDeleted ? ' Extra rows were not looked for.' : '';
        const outcome = mends ? '; all mended' : isRepair ? '; nothing was written' : '';
        const summary = `${table.state.source}: ${counted(expected.rows, 'row')} in the export; ${found}${outcome}.${limit}`;
        if (options.json) terminal.say(summary);
        else await terminal.print(summary);
        return missing + extra + different === 0 || isRepair ? EXIT.done : EXIT.abended;
      } finally {
        items.close();
      }
    });
  });
}

async function exportOf({ source, encoding, separator }: VerifyOptions): Promise<Export> {
  const { root, view } = sourceOf(source);
  const objects = new FolderObjects(root);
  const info = await objects.head(view);
  if (!info)
    throw new TrailError('usage', `${source} is not a file`, {
      remedy: 'Give one file of CSV, JSON Lines, Parquet or Avro.',
    });
  return { objects, info, encoding, separator };
}

/** Where a name leaves it open, an export is taken to be written as the table's snapshot was. */
function formatOfTrail(terminal: Terminal, { trails }: Config, source: string, { info }: Export): Export['format'] {
  const format = trails.find(({ table }) => table !== undefined && sameName(table, source))?.format;
  if ((format !== 'csv' && format !== 'pgcopy') || !/\.(?:tsv|tab|txt|dat|(?:pg)?copy)(?:\.gz)?$/i.test(info.key)) {
    return undefined;
  }
  terminal.say(`Reading the export as ${format}, as the table's trail is. --format says otherwise.`);
  return format;
}

/** A change that is on its way would find its row already mended, and conflict with it. */
async function checkAtRest(engine: Engine): Promise<void> {
  const { state, backlog, isRepositioning } = await readStatus(engine, 'whole');
  const isIdle = backlog.segments === 0 && !isRepositioning && state !== 'waiting';
  if (backlog.steps === 0 && (isIdle || state === 'stopped')) return;
  if ((await readHead(engine)).control === 'halted') return;
  throw new TrailError('usage', 'changes are still on their way', {
    remedy: 'Run `trailrunner stop` or `trailrunner wait` first.',
  });
}

async function compare(
  terminal: Terminal,
  deployment: Deployment,
  comparisons: readonly Comparison[],
  options: VerifyOptions & { readonly mends: boolean },
): Promise<Record<Difference['kind'], number>> {
  const { engine } = deployment;
  let suspects = 0;
  for (const comparison of comparisons) suspects += await comparison.survey();
  if (suspects > 0 && options.mends) await checkAtRest(engine);
  if (suspects > 0 && !options.mends && deployment.runsByItself) {
    terminal.say(`${counted(suspects, 'row')} may be in flight. Looking again once the backlog is applied.`);
    const timeoutMs = (options.timeout ?? DEFAULT_WAIT_SECONDS) * 1000;
    await waitFor(deployment, hasCaughtUp(), { timeoutMs, invocation: terminal.invocation });
  }
  const counts = { missing: 0, extra: 0, different: 0 };
  const report = async (differences: AsyncIterable<Difference> | Difference[] = []): Promise<void> => {
    for await (const { kind, target, key, attributes } of differences) {
      counts[kind]++;
      const json = `${JSON.stringify({ kind, target, attributes }).slice(0, -1)},"key":${printRow(key)}}`;
      const where = attributes?.length ? ` in ${attributes.join(', ')}` : '';
      await (options.json
        ? terminal.write([json])
        : terminal.print(`${kind.padEnd(9)}  ${target} ${printRow(key)}${where}`));
    }
  };
  for (const comparison of comparisons) await report(comparison.differences(options.mends));
  // While rows differ their totals do too, which would say nothing new.
  if (options.mends || Object.values(counts).every((count) => count === 0))
    for (const { totals } of comparisons) await report(totals?.differences(options.mends));
  return counts;
}
