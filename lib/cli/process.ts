import { run } from './run.ts';
import { EXIT } from './terminal.ts';

/** Runs one command on this process's streams and signals, and returns its exit status. */
export function runAsProcess(args: readonly string[]): Promise<number> {
  let isInterrupted = false;

  // The first signal lets the step in hand commit. A second ends the process, which loses nothing either.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      if (isInterrupted) process.exit(EXIT.interrupted);
      isInterrupted = true;
    });
  }

  // A reader such as `head` has seen all that it wants.
  process.stdout.on('error', (error: NodeJS.ErrnoException) =>
    process.exit(error.code === 'EPIPE' ? EXIT.done : EXIT.abended),
  );

  return run(args, process, { isEnding: () => isInterrupted });
}
