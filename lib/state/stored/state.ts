// The coordinator's state after a plan, and the spills that it names.
import { z } from 'zod';
import { BARRIER_CAUSES } from '../../base/metrics.ts';
import { FORMAT_NAMES } from '../../config/formats.ts';
import { byName, count, flag, header, numeric, reason, row, stepId, text, texts, timeMs, value } from './parts.ts';

export const ddl = z.discriminatedUnion('action', [
  z.object({ action: z.literal('addColumn'), column: text, default: value.optional() }),
  z.object({ action: z.literal('renameColumn'), column: text, to: text }),
  z.object({ action: z.literal('dropColumn'), column: text }),
]);

const change = z.discriminatedUnion('op', [
  z.object({
    op: z.enum(['insert', 'update', 'delete']),
    table: text,
    before: row.optional(),
    after: row.optional(),
    primaryKey: texts.optional(),
    keyOnly: flag,
    itemKey: row.optional(),
  }),
  z.object({ op: z.literal('truncate'), table: text }),
  z.object({ op: z.literal('ddl'), table: text, ddl }),
  z.object({ op: z.literal('sequence'), table: text, value: numeric, increment: numeric, cache: numeric }),
]);

const origin = { segment: text, line: count, format: z.enum(FORMAT_NAMES) };
const logged = z.object({ ...origin, change });

export const SPILL_FORM = { schema: z.object({ changes: z.array(logged) }) };

const mark = z.object({ csn: text.optional(), csnRises: flag, timeMs: timeMs.optional(), origin: text.optional() });

const changes = {
  changes: count,
  bytes: count,
  mayShift: z.boolean(),
  spills: z.array(z.object({ name: text, start: count, end: count })),
  held: z.array(logged),
  heldBytes: count,
};

const assembler = z.object({
  open: z.array(
    z.object({
      ...changes,
      xid: text,
      began: z.object({ segment: text, line: count.optional() }),
      beganMs: timeMs,
      mark: mark.optional(),
    }),
  ),
  csn: text.optional(),
  xidsAtCsn: texts.optional(),
  timeMs: timeMs.optional(),
});

const csvLayout = z.object({
  separator: text,
  kind: z.enum(['rows', 'changes', 'tables']),
  format: z.enum(['dms', 'csv']),
  table: text.optional(),
  header: texts.optional(),
  headerRecords: count,
});

const position = z.object({
  offset: count,
  line: count,
  records: count,
  digest: count,
  memo: z.object({ csv: csvLayout.optional(), inArray: flag, seekable: z.boolean() }).optional(),
});

const pass = {
  reading: z.object({ key: text, etag: text, position, events: count, isDone: z.boolean() }).optional(),
  assembler,
};

const cursor = z.object({
  trail: text,
  order: z.enum(['sequence', 'name']),
  first: text.optional(),
  segments: count,
  isUnsorted: flag,
  track: z.object(pass),
  replay: z.object({ ...pass, from: text.optional(), sinceMs: timeMs.optional(), table: text.optional() }).optional(),
});

const tableState = z.object({
  source: text,
  schema: z
    .object({
      primaryKey: texts,
      uniqueKeys: z.array(texts),
      notNull: texts,
      lobs: texts,
      foreignKeys: z.array(z.object({ columns: texts, references: text, referencedColumns: texts.optional() })),
    })
    .optional(),
  columns: texts,
  formerNames: byName(texts),
  filled: z.array(z.object({ target: text, fingerprint: text, isKeyless: z.boolean() })),
});

export const STATE_FORM = {
  schema: z.object({
    cursors: z.array(cursor),
    tables: z.array(tableState),
    frontier: z.object({
      lastSteps: z.array(count),
      fenced: z.array(count),
      floor: z.array(stepId),
      reason: reason.optional(),
    }),
    routing: text.optional(),
    last: z.object(header).optional(),
    draining: z
      .object({
        trail: text,
        header: z.object(header),
        transaction: z.object(changes),
        commit: z.object(origin),
        name: text,
        table: text.optional(),
        chunks: count,
        shifted: texts,
      })
      .optional(),
    isUnfenced: z.boolean(),
    hasHeartbeats: z.boolean(),
    identities: z.array(z.tuple([text, text])),
    totals: z.object({
      transactions: count,
      segments: count,
      replaysDropped: count,
      unmappedChanges: count,
      skippedDdl: count,
      splitTransactions: count,
      barriers: z.partialRecord(z.enum(BARRIER_CAUSES), count),
    }),
  }),
};
