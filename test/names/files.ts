// Builders of the files that DMS and TiCDC write, for the table s.t.
import { jsonLines } from '../kit/records.ts';

export const load = (...rows) => ['id,v', ...rows, ''].join('\n');
export const changes = (...rows) => ['Op,id,v', ...rows, ''].join('\n');
export const changesName = (number) => `20240301-${String(number).padStart(9, '0')}.csv`;

export const version = (number) => String(449500000000000000n + BigInt(number) * 1000000000n);
export const cdc = (number, ending = 'json') => `CDC${String(number).padStart(20, '0')}.${ending}`;

export const canalRow = (type, id, v?) =>
  jsonLines({ database: 's', table: 't', isDdl: false, type, mysqlType: { id: 'int' }, data: [{ id: String(id), v }] });

/** The key and the text of the file that begins a version. */
export function schemaFile(number, query = '', { table = 't', key = 'id' } = {}): [string, string] {
  const TableColumns = table === '' ? null : [{ ColumnName: key, ColumnIsPk: 'true' }, { ColumnName: 'v' }];
  const record = {
    Table: table,
    Schema: 's',
    Version: 1,
    TableVersion: 0,
    Query: query,
    Type: query ? 5 : 0,
    TableColumns,
  };
  const text = JSON.stringify(record, null, 4).replace('"TableVersion": 0', `"TableVersion": ${version(number)}`);
  return [`s/${table && `${table}/`}meta/schema_${version(number)}_1234567890.json`, text];
}

export function put(site, ...files) {
  for (const [key, text] of files) site.write(`trail/${key}`, text);
}
