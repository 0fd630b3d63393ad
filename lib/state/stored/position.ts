// A place in a segment, with what its reader must know to go on from there.

import * as z from 'zod';
import { count, flag, text, texts } from './parts.ts';

const csvLayout = z.object({
  separator: text,
  kind: z.enum(['rows', 'changes', 'tables']),
  format: z.enum(['dms', 'csv', 'pgcopy']),
  table: text.optional(),
  header: texts.optional(),
  headerRecords: count,
  mayBeCopy: flag,
});

const memo = z.object({
  container: z.enum(['Parquet', 'Avro']).optional(),
  inBlock: count.optional(),
  csv: csvLayout.optional(),
  inArray: flag,
  lastRow: z.enum(['unflagged', 'live', 'deleted']).optional(),
  isTopic: flag,
  seekable: z.boolean(),
});

export const position = z.object({
  offset: count,
  line: count,
  records: count,
  digest: count,
  memo: memo.optional(),
});
