// DDL as MySQL's binary log has it, which is as the user typed it.
import { SCHEMA } from './images.ts';

export const MYSQL_TYPES = {
  key: 'int',
  number: 'decimal(9,0)',
  text: 'varchar(20)',
  secret: 'varchar(40)',
  json: 'json',
  lob: 'longtext',
};

const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));

export function sqlOf(random, { op, table, actions }) {
  const quote = random.pick([(name) => name, (name) => `\`${name}\``]);
  const word = random.pick([(text) => text, (text) => text.toLowerCase()]);
  const name = random.pick([quote(table.name), `${quote(SCHEMA)}.${quote(table.name)}`]);
  if (op === 'truncate') return `${word(random.pick(['TRUNCATE', 'TRUNCATE TABLE']))} ${name}`;
  const clauses = actions.map(({ action, column, to, default: value }) => {
    const [own, type] = [quote(column.name), MYSQL_TYPES[column.kind] + (column.isNotNull ? word(' NOT NULL') : '')];
    const optional = random.pick(['', ' COLUMN']);
    if (action === 'drop') return `${word(`DROP${optional}`)} ${own}`;
    if (action === 'add') {
      const fallback = value === null ? random.pick(['', ' DEFAULT NULL']) : ` ${word('DEFAULT')} ${literal(value)}`;
      return `${word(`ADD${optional}`)} ${own} ${type}${fallback}`;
    }
    if (random.chance(0.5)) return `${word(`CHANGE${optional}`)} ${own} ${quote(to)} ${type}`;
    return `${word('RENAME COLUMN')} ${own} ${word('TO')} ${quote(to)}`;
  });
  const comment = random.pick(['', '', '/* drop it, later */ ', '-- release 2\n']);
  return `${comment}${word('ALTER TABLE')} ${name} ${clauses.join(random.pick([', ', ',\n  ']))}`;
}
