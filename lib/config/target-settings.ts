import * as z from 'zod';
import { DYNAMODB } from '../base/limits.ts';
import { byName } from './table-settings.ts';

const attribute = z
  .string()
  .min(1)
  .refine(
    (name) => Buffer.byteLength(name) <= DYNAMODB.indexedNameBytes,
    `expected a name of at most ${DYNAMODB.indexedNameBytes} bytes`,
  );

const indexSettings = z.strictObject({
  partitionKey: attribute,
  sortKey: attribute.optional(),
  projection: z
    .union([z.enum(['all', 'keys']), z.array(attribute).min(1).max(DYNAMODB.projectedInIndex)])
    .default('all')
    .describe('The attributes that the index holds beside the keys.'),
});

export const targetSettings = z.strictObject({
  indexes: byName(indexSettings).optional().describe('Global secondary indexes, by name.'),
  ttl: attribute.optional().describe('The attribute that says when an item expires, in seconds from 1970.'),
  warmWriteUnits: z
    .int()
    .min(DYNAMODB.leastWarmWriteUnits)
    .optional()
    .describe('The write units a second that the table and each index can take from the start.'),
});

export type TargetSettings = z.output<typeof targetSettings>;
