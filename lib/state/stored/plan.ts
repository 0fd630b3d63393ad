// A plan's lookups and its steps.
import { z } from 'zod';
import { stepFromFormat1 } from './format-1.ts';
import { byName, count, header, reason, recordKind, row, stepId, text, texts } from './parts.ts';
import { ddl } from './state.ts';

const attributeType = z.enum(['string', 'number', 'binary']);
const keyDefinition = z.object({ name: text, type: attributeType });
const template = z.array(z.union([text, z.object({ column: text, pad: count.optional(), epoch: z.int().optional() })]));

const descriptor = z.object({
  source: text,
  target: text,
  entry: count,
  keySchema: z.union([z.tuple([keyDefinition]), z.tuple([keyDefinition, keyDefinition])]),
  attributes: byName(text),
  rowKey: texts,
  isKeyless: z.boolean(),
  computed: z.array(z.object({ name: text, type: attributeType, template })),
});

export const LOOKUPS_FORM = {
  schema: z.object({
    tables: z.array(descriptor),
    segments: z.array(z.object({ segment: text, trail: text, preset: z.enum(['standard', 'upsert']) })),
  }),
};

const located = { table: count, segment: count, line: count };
const onItem = { ...located, key: text };
const arrival = z.enum(['duplicate', 'shift', 'maybeShift']).optional();
const leaving = {
  before: row,
  ifMissing: z.enum(['ignore', 'insert', 'partial']).optional(),
  departure: z.enum(['last']).optional(),
};

const effect = z.discriminatedUnion('type', [
  z.object({ type: z.literal('insert'), ...onItem, after: row, arrival }),
  z.object({ type: z.literal('update'), ...onItem, ...leaving, to: text.optional(), after: row, arrival }),
  z.object({ type: z.literal('delete'), ...onItem, ...leaving }),
  z.object({ type: z.literal('captured'), ...onItem, before: row.optional(), after: row.optional() }),
  z.object({ type: z.literal('sequence'), ...onItem, after: row, direction: z.enum(['up', 'down']) }),
  z.object({ type: z.literal('truncate'), ...located }),
  z.object({ type: z.literal('alter'), ...located, ddl: ddl.optional() }),
  z.object({ type: z.literal('collapse'), ...located }),
  z.object({ type: z.literal('discard'), ...located, kind: recordKind, message: text, source: text.optional(), text }),
  z.object({ type: z.literal('mark'), ...located }),
]);

export const STEP_FORM = {
  fromFormat1: stepFromFormat1,
  schema: z.object({
    step: count,
    waits: z.array(stepId),
    reason: reason.optional(),
    wakes: z.array(count),
    parts: z.array(z.object({ ...header, effects: z.array(effect).min(1) })).min(1),
  }),
};
