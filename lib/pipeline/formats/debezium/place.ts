// Where a record stands in the source's log, and in its transaction.
import { isObject, type JsonObject } from '../../../base/values/json.ts';
import { LongNumber } from '../../../base/values/long-numbers.ts';
import type { Change, CommitMark, Half, SourcePosition, TrailEvent } from '../event.ts';
import { asText, isAbsent, optionalId, requiredText, timeOf } from '../format.ts';

const POSITION_FIELDS = ['lsn', 'file', 'pos', 'row', 'scn', 'rs_id', 'ssn', 'change_lsn', 'commit_lsn'];

/** The event for a record of the transaction topic. Undefined for any other record. */
export function boundOf(record: JsonObject): TrailEvent | undefined {
  if (record.status !== 'BEGIN' && record.status !== 'END') return undefined;
  const mark = { timeMs: timeOf(record.ts_ms) };
  return { type: record.status === 'BEGIN' ? 'begin' : 'commit', xid: xidOf(record.id), mark };
}

export function placeOf(record: JsonObject, source: JsonObject): { mark: CommitMark; position?: SourcePosition } {
  return { mark: { timeMs: timeOf(source.ts_ms) ?? timeOf(record.ts_ms) }, position: positionOf(source) };
}

/** It reads `op`, `ts_ms` and `transaction` of the record. */
export function changeEventOf(change: Change, record: JsonObject, source: JsonObject): TrailEvent {
  const event = { type: 'change', change, ...placeOf(record, source), half: halfOf(record.op, source) } as const;
  return isObject(record.transaction) ? { ...event, xid: xidOf(record.transaction.id), ifBegun: true } : event;
}

/** The delete and the create of a key change have one position. */
function halfOf(op: unknown, source: JsonObject): Half | undefined {
  if ((op !== 'd' && op !== 'c') || POSITION_FIELDS.every((field) => isAbsent(source[field]))) return undefined;
  const pair = JSON.stringify([
    source.db,
    source.schema,
    source.table,
    ...POSITION_FIELDS.map((field) => source[field]),
  ]);
  return { side: op === 'd' ? 'old' : 'new', pair };
}

/** Where the source's log has the change. A table's DDL locks it, so these order its rows against its DDL. */
function positionOf({
  connector,
  name,
  file,
  pos,
  scn,
  commit_lsn: commitLsn,
  lsn,
}: JsonObject): SourcePosition | undefined {
  const clock = `${asText(connector)} ${asText(name)}`;
  if (typeof file === 'string') {
    const dot = file.lastIndexOf('.');
    if (dot < 0 || typeof pos !== 'number') return undefined;
    return { clock: `${clock} ${file.slice(0, dot)}`, at: file.slice(dot + 1) + String(pos).padStart(15, '0') };
  }
  const at = scn ?? commitLsn ?? lsn;
  const isPosition = typeof at === 'string' || typeof at === 'number' || at instanceof LongNumber;
  return isPosition ? { clock, at: optionalId(at, 'source') as string } : undefined;
}

/** PostgreSQL's id is `txID:LSN`, and the LSN differs from one record of a transaction to the next. */
function xidOf(json: unknown): string {
  const id = requiredText(optionalId(json, 'id'), 'id');
  return /^\d+:\d+$/.test(id) && !/^0\d/.test(id) ? id.slice(0, id.indexOf(':')) : id;
}
