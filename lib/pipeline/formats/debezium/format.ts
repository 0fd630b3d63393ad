import { isObject, type JsonObject } from '../../../base/values/json.ts';
import type { Change } from '../event.ts';
import { isAbsent, type JsonFormat, malformed, objectOf, qualified, requiredText } from '../format.ts';
import type { SqlContext } from '../sql/model.ts';
import { firstName, sqlEvents } from '../sql-events.ts';
import { PLAIN } from '../traits.ts';
import { databaseOf, inDatabase } from './database.ts';
import { imageOf } from './images.ts';
import { boundOf, changeEventOf, placeOf } from './place.ts';

const DIALECTS = new Map<unknown, SqlContext['dialect']>([
  ['mysql', 'mysql'],
  ['mariadb', 'mysql'],
  ['postgresql', 'postgresql'],
  ['oracle', 'oracle'],
]);
export const debezium: JsonFormat = {
  name: 'debezium',
  traits: { ...PLAIN, hasBase64Decimals: true, showsEveryColumn: true, hasFillers: true, hasTransactionTopic: true },
  recognises: (record) =>
    (typeof record.op === 'string' && record.op.length === 1) ||
    record.status === 'BEGIN' ||
    record.status === 'END' ||
    (typeof record.ddl === 'string' && isObject(record.source)) ||
    isHeartbeat(record),
  decode(record, settings, schema) {
    const source = isObject(record.source) ? record.source : {};
    const bound = boundOf(record);
    if (bound) return [bound];
    const { mark, position } = placeOf(record, source);
    if (typeof record.ddl === 'string')
      return inDatabase(
        sqlEvents(record.ddl, sqlContextOf(record, source), { mark, position }, isSnapshot(source)),
        source,
      );
    if (isHeartbeat(record) || record.op === 'm') {
      return mark.timeMs === undefined ? [] : [{ type: 'heartbeat', timeMs: mark.timeMs }];
    }
    const change = changeOf(record, schema, settings.debezium.unavailableValue);
    return [changeEventOf({ ...change, database: databaseOf(source) }, record, source)];
  },
};

function isSnapshot({ snapshot }: JsonObject): boolean {
  return !isAbsent(snapshot) && !['false', 'incremental'].includes(String(snapshot).toLowerCase());
}

function sqlContextOf(record: JsonObject, source: JsonObject): SqlContext {
  const schema = firstName(source.schema, record.schemaName, source.db, record.databaseName);
  const dialect = DIALECTS.get(source.connector ?? (isAbsent(source.schema) ? 'mysql' : '')) ?? 'other';
  return { dialect, schema, table: firstName(source.table), booleans: 'boolean' };
}

function isHeartbeat(record: JsonObject): boolean {
  return typeof record.ts_ms === 'number' && Object.keys(record).length === 1;
}

function changeOf(record: JsonObject, schema: unknown, placeholder: string): Change {
  const source = objectOf(record.source, 'source');
  const table = qualified(source.schema ?? source.db, source.table);
  const op = requiredText(record.op, 'op').toLowerCase();
  if (op === 't') return { op: 'truncate', table };
  if (!'crud'.includes(op) || op.length > 1) throw malformed('"op" is none of c, r, u, d, t and m');
  const before = imageOf(record, 'before', schema, placeholder)?.row;
  const keyOnly = source.connector === undefined || source.connector === 'postgresql';
  if (op === 'd') return { op: 'delete', table, before, keyOnly };
  const after = imageOf(record, 'after', schema, placeholder);
  if (!after) throw malformed('"after" is missing');
  const unlogged = after.unavailable.length > 0 ? after.unavailable : undefined;
  if (op === 'u') return { op: 'update', table, before, after: after.row, unlogged };
  // A create that lacks a value is half of a key change. As an update, it is recorded if the row is not there.
  return { op: unlogged ? 'update' : 'insert', table, after: after.row, unlogged, isSnapshot: op === 'r' || undefined };
}
