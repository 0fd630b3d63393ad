import { TrailError } from '../../base/errors.ts';
import { type JsonObject, toRow } from '../../base/values/json.ts';
import type { FormatName } from '../../config/formats.ts';
import type { TrailSettings } from '../../config/trail-settings.ts';
import { canal } from './canal.ts';
import { debezium } from './debezium/format.ts';
import { type JsonFormat, malformed } from './format.ts';
import { goldengate } from './goldengate.ts';
import { maxwell } from './maxwell.ts';
import { native } from './native.ts';
import type { Traits } from './traits.ts';
import { CSV_TRAITS, PLAIN } from './traits.ts';
import { wal2json } from './wal2json.ts';

/** The first that recognises a record reads it. */
const JSON_FORMATS: readonly JsonFormat[] = [native, wal2json, goldengate, debezium, canal, maxwell];

/** A plain export, which could hold any names, so it is never recognised but only named. */
const jsonl: JsonFormat = {
  name: 'jsonl',
  traits: { ...PLAIN, isExport: true },
  recognises: () => false,
  decode: (record, { table = '' }) => [{ type: 'change', change: { op: 'insert', table, after: toRow(record) } }],
};

const TRAITS = new Map<FormatName, Traits>([
  ...[...JSON_FORMATS, jsonl].map(({ name, traits }) => [name, traits] as const),
  ['typed-dms', { ...CSV_TRAITS, isAllText: false }],
  ['typed-export', { ...PLAIN, showsEveryColumn: true, isExport: true }],
  ['dms', CSV_TRAITS],
  ['csv', { ...CSV_TRAITS, isExport: true }],
]);

export function traitsOf(format: FormatName): Traits {
  return TRAITS.get(format) ?? PLAIN;
}

export function isExport({ format, table }: TrailSettings): boolean {
  return format === 'jsonl' || (format === 'auto' && table !== undefined);
}

export function formatOf(record: JsonObject, settings: TrailSettings): JsonFormat {
  if (isExport(settings)) return jsonl;
  const stated = settings.format === 'auto' ? undefined : JSON_FORMATS.find(({ name }) => name === settings.format);
  const found = stated?.recognises(record) ? stated : JSON_FORMATS.find((format) => format.recognises(record));
  if (found && (settings.format === 'auto' || found === stated)) return found;
  if (found) throw malformed(`the record is ${found.name}, and the trail's format is set to ${settings.format}`);
  if (record.metadata !== undefined) {
    throw new TrailError('unreadableSegment', "it is DMS's JSON for Kinesis, which is not read", {
      remedy: 'Give the DMS task an S3 target that writes CSV.',
    });
  }
  throw new TrailError('unreadableRecord', 'the record is in none of the formats that are read', {
    remedy: "Mend the record. For a plain export, set the trail's `table`. docs/sources.md lists the formats.",
  });
}
