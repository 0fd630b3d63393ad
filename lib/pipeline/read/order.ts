import type { Config } from '../../config/schema.ts';
import type { TrailSettings } from '../../config/trail-settings.ts';
import { byName } from '../formats/naming.ts';

const PADDED = /^[A-Za-z]+0\d+(?:\.[A-Za-z]\w*)*$/;
const COUNTER = /^(\D*)(\d+)((?:\.[A-Za-z]\w*)*)$/;
const MARKER = /(?:^|\/)[._][^/]*(?:\/|$)|(?:\/|_\$folder\$|\.(?:tmp|part|partial|crc|crdownload))$/;

const YEAR = String.raw`(?:19|20)\d\d`;
/** The first of the folders that split a stream by time, and those that may follow it. */
const DATE_FOLDER = new RegExp(
  String.raw`^(?:(?:year|dt|date|day|ds)=[\d\-_T:]+|${YEAR}(?:[-_]?\d\d){0,3}|\d\d[-_]?\d\d[-_]?${YEAR}|\d\d[-_]?${YEAR}[-_]?\d\d)$`,
);
const TIME_PART_FOLDER = /^(?:(?:month|day|hour|hr|minute)=)?\d\d?$/;

/** A segment's trail, and the settings under which it is read. */
export interface TrailName {
  /** What the keys of its segments start with, but for any date folders. */
  readonly id: string;
  readonly settings: TrailSettings;
  readonly order: 'sequence' | 'name';
}

export function baseName(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}

export function isSegment(key: string): boolean {
  return !MARKER.test(key) && !byName('isSideFile', baseName(key));
}

export function isLoad(key: string): boolean {
  return byName('loadRank', baseName(key)) !== undefined;
}

export function followsLoads(key: string): boolean {
  return byName('followsLoads', baseName(key)) === true;
}

/** The folders of a key, without those that only split one stream by date or hour. */
export function undatedFolders(key: string): string[] {
  const folders = key.split('/').slice(0, -1);
  let kept = folders.length;
  for (let index = folders.length - 1; index >= 0; index--) {
    const folder = folders[index] as string;
    if (DATE_FOLDER.test(folder)) kept = index;
    else if (!TIME_PART_FOLDER.test(folder)) break;
  }
  if (byName('hasDayFirstFolders', baseName(key))) while (/^\d\d$/.test(folders[kept - 1] ?? '')) kept--;
  return folders.slice(0, kept);
}

/**
 * Undefined for a key that is no segment, or that no entry of `trails` reads. `isSequence` knows the sequences seen so
 * far, whose counters may have outgrown their padding.
 */
export function trailOf(config: Config, key: string, isSequence: (id: string) => boolean): TrailName | undefined {
  let settings: TrailSettings | undefined;
  for (const entry of config.trails) {
    if (key.startsWith(entry.prefix) && entry.prefix.length >= (settings?.prefix.length ?? 0)) settings = entry;
  }
  if (!settings || !isSegment(key.slice(settings.prefix.lastIndexOf('/') + 1))) return undefined;
  const name = baseName(key);
  const folder = undatedFolders(key)
    .map((part) => `${part}/`)
    .join('');
  const letters = COUNTER.exec(name)?.[1] ?? '';
  const isCounted = (PADDED.test(name) && !isLoad(name)) || (letters !== '' && isSequence(folder + letters));
  const order = settings.order === 'auto' ? (isCounted ? 'sequence' : 'name') : settings.order;
  const stem = order === 'sequence' ? letters : (byName('stem', name) ?? '');
  const id = settings.prefix.length > folder.length + stem.length && stem === '' ? settings.prefix : folder + stem;
  return { id, settings, order };
}

/** A segment's number in sequence order. Undefined if its name holds none. */
export function counterOf(key: string): number | undefined {
  const digits = COUNTER.exec(baseName(key))?.[2];
  return digits === undefined || digits.length > 15 ? undefined : Number(digits);
}

/** The name, without its ending, of the segment with that number in the same sequence. */
export function withCounter(key: string, counter: number): string {
  const [, letters = '', digits = ''] = COUNTER.exec(baseName(key)) ?? [];
  return key.slice(0, key.lastIndexOf('/') + 1) + letters + String(counter).padStart(digits.length, '0');
}

/** Text whose plain order is the order of the segments in their trail. It is equal for two forms of one segment. */
export function rankOf(key: string, order: TrailName['order']): string {
  const name = baseName(key).replace(/\.gz$/, '');
  if (order === 'sequence') return rankNumbers(String(counterOf(key) ?? ''));
  const load = byName('loadRank', name);
  if (load !== undefined) return `0${load}`;
  const dated = byName('isOrdered', name) ? [] : key.split('/').slice(undatedFolders(key).length, -1);
  // The ending sorts last, so that `changes.json` comes before `changes-2.json`.
  return `1${rankNumbers([...dated, name.replace(/\.(?=[A-Za-z]\w*$)/, '\x01')].join('\x02'))}\x01${name}`;
}

/** Text that sorts as the records of a trail do. Two of these, joined, sort by the first and then by the second. */
export function orderAt(key: string, record: number, order: TrailName['order']): string {
  return `${rankOf(key, order)}\0${String(record).padStart(12, '0')}`;
}

/** Puts each number's length before it, so that numbers compare as numbers. */
function rankNumbers(text: string): string {
  return text.replace(/\d+/g, (digits) => {
    const bare = digits.replace(/^0+(?=\d)/, '');
    return String(bare.length).padStart(3, '0') + bare;
  });
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
