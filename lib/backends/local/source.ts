import { realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { TrailError } from '../../base/errors.ts';

/** Which files are read, and the folder from which their keys count. */
export interface Source {
  readonly root: string;
  /** A file's key, a folder's with a slash, or nothing for all. */
  readonly view: string;
}

/**
 * A segment is known by its key, so a path under a folder that was read keeps counting from that folder. A path above
 * one is refused: its segments would get new keys, and be applied a second time.
 */
export function sourceOf(path: string, knownRoots: readonly string[] = []): Source {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new TrailError('usage', `there is no file or folder ${path}`, { remedy: 'Check the path.' });
  const isFolder = stats.isDirectory();
  const folder = realpathSync(isFolder ? path : dirname(path));
  const inner = isFolder ? knownRoots.find((known) => known !== folder && isWithin(known, folder)) : undefined;
  const root = knownRoots.filter((known) => isWithin(folder, known)).sort((a, b) => b.length - a.length)[0];
  if (inner) {
    throw new TrailError('usage', `${path} holds ${inner}, whose segments were read under other names`, {
      remedy: 'Give that folder again, or use another --local folder to start afresh.',
    });
  }
  const parts = relative(root ?? folder, folder)
    .split(sep)
    .filter(Boolean);
  const name = isFolder ? '' : relative(dirname(path), path);
  return { root: root ?? folder, view: [...parts, name].join('/') };
}

/** The folders above a source's keys, for a DMS file whose table they name. */
export function segmentRootOf({ root }: Source): string {
  return `${root.split(sep).filter(Boolean).join('/')}/`;
}

function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
