// Builders of records of the table s.t, in the shapes of more producers.
export const dms = (operation, data, more = {}, metadata = {}) => ({
  data,
  ...more,
  metadata: { 'record-type': data ? 'data' : 'control', operation, 'schema-name': 's', 'table-name': 't', ...metadata },
});

export const dmsTable = (...names) => ({
  columns: Object.fromEntries(names.map((name) => [name, { type: 'STRING' }])),
  'primary-key': [names[0]],
});

export const dmsControl = (operation, control?, metadata = {}) => dms(operation, undefined, { control }, metadata);

export const flat = (op, row, more = {}) => ({ ...row, __op: op, __deleted: String(op === 'd'), ...more });

export const ggRow = (op, row, more = {}) => ({ table: 's.t', op_type: op, pos: '0001', ...more, ...row });

export const canal = (type, mysqlType, row, more = {}) => ({
  ...{ database: 's', table: 't', pkNames: ['id'], isDdl: false, type },
  ...{ mysqlType: { id: 'int', ...mysqlType }, data: [row], ...more },
});

/** As Debezium writes a NUMERIC with no size. The digits are below 128. */
export const unsized = (digits, scale) => ({ scale, value: Buffer.of(digits).toString('base64') });

export const withSchema = (payload, fields = [], name?) => ({ schema: { type: 'struct', fields, name }, payload });
