/** `csv`, `pgcopy` and `jsonl` are plain exports of the trail's `table`, each row an insert. */
export const FORMAT_NAMES = [
  'native',
  'wal2json',
  'goldengate',
  'debezium',
  'debezium-flat',
  'dms',
  'dms-json',
  'maxwell',
  'canal',
  'csv',
  'pgcopy',
  'jsonl',
] as const;

export type FormatName = (typeof FORMAT_NAMES)[number];
