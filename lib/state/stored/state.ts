// The coordinator's state after a plan, and the spills that it names.

import * as z from 'zod';
import { BARRIER_CAUSES } from '../../base/metrics.ts';
import { FORMAT_NAMES, TYPED_FORMAT_NAMES } from '../../config/formats.ts';
import { spillFromFormat1, stateFromFormat1 } from './format-1.ts';
import { count, flag, header, numeric, reason, row, stepId, text, texts, timeMs } from './parts.ts';
import { position } from './position.ts';
import { columnChange, savedTable, sourcePosition } from './table.ts';

const change = z.discriminatedUnion('op', [
  z.object({
    op: z.enum(['insert', 'update', 'delete']),
    table: text,
    before: row.optional(),
    after: row.optional(),
    primaryKey: texts.optional(),
    unlogged: texts.optional(),
    isSnapshot: flag,
    keyOnly: flag,
    itemKey: row.optional(),
  }),
  z.object({ op: z.literal('truncate'), table: text, isDrop: flag }),
  z.object({
    op: z.literal('ddl'),
    table: text,
    changes: z.array(columnChange),
    unknown: text.optional(),
    isText: flag,
  }),
  z.object({ op: z.literal('columns'), table: text, columns: texts }),
  z.object({ op: z.literal('sequence'), table: text, value: numeric, increment: numeric, cache: numeric }),
]);

const format = z.enum([...FORMAT_NAMES, ...TYPED_FORMAT_NAMES]);
const origin = { segment: text, line: count, format, record: count.optional() };
const logged = z.object({ ...origin, change, position: sourcePosition.optional() });

export const SPILL_FORM = { fromFormat1: spillFromFormat1, schema: z.object({ changes: z.array(logged) }) };

const mark = z.object({ csn: text.optional(), csnRises: flag, timeMs: timeMs.optional(), origin: text.optional() });

const spills = z.array(z.object({ name: text, start: count, end: count }));

const changes = {
  changes: count,
  bytes: count,
  mayShift: z.boolean(),
  spills,
  held: z.array(logged),
  heldBytes: count,
};

const half = z.object({
  event: z.object({
    type: z.literal('change'),
    change,
    xid: text.optional(),
    ifBegun: flag,
    mark: mark.optional(),
    position: sourcePosition.optional(),
    half: z.object({ side: z.literal('old'), pair: text }),
  }),
  place: z.object({ ...origin, record: count, index: count, bytes: count }),
  isApplied: flag,
});

const openChanges = {
  closed: texts.optional(),
  open: z.array(
    z.object({
      ...changes,
      xid: text,
      began: z.object({ segment: text, line: count.optional() }),
      beganMs: timeMs,
      mark: mark.optional(),
    }),
  ),
};

/** A line of a roster's page. */
export const ROSTER_FORM = { schema: z.object(openChanges) };

const assembler = z.object({
  ...openChanges,
  roster: z.object({ pages: spills, entries: count }).optional(),
  half: half.optional(),
  csn: text.optional(),
  xidsAtCsn: texts.optional(),
  timeMs: timeMs.optional(),
});

const pass = {
  reading: z
    .object({ key: text, etag: text, position, events: count, isDone: z.boolean(), needs: text.optional() })
    .optional(),
  assembler,
};

const replay = {
  from: text.optional(),
  commitsFrom: text.optional(),
  sinceMs: timeMs.optional(),
  table: text.optional(),
  surveyTo: text.optional(),
};

const cursor = z.object({
  trail: text,
  order: z.enum(['sequence', 'name']),
  first: text.optional(),
  segments: count,
  isUnsorted: flag,
  inheritedTo: text.optional(),
  track: z.object(pass),
  replay: z.object({ ...pass, ...replay }).optional(),
});

export const STATE_FORM = {
  fromFormat1: stateFromFormat1,
  schema: z.object({
    deployment: text.optional(),
    cursors: z.array(cursor),
    tables: z.array(savedTable),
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
        replay: z.object(replay).optional(),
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
