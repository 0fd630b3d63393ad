// What an extract needs in order to go on. The first line of each of its segments holds all of it.
import * as z from 'zod';
import { count, flag, text, texts, timeMs } from './parts.ts';

const digits = z.string().regex(/^\d+$/);

/** How a type's text is read: `base` is the type under any domains and under `depth` arrays. */
const form = z.object({ base: count, depth: count, delimiter: text });

/** A column that only the stream has shown lacks what the catalog alone can say. */
const column = z.object({
  name: text,
  type: count,
  modifier: z.int(),
  form,
  number: count.optional(),
  /** It differs once the column has been altered. */
  version: text.optional(),
  /** The labels of the enums in its type, and the members of the composites. The rows print otherwise once one of these has gone. */
  labels: texts.readonly().optional(),
});

const names = texts.readonly();

const keys = z.object({
  primaryKey: names,
  uniqueKeys: z.array(names).readonly(),
  notNull: names,
  foreignKeys: z.array(z.object({ columns: names, references: text, referencedColumns: names })).readonly(),
});

/** A table's own rows, or one of its partitions, whose load has begun. Its changes are written only once it `isLoaded`. */
const part = z.object({
  oid: count,
  membership: text,
  file: count.optional(),
  isLoaded: z.boolean(),
  /** True during a load that began with no rows of the part in the target, so that beginning it again loses nothing. */
  isFresh: flag,
});

const table = z.object({
  name: text,
  oid: count,
  isPartitioned: z.boolean(),
  columns: z.array(column).readonly(),
  /** Those that the stream has ceased to show, until the catalog has said whether they were renamed. */
  vanished: z.array(column).readonly().optional(),
  width: count,
  keys,
  parts: z.array(part).readonly(),
  /** The partitions that have left it, and whose rows an entry may have kept. */
  formerParts: z.array(count).readonly(),
  /** The columns whose values DDL has changed with no row logged, and that have yet to be read again. */
  stale: names,
  /** The DDL trigger's version when the table was last described. It is absent if there may since have been DDL with no note. */
  trigger: text.optional(),
  /** True from a rewrite until the catalog has shown which columns it was for. */
  isRewritten: flag,
  /** True if the target may hold rows that no loaded part accounts for. */
  mustEmpty: flag,
  /** The transaction that last changed this record, until a survey has seen its commit. */
  changedBy: count.optional(),
  /** How many entries of the configuration its load filled. */
  entries: count.optional(),
});

const known = z.object({
  tables: z.array(table).readonly(),
  /** The tables that it once followed, and follows no more. */
  formerTables: names,
  /** The record that was last written for each sequence. */
  sequences: z.array(z.tuple([text, text])).readonly(),
  /** The mapped tables that are not, or not wholly, in the trail. `problem` is what keeps one from being loaded. */
  waiting: z.array(z.object({ table: text, problem: text.optional() })).readonly(),
  /** A hash of the configuration's sources. */
  sources: text,
  publication: z.object({ oid: count, version: text }).optional(),
  /** The tables for which `--again` has asked, until they have been emptied. */
  again: names.optional(),
});

const position = z.object({
  slot: text,
  /** The last commit that was read. It is absent until the slot has brought one. */
  last: z.object({ lsn: digits, timeUs: digits }).optional(),
  /** The highest CSN in the trail. */
  csn: digits,
  /** What is added to an LSN to give a CSN. It is 0 unless the database has been replaced by one with a shorter log. */
  base: digits,
  /** A transaction of which the trail has only the first changes. */
  openXid: text.optional(),
  /** How much WAL the slot held, and when. */
  walBytes: count,
  measuredMs: timeMs,
});

export type ValueForm = Readonly<z.output<typeof form>>;
export type KnownColumn = Readonly<z.output<typeof column>>;
export type TableKeys = Readonly<z.output<typeof keys>>;
export type KnownPart = Readonly<z.output<typeof part>>;
export type KnownTable = Readonly<z.output<typeof table>>;
export type Known = Readonly<z.output<typeof known>>;
export type ExtractPosition = Readonly<z.output<typeof position>>;

export const KNOWN_FORM = { schema: known };

/** `known` is gzip in base64, since it is most of the line and seldom changes. */
export const EXTRACT_LINE_FORM = { schema: z.object({ op: z.literal('cursors'), extract: position, known: text }) };
