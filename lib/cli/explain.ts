import { openLocal } from '../backends/local/deployment.ts';
import { describePlace } from '../base/errors.ts';
import { type ExplainedStep, plannedSteps, Survey } from '../operate/explain.ts';
import { readStatus, type Status } from '../operate/status.ts';
import type { Reason } from '../pipeline/plan/steps.ts';
import { type Common, settingsOrDefault, withScratchFolder } from './open.ts';
import { describeBarriers, reportOutcome } from './outcome.ts';
import { columns, counted, EXIT, grouped, type Terminal } from './terminal.ts';

const MOST_STEPS_SHOWN = 40;
const MOST_PLACES_SHOWN = 6;

const REASONS: Readonly<Record<Reason, string>> = {
  table: 'a barrier table',
  truncate: 'a barrier for a truncate',
  ddl: 'a barrier for DDL',
  routingValue: 'a barrier for a change that lacks a routing value',
  largeTransaction: 'a barrier for a large transaction',
  reconfiguration: 'a barrier for new threads or routing',
  replay: 'a barrier for the end of a replay',
  move: 'a row that moves between threads',
  dependency: 'a shared row, unique key, foreign key or parent',
  plan: 'the end of the plan before',
  after: "the trail's `after`",
  constraints: 'new constraints',
  operator: 'a stop or a reposition',
};

export function explain(
  terminal: Terminal,
  path: string,
  options: Common & { readonly all?: boolean },
): Promise<number> {
  const given = settingsOrDefault(options);
  const settings = { ...given, config: { ...given.config, startStopped: false } };
  const { telemetry, invocation } = terminal;
  return withScratchFolder(async (folder) => {
    const { engine, close } = await openLocal({ folder, settings, source: { path }, telemetry, invocation });
    try {
      const survey = new Survey();
      let steps = 0;
      for await (const step of plannedSteps(engine)) {
        if (invocation.isEnding()) return EXIT.interrupted;
        if (options.json) await terminal.write([stepJson(step)]);
        else survey.add(step);
        if (!options.json && (++steps <= MOST_STEPS_SHOWN || options.all))
          await terminal.print(stepLine(step, options.all));
      }
      const status = await readStatus(engine);
      if (steps > MOST_STEPS_SHOWN && !options.all)
        await terminal.print(`and ${grouped(steps - MOST_STEPS_SHOWN)} more; --all lists each`);
      if (!options.json) await terminal.print('', ...surveyLines(survey, status));
      return reportOutcome(terminal, status);
    } finally {
      close();
    }
  });
}

function stepJson({ thread, step, waits, reason, tasks }: ExplainedStep): string {
  const waitsFor = waits.map(([other, number]) => ({ thread: other, step: number }));
  const changes = tasks.map(({ effect, note }) => ({ segment: note.segment, line: effect.line }));
  return JSON.stringify({ thread, step, waitsFor, reason, changes });
}

function stepLine({ thread, step, waits, reason, tasks }: ExplainedStep, showsAll = false): string {
  const shown = showsAll ? tasks : tasks.slice(0, MOST_PLACES_SHOWN);
  const places = shown.map(({ effect: { line }, note: { segment } }, index) =>
    segment === shown[index - 1]?.note.segment ? line : describePlace({ segment, line }),
  );
  const where = places.length > 0 ? ` (${places.join(', ')}${shown.length < tasks.length ? ', ...' : ''})` : '';
  const awaited = waits.map(([other, number]) => `thread ${other} step ${number}`);
  const whom = awaited.length > 3 && !showsAll ? `${awaited.length} other threads` : awaited.join(', ');
  const why = reason ? `; waits for ${whom}, because of ${REASONS[reason]}` : '';
  return `Thread ${thread} step ${step}: ${counted(tasks.length, 'change')}${where}${why}`;
}

function surveyLines(survey: Survey, { totals }: Status): string[] {
  const threads = [...survey.threads].sort(([a], [b]) => a - b);
  const [steps, changes] = (['steps', 'changes'] as const).map((name) =>
    threads.reduce((sum, [, own]) => sum + own[name], 0),
  );
  if (!steps || !changes) return ['There is nothing to apply.'];
  const busiest = Math.max(...threads.map(([, own]) => own.changes));
  const chain = survey.longestChain;
  const hottest = survey.hottestKeys.map(([item, count]) => [count, item]);
  return [
    ...columns([
      ['Thread', 'Steps', 'Changes', 'Balance'],
      ...threads.map(([thread, own]) => [
        thread,
        own.steps,
        own.changes,
        '#'.repeat(Math.ceil((30 * own.changes) / busiest)),
      ]),
    ]),
    '',
    ...columns([
      [
        'Longest chain',
        `${grouped(chain)} of ${counted(steps, 'step')}, so ${(steps / chain).toFixed(1)} run at once on average`,
      ],
      ['Barriers', describeBarriers(totals)],
      ['Split transactions', grouped(totals.splitTransactions)],
      ['Items written', `${grouped(survey.itemsWritten)}, for ${counted(changes, 'change')}`],
      ...(survey.relations.writes > 0 ? [['Relations', describeRelations(survey.relations)]] : []),
      [
        'Write units',
        `about ${grouped(survey.writeUnits)}, by the images' sizes; truncates, DDL, indexes and long lists add more`,
      ],
    ]),
    ...(hottest.length > 0 ? ['', ...columns([['Changes', 'Hottest keys'], ...hottest])] : []),
  ];
}

function describeRelations({ links, rowLinks, parents, spreads }: Survey['relations']): string {
  const written = `${counted(links, 'link')}, ${counted(rowLinks, 'row link')} and ${grouped(parents)} more parents' items written`;
  const onward = `; ${counted(spreads, 'change')} ${spreads === 1 ? 'goes' : 'go'} on to every row that copies from its parent`;
  return written + (spreads > 0 ? onward : '');
}
