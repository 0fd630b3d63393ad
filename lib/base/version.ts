import { TrailError } from './errors.ts';

/** The version of all that is stored but items: state, plans, spills, conflict records and local folders. */
export const FORMAT_VERSION = 2;

export function checkFormat(version: unknown, what: string, newest = FORMAT_VERSION): asserts version is number {
  if (typeof version !== 'number' || version < 1) throw new TrailError('damagedState', `${what} has no format version`);
  if (version > newest) {
    throw new TrailError('newerFormat', `${what} is in format ${version}, and this release reads ${newest}`);
  }
}
