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

/** DMS's rows, and a plain export's, in Parquet or Avro. Those are known by their content, so no setting names these. */
export const TYPED_FORMAT_NAMES = ['typed-load', 'typed-dms', 'typed-export'] as const;

export type FormatName = (typeof FORMAT_NAMES | typeof TYPED_FORMAT_NAMES)[number];
