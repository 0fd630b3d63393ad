import * as z from 'zod';
import { parseTimeMs } from '../base/values/time.ts';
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

const debeziumSettings = z.strictObject({
  unavailableValue: field.default('__debezium_unavailable_value'),
  transactions: field.optional().describe('The prefix of the transaction topic, to plan whole transactions.'),
  transactionsFrom: field
    .refine((text) => parseTimeMs(text) !== undefined, 'expected a time, such as 2024-06-01T10:00:00Z')
    .optional()
    .describe('A transaction from before this time is not waited for.'),
});

const CSN = /^(?:\d+|[\da-fA-F]{1,8}\/[\da-fA-F]{1,8}|(?:0[xX])?[\da-fA-F]+(?:[:.][\da-fA-F]+)+|.+\.\d+:\d+)$/;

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
  afterCsn: z
    .union([z.string().regex(CSN, 'expected a CSN, such as 9137521, 0/16B3748 or binlog.000004:580'), z.int().min(0)])
    .optional()
    .describe('Leaves out the commits up to and with this one, which a snapshot holds already.'),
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
  debezium: debeziumSettings.prefault({}),
});

export type TrailSettings = z.output<typeof trailSettings>;
