import { Option } from 'commander';
import type { Define } from './define.ts';
import type { Common } from './open.ts';
import type { Terminal } from './terminal.ts';

export interface ExtractOptions extends Common {
  readonly to?: string;
  readonly prefix?: string;
  readonly once?: boolean;
  readonly slot?: string;
  readonly trackDdl?: boolean;
  readonly again?: readonly string[];
  readonly remove?: boolean;
}

export function defineExtract(define: Define): void {
  // The database's driver is loaded only by the commands that use it.
  const run = async (terminal: Terminal, url: string, options: ExtractOptions): Promise<number> =>
    (await import('./extracting.ts'))[options.remove ? 'removeExtract' : 'runExtract'](terminal, url, options);
  define('extract <url>', "write a PostgreSQL database's mapped tables as a trail: their rows, then their changes", run)
    .addOption(new Option('--to <dir>', "write to a folder, and not to the stack's bucket").conflicts('stack'))
    .option('--prefix <folder>', 'put the segments under this folder')
    .option('--once', 'end when all that was committed before it began is written')
    .option('--slot <name>', 'the slot and the publication (default: trailrunner)')
    .option('--track-ddl', 'install an event trigger, so that schema changes are exact')
    .option(
      '--again <table>',
      'empty this table and load it afresh; * is a wildcard, and it may be repeated',
      (table: string, earlier: string[] = []) => [...earlier, table],
    )
    .addOption(
      new Option('--remove', 'drop the slot, the publication and the trigger').conflicts(['again', 'trackDdl']),
    );
}
