import * as z from 'zod';
import { TrailError } from '../../base/errors.ts';
import { checkFormat, FORMAT_VERSION } from '../../base/version.ts';

/** One kind of thing that is stored: what it must look like, and how each older format of it is brought forward. */
export interface StoredForm<Content> {
  readonly schema: z.ZodType<Content>;
  /** True for what every change passes through, which repays the compiling of its schema. */
  readonly isBulk?: boolean;
  /** It is given unchecked JSON. Whatever it throws is taken for damage. */
  readonly fromFormat1?: (json: never) => unknown;
}

const COMPILED = new Map<z.ZodType, z.ZodType>();

/** Reads JSON of that format as the present one. Throws `damagedState` or `newerFormat`, and never quotes a value. */
export function decode<Content>(form: StoredForm<Content>, text: string, format: unknown, what: string): Content {
  checkFormat(format, what);
  return checked(form, parse(text, what), format, what);
}

/** A line of JSON that states its own format. */
export function versionedLine(content: object): Buffer {
  return Buffer.from(`${JSON.stringify({ format: FORMAT_VERSION, ...content })}\n`);
}

export function decodeLine<Content>(
  form: StoredForm<Content>,
  bytes: Buffer,
  what: string,
): { readonly content: Content; readonly format: number } {
  const { format, ...json } = (parse(bytes.toString(), what) ?? {}) as Record<string, unknown>;
  checkFormat(format, what);
  return { content: checked(form, json, format, what), format };
}

export function damaged(what: string, how: string): TrailError {
  return new TrailError('damagedState', `${what} is damaged: ${how}`);
}

function parse(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw damaged(what, 'it is not JSON');
  }
}

function checked<Content>(
  { schema, isBulk, fromFormat1 }: StoredForm<Content>,
  json: unknown,
  format: number,
  what: string,
): Content {
  let present = json;
  try {
    if (format === 1 && fromFormat1) present = fromFormat1(json as never);
  } catch {
    throw damaged(what, 'it is not what format 1 holds');
  }
  if (isBulk && z.validate(compiled(schema), present)) return present as Content;
  const [issue] = schema.safeParse(present).error?.issues ?? [];
  if (issue) throw damaged(what, `${issue.path.map(String).join('.') || 'its content'} is missing or wrong`);
  // The schema only checks. Its own copy would lack any member that is named `__proto__`.
  return present as Content;
}

function compiled(schema: z.ZodType): z.ZodType {
  if (!COMPILED.has(schema)) COMPILED.set(schema, z.compile(schema));
  return COMPILED.get(schema) as z.ZodType;
}
