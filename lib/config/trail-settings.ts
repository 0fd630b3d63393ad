import * as z from 'zod';
import { FORMAT_NAMES } from './formats.ts';

const field = z.string().min(1);

/** Each is a field of the record, such as `tokens.txid`. */
const goldenGateSettings = z.strictObject({
  xid: field.default('xid'),
  csn: field.default('csn'),
  indicator: field.default('txind').describe('Says whether a change begins or ends its transaction.'),
  origin: field.default('origin'),
});

const dmsSettings = z.strictObject({
  nullValue: z.string().default('').describe('CsvNullValue: a field that holds this, unquoted, is NULL.'),
  unloggedValue: field.optional().describe('CsvNoSupValue: a field that holds this is unchanged.'),
  timestampColumn: field.optional().describe('TimestampColumnName: the commit time, which is not stored.'),
  beforePrefix: field.optional().describe('The prefix of the before-image columns, such as BI_.'),
});

function isEncoding(label: string): boolean {
  try {
    return new TextDecoder(label).encoding !== '';
  } catch {
    return false;
  }
}

export const trailSettings = z.strictObject({
  prefix: z.string().default('').describe('Segments whose names start with this are read.'),
  format: z.enum(['auto', ...FORMAT_NAMES]).default('auto'),
  order: z.enum(['auto', 'sequence', 'name']).default('auto'),
  start: z.string().min(1).optional().describe('The first segment to read.'),
  after: z.string().min(1).optional().describe('Waits until the trails under this prefix are applied.'),
  settleSeconds: z
    .number()
    .min(0)
    .max(3600)
    .default(5)
    .describe('On AWS, how old a segment in name order must be before it is read.'),
  exactlyOnce: z.boolean().default(false).describe('Your word that no change is in this trail twice; for `delta`.'),
  table: z.string().min(1).optional().describe('The source table of an export.'),
  encoding: field
    .refine(isEncoding, 'expected the name of an encoding, such as windows-1252')
    .optional()
    .describe('For segments that are not UTF-8 and have no byte order mark.'),
  separator: z
    .string()
    .regex(/^[\t -!#-~]$/, 'expected one ASCII character')
    .optional()
    .describe('Between CSV fields. Comma, semicolon, tab and bar are found without it.'),
  goldengate: goldenGateSettings.prefault({}),
  dms: dmsSettings.prefault({}),
  debezium: z.strictObject({ unavailableValue: field.default('__debezium_unavailable_value') }).prefault({}),
});

export type TrailSettings = z.output<typeof trailSettings>;
