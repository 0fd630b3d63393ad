import { TrailError } from '../../../base/errors.ts';
import type { ContainerName, Position } from '../entry.ts';
import type { DataType } from './data-type.ts';

/** A segment's bytes as they are stored. */
export interface StoredFile {
  readonly bytes: number;
  range(start: number, end: number): Promise<Buffer>;
  /** Fetches a stretch in one request, and lets go of the last one. Ranges inside it then cost no request. */
  hold(start: number, end: number): Promise<void>;
}

/** One record as `DataType` describes raw values, and how its reader finds the next one. */
export interface RawRecord {
  readonly raw: unknown;
  readonly offset: number;
  readonly inBlock?: number;
}

/** A file that holds its own schema. */
export interface Container {
  readonly type: DataType;
  /** The kinds whose early values are counted by the Julian calendar. */
  readonly julianKinds: readonly DataType['kind'][];
  /** The records after `from`, in runs. A run is decoded as it is taken, and must be used up before the next. */
  records(from: Position): AsyncGenerator<Iterable<RawRecord>>;
}

export function damaged(name: ContainerName, what: string): TrailError {
  return new TrailError('unreadableSegment', `its ${name} data is damaged: ${what}`);
}

export function cutOff(name: ContainerName, what: string): TrailError {
  return new TrailError('unreadableSegment', `its ${name} data is cut off: ${what}`);
}

export function notRead(what: string, remedy: string): TrailError {
  return new TrailError('unreadableSegment', `${what}, which is not read`, { remedy });
}

export function unknownType(column: string, type: string): TrailError {
  const remedy = 'Write the file with that column as text, or without it. docs/files.md lists the types.';
  return notRead(`the column ${column} has the type ${type}`, remedy);
}

export function pastLimit(what: string, limit: string): TrailError {
  return new TrailError('unreadableSegment', `${what} is past the limit of ${limit}`, {
    remedy: 'Write the file again with smaller pages, blocks or row groups. docs/files.md lists the limits.',
  });
}

/** Runs code that only decodes bytes. A library throws anything at bad ones, and its message may quote a row. */
export function decoding<Result>(name: ContainerName, part: string, decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    throw error instanceof TrailError ? error : damaged(name, `${part} cannot be decoded`);
  }
}

/** For use inside `decoding`, which words the error. */
export function check(isSound: unknown): asserts isSound {
  if (!isSound) throw new Error('the bytes break a rule of their format');
}
