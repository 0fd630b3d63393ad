import { isObject, type JsonObject } from '../../base/values/json.ts';
import { parseNumber } from '../../base/values/number.ts';
import type { Row } from '../../base/values/value.ts';
import type { RowChange, TrailEvent } from './event.ts';
import {
  isAbsent,
  type JsonFormat,
  listOf,
  malformed,
  optionalNames,
  qualified,
  requiredRow,
  requiredText,
  timeOf,
} from './format.ts';
import { mysqlContext, sqlEvents } from './sql-events.ts';
import { isSchemaFile, schemaFileEvents } from './ticdc/schema-file.ts';
import { PLAIN } from './traits.ts';

const NUMBER_TYPE = /^(?:(?:tiny|small|medium|big)?int|integer|decimal|dec|numeric|float|double|real|year|bit)\b/i;
const BINARY_TYPE = /^(?:(?:tiny|medium|long)?blob|(?:var)?binary)\b/i;

export const canal: JsonFormat = {
  name: 'canal',
  traits: { ...PLAIN, binary: 'latin1', showsEveryColumn: true },
  recognises: (record) =>
    isSchemaFile(record) ||
    (typeof record.type === 'string' && (record.isDdl !== undefined || Array.isArray(record.data))),
  decode(record) {
    if (isSchemaFile(record)) return schemaFileEvents(record);
    const type = requiredText(record.type, 'type').toLowerCase();
    const mark = { timeMs: timeOf(record.es) };
    const table = (): string => qualified(record.database, record.table);
    if (type === 'truncate' && record.table) {
      return [{ type: 'change', change: { op: 'truncate', table: table() }, mark }];
    }
    if (record.isDdl === true || type === 'query')
      return sqlEvents(record.sql, mysqlContext(record.database, record.table), { mark });
    const op = type === 'init' ? 'insert' : type;
    if (op !== 'insert' && op !== 'update' && op !== 'delete') {
      throw malformed('"type" is none of INSERT, UPDATE and DELETE');
    }
    const types = isObject(record.mysqlType) ? record.mysqlType : {};
    const olds = listOf(record.old ?? [], 'old');
    const primaryKey = record.pkNames === null ? [] : optionalNames(record.pkNames, 'pkNames');
    return listOf(record.data, 'data').map((json, index): TrailEvent => {
      const data = typedRow(json, 'data', types);
      const old = op === 'update' && !isAbsent(olds[index]) ? typedRow(olds[index], 'old', types) : undefined;
      const change: RowChange = {
        op,
        table: table(),
        before: op === 'delete' ? data : old && { ...data, ...old },
        after: op === 'delete' ? undefined : data,
        primaryKey,
      };
      return { type: 'change', change, mark };
    });
  },
};

function typedRow(json: unknown, field: string, types: JsonObject): Row {
  const row = requiredRow(json, field);
  for (const [name, text] of Object.entries(row)) {
    const type = types[name];
    if (typeof text !== 'string' || typeof type !== 'string') continue;
    if (BINARY_TYPE.test(type)) row[name] = { B: Buffer.from(text, 'latin1').toString('base64') };
    if (!NUMBER_TYPE.test(type)) continue;
    const number = parseNumber(text);
    if (number === undefined) throw malformed(`the column ${name} does not hold the number that mysqlType says`);
    row[name] = number;
  }
  return row;
}
