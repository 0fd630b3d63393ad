// The messages of PostgreSQL's own logical decoding plug-in, in version 1 of its protocol.
import { TrailError } from '../../base/errors.ts';

/** A column's text. NULL is `null`, and a large value that the change left as it was is `undefined`. */
export type Field = string | null | undefined;

export interface LoggedColumn {
  readonly name: string;
  readonly type: number;
  readonly modifier: number;
  /** True if it is in the replica identity, so that its old value is logged. */
  readonly isInIdentity: boolean;
}

export interface Begin {
  readonly kind: 'begin';
  /** Where its commit's record starts. */
  readonly lsn: bigint;
  readonly timeUs: bigint;
  readonly xid: number;
}

/** It comes before a table's first change, and again whenever the table may have been altered. */
export interface Relation {
  readonly kind: 'relation';
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  readonly columns: readonly LoggedColumn[];
}

export interface RowMessage {
  readonly kind: 'insert' | 'update' | 'delete';
  readonly oid: number;
  /** Only its identity's columns are values. An update that changes none of those may have no such row. */
  readonly before?: readonly Field[];
  readonly after?: readonly Field[];
}

export type Message =
  | Begin
  | Relation
  | RowMessage
  | { readonly kind: 'commit'; readonly endLsn: bigint }
  | { readonly kind: 'truncate'; readonly oids: readonly number[] }
  | { readonly kind: 'marker'; readonly content: string };

/** The prefix of the messages that Trailrunner itself writes into the log. */
export const MARKER_PREFIX = 'trailrunner';

const [NULL, UNCHANGED, NEW_ROW] = [...'nuN'].map((letter) => letter.charCodeAt(0));
const EPOCH_MS = Date.UTC(2000, 0, 1);

/** Undefined for a message that says nothing of rows. */
export function decodeMessage(bytes: Buffer, start: number): Message | undefined {
  const reader = new Reader(bytes, start + 1);
  const letter = String.fromCharCode(bytes[start] ?? 0);
  switch (letter) {
    case 'B':
      return { kind: 'begin', lsn: reader.long(), timeUs: reader.long(), xid: reader.word() };
    case 'C':
      return { kind: 'commit', endLsn: reader.skip(9).long() };
    case 'I':
      return { kind: 'insert', oid: reader.word(), before: undefined, after: reader.row() };
    case 'U': {
      const oid = reader.word();
      return { kind: 'update', oid, before: reader.peek() === NEW_ROW ? undefined : reader.row(), after: reader.row() };
    }
    case 'D':
      return { kind: 'delete', oid: reader.word(), before: reader.row(), after: undefined };
    case 'R':
      return relationOf(reader);
    case 'T': {
      const length = reader.word();
      reader.skip(1);
      return { kind: 'truncate', oids: Array.from({ length }, () => reader.word()) };
    }
    case 'M': {
      const isTransactional = reader.peek() === 1;
      const isOwn = reader.skip(9).name() === MARKER_PREFIX;
      return isTransactional && isOwn ? { kind: 'marker', content: reader.text() } : undefined;
    }
    case 'O':
    case 'Y':
      return undefined;
    default:
      throw new TrailError('sourceFailed', `the database sent a message of the unknown kind ${JSON.stringify(letter)}`);
  }
}

function relationOf(reader: Reader): Relation {
  const [oid, schema, name] = [reader.word(), reader.name(), reader.name()];
  const columns = Array.from({ length: reader.skip(1).short() }, () => {
    const isInIdentity = reader.peek() === 1;
    return { isInIdentity, name: reader.skip(1).name(), type: reader.word(), modifier: reader.word() | 0 };
  });
  return { kind: 'relation', oid, schema, name, columns };
}

export function timeMsOf({ timeUs }: Pick<Begin, 'timeUs'>): number {
  return Number(timeUs / 1000n) + EPOCH_MS;
}

class Reader {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  peek(): number | undefined {
    return this.#bytes[this.#at];
  }

  skip(count: number): this {
    this.#at += count;
    return this;
  }

  short(): number {
    return this.#bytes.readUInt16BE(this.skip(2).#at - 2);
  }

  word(): number {
    return this.#bytes.readUInt32BE(this.skip(4).#at - 4);
  }

  long(): bigint {
    return this.#bytes.readBigUInt64BE(this.skip(8).#at - 8);
  }

  /** Text that ends in a zero byte. */
  name(): string {
    const start = this.#at;
    this.#at = this.#bytes.indexOf(0, start) + 1;
    return this.#bytes.toString('utf8', start, this.#at - 1);
  }

  /** Text that follows its length. */
  text(): string {
    const length = this.word();
    return this.#bytes.toString('utf8', this.#at, this.skip(length).#at);
  }

  /** A row, after the letter that says which it is. */
  row(): Field[] {
    const fields: Field[] = [];
    for (let left = this.skip(1).short(); left > 0; left--) {
      const form = this.#bytes[this.#at++];
      fields.push(form === NULL ? null : form === UNCHANGED ? undefined : this.text());
    }
    return fields;
  }
}
