// Rows that come to share the values by which an entry finds them would share one item too.
import { findName } from '../config/names.ts';
import type { Config } from '../config/schema.ts';
import type { KnownTable, TableKeys } from '../state/stored/extract.ts';
import { needsOf } from './needs.ts';
import type { Described } from './postgres/description.ts';

/** The columns of a key that the entries may go by, and that no key of the described table keeps unique. */
export function lostKeyOf(config: Config, table: KnownTable, described: Described): readonly string[] | undefined {
  const columns = [...table.columns, ...(table.vanished ?? [])];
  const names = columns.map(({ name }) => name);
  const needed = needsOf(config, table.name, table.keys)
    .all.filter(({ setting }) => setting === 'key' || setting === 'item')
    .map(({ column }) => findName(names, column));
  // A setting that has no column of its name may mean any, since that one may have been renamed.
  const isNeeded = (name: string): boolean => needed.includes(name) || needed.includes(undefined);
  const presentKeys = listOf(described.keys);
  return listOf(table.keys).find((key) => {
    const numbers = columns.flatMap(({ name, number }) => (key.includes(name) ? number : []));
    const present = described.columns.flatMap(({ name, number }) =>
      numbers.includes(number) || key.includes(name) ? name : [],
    );
    return key.every(isNeeded) && !presentKeys.some((one) => one.every((name) => present.includes(name)));
  });
}

function listOf({ primaryKey, uniqueKeys }: TableKeys): (readonly string[])[] {
  return [primaryKey, ...uniqueKeys].filter((key) => key.length > 0);
}
