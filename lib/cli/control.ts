import { describePlace } from '../base/errors.ts';
import * as control from '../operate/control.ts';
import type { Deployment } from '../operate/deployment.ts';
import { reposition as requestReposition } from '../operate/reposition.ts';
import { readStatus } from '../operate/status.ts';
import { type Goal, hasCaughtUp, isLevel, isThrough, waitFor } from '../operate/wait.ts';
import { type Common, withDeployment } from './open.ts';
import { describePoint, reportOutcome } from './outcome.ts';
import { EXIT, type Terminal } from './terminal.ts';

export interface WaitOptions extends Common {
  readonly timeout?: number;
}

export function stop(terminal: Terminal, options: WaitOptions & { readonly now?: boolean }): Promise<number> {
  return withDeployment(terminal, options, {}, async (deployment) => {
    await control.stop(deployment.engine, options.now === true);
    if (!options.now) return awaitGoal(terminal, deployment, isLevel, options, 'Stopped, with the threads level');
    await terminal.print('Stopped at once. The threads may stand apart; `trailrunner sync` brings them level.');
    return EXIT.done;
  });
}

export function sync(terminal: Terminal, options: WaitOptions): Promise<number> {
  return withDeployment(terminal, options, {}, async (deployment) => {
    await control.sync(deployment.engine);
    return awaitGoal(terminal, deployment, isLevel, options, 'Still stopped, with the threads level');
  });
}

export function start(
  terminal: Terminal,
  options: Common & { readonly skipTransaction?: boolean; readonly skipLostWrites?: boolean },
): Promise<number> {
  return withDeployment(terminal, options, {}, async (deployment) => {
    await control.restartCapture(deployment.engine, options.skipLostWrites === true);
    for (const abend of await control.start(deployment.engine, options.skipTransaction)) {
      await terminal.print(
        `Skipping the transaction at ${describePlace(abend)}. \`trailrunner conflicts\` will list its changes.`,
      );
    }
    return setGoing(terminal, deployment, 'Started.');
  });
}

export function reposition(terminal: Terminal, options: Common & { to: string; table?: string }): Promise<number> {
  return withDeployment(terminal, options, {}, async (deployment) => {
    const { table = 'every table', isEnd } = await requestReposition(deployment.engine, options.to, options.table);
    const replaying = `Replaying ${table} from ${options.to}, under upsert until it has caught up.`;
    return setGoing(terminal, deployment, isEnd ? `Accepting the target of ${table} as it is.` : replaying);
  });
}

export function wait(terminal: Terminal, options: WaitOptions & { readonly through?: number }): Promise<number> {
  const goal = options.through === undefined ? hasCaughtUp() : isThrough(options.through);
  return withDeployment(terminal, options, {}, (deployment) =>
    awaitGoal(terminal, deployment, goal, options, 'Applied'),
  );
}

/** A stack goes on by itself. A local folder is run until it has nothing left, and its outcome is the command's. */
export async function setGoing(terminal: Terminal, deployment: Deployment, message?: string): Promise<number> {
  if (message !== undefined) await terminal.print(message);
  await deployment.nudge();
  const status = await readStatus(deployment.engine);
  if (status.state === 'stopped') terminal.say('It is stopped, and goes on at `trailrunner start`.');
  if (terminal.invocation.isEnding()) return EXIT.interrupted;
  return deployment.runsByItself ? EXIT.done : reportOutcome(terminal, status);
}

async function awaitGoal(
  terminal: Terminal,
  deployment: Deployment,
  goal: Goal,
  { timeout }: WaitOptions,
  reached: string,
): Promise<number> {
  const { invocation } = terminal;
  const { status, isReached } = await waitFor(deployment, goal, { timeoutMs: timeout && timeout * 1000, invocation });
  const point = describePoint(status.through);
  if (isReached) {
    await terminal.print(`${reached}${point && `, through ${point}`}.`);
    return EXIT.done;
  }
  if (invocation.isEnding()) return EXIT.interrupted;
  const why = status.state === 'stopped' ? 'It is stopped, and has not got there' : 'It has not got there';
  terminal.say(`${why}: ${point ? `all is applied through ${point}` : 'no source time is known to be applied'}.`);
  return reportOutcome(terminal, status) || EXIT.waiting;
}
