const ESCAPES = { '\\': '\\\\', '\b': '\\b', '\f': '\\f', '\n': '\\n', '\r': '\\r', '\t': '\\t', '\v': '\\v' };

const field = (value) => (value === null ? '\\N' : [...String(value)].map((one) => ESCAPES[one] ?? one).join(''));

/** Rows of values as PostgreSQL's COPY TO writes them. */
export const copyText = (rows, lineEnd = '\n') => rows.map((row) => row.map(field).join('\t') + lineEnd).join('');

/** A model table's snapshot, with a header line. */
export const pgcopy = ({ columns, rows }) =>
  copyText([columns.map(({ name }) => name), ...rows.map((row) => columns.map(({ id }) => row[id]))]);
