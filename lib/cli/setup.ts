import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { FolderObjects } from '../backends/local/folder.ts';
import { segmentRootOf, sourceOf } from '../backends/local/source.ts';
import { TrailError } from '../base/errors.ts';
import { CONFIG_FILE } from '../config/load.ts';
import { starterOf, UNKNOWN } from './init/print.ts';
import { Sample } from './init/sample.ts';
import type { Common } from './open.ts';
import { counted, EXIT, type Terminal } from './terminal.ts';

export async function init(
  terminal: Terminal,
  path: string,
  options: Common & { readonly force?: boolean },
): Promise<number> {
  const file = options.config ?? CONFIG_FILE;
  if (existsSync(file) && !options.force) {
    throw new TrailError('usage', `${file} is already there`, {
      remedy: 'Replace it with --force, or name another with --config.',
    });
  }
  const source = sourceOf(path);
  const objects = new FolderObjects(source.root, { view: source.view, hidden: [resolve(file)] });
  const sample = await Sample.of(objects, segmentRootOf(source));
  for (const fault of sample.faults) terminal.warn(fault);
  if (sample.tables.size === 0) {
    throw new TrailError('usage', `no change can be read in ${path}`, {
      remedy: 'Give a segment, or a folder of them.',
    });
  }
  const text = starterOf(sample);
  writeFileSync(file, text);
  const open = text.split(`# ${UNKNOWN}:`).length - 1;
  const next = open > 0 ? `Fill in the ${counted(open, 'line')} marked ${UNKNOWN}, then run` : 'Now run';
  await terminal.print(
    `Wrote ${file}, with ${counted(sample.tables.size, 'table')}. ${next} \`trailrunner apply ${path}\`.`,
  );
  return EXIT.done;
}
