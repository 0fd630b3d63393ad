// How far the topics of Debezium have been made into whole transactions.

import * as z from 'zod';
import { mark, place, queued, spills } from './events.ts';
import { count, flag, text, texts, timeMs } from './parts.ts';
import { sourcePosition } from './table.ts';

const position = sourcePosition.optional();
const time = timeMs.optional();
const boundary = z.object({ segment: text, record: count, index: count }).optional();

export const lane = z.object({
  notes: z.object({
    pushed: count,
    taken: count,
    planned: count,
    last: z
      .object({
        xid: text,
        order: count.optional(),
        rank: position,
        position,
        collection: text.optional(),
        highest: position,
        mayBeUndone: flag,
        timeMs: time,
      })
      .optional(),
    takenTo: boundary,
    plannedTo: boundary,
    timeMs: time,
    hasHole: flag,
    lostBeforeMs: time,
    wait: z.object({ topic: text, xid: text, timeMs: time }).optional(),
  }),
  pages: spills,
  skipped: count,
  tail: z.array(queued),
});

const gathering = z.object({
  xid: text,
  home: text,
  trails: texts,
  shares: z.array(z.object({ collection: text, count, taken: count })).optional(),
  isPartial: flag,
  order: count,
  place,
  mark: mark.optional(),
  rank: position,
  highest: position,
});

export const join = z.object({
  topic: text,
  isReplay: z.boolean(),
  mapped: text,
  fromMs: time,
  recent: z.object({
    planned: z.array(z.object({ xid: text, timeMs: time, highest: text.optional(), isPartial: flag })),
    forgottenMs: time,
    counted: texts,
  }),
  open: z.array(gathering),
});
