import { TrailError } from './errors.ts';

/** The version of all that is stored: items, state, plans, spills, conflict records and local folders. */
export const FORMAT_VERSION = 1;

export function checkFormat(version: unknown, what: string): void {
  if (typeof version !== 'number') throw new TrailError('damagedState', `${what} has no format version`);
  if (version > FORMAT_VERSION) {
    throw new TrailError('newerFormat', `${what} is in format ${version}, and this release reads ${FORMAT_VERSION}`);
  }
}
