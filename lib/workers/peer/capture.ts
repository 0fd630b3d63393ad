import { isAbend, TrailError } from '../../base/errors.ts';
import type { Invocation, Objects, Ports, Shard, Streams } from '../../base/ports.ts';
import type { Config } from '../../config/schema.ts';
import { targetsOf } from '../../config/targets.ts';
import {
  type CaptureState,
  commitCapture,
  readCapture,
  type ShardCursor,
  type TargetCursors,
} from '../../state/capture.ts';
import { readBytes } from '../../state/objects.ts';
import { cursorsOf, encodeSegment, lineOf, segmentKey } from './segments.ts';

const HOUR_MS = 3600 * 1000;
/** A stream keeps a write for 24 hours. After a longer silence, some may be gone with no shard to show it. */
const LONGEST_SILENCE_MS = 23.5 * HOUR_MS;
const SEGMENT_BYTES = 8 * 1024 * 1024;

export interface CapturePorts extends Pick<Ports, 'items' | 'runtime' | 'telemetry'> {
  readonly config: Config & { readonly site: string };
  readonly streams: Streams;
  /** The other site's bucket. */
  readonly peer: Pick<Objects, 'create' | 'read'>;
}

interface Batch {
  readonly lines: Buffer[];
  bytes: number;
  readonly skipsLost: boolean;
}

/**
 * Sends the application's own writes to the other site. Creating segment n + 1 is the commit, so however many calls
 * run at once, or die, each write is sent once. True if there may be more to send.
 */
export async function capture(ports: CapturePorts, invocation: Invocation): Promise<boolean> {
  let state: CaptureState | undefined;
  while (!invocation.isEnding()) {
    state ??= await readCapture(ports.items);
    if (state.abend) return false;
    try {
      const sent = await sendSegment(ports, state);
      if (!sent) return false;
      state = await commitCapture(ports.items, state, sent);
    } catch (error) {
      if (!isAbend(error)) throw error;
      state = await abend(ports, state as CaptureState, error);
    }
  }
  return true;
}

/** Cursors that are behind the last segment can look expired when they are not. */
async function abend(ports: CapturePorts, state: CaptureState, error: TrailError): Promise<CaptureState | undefined> {
  const next = await commitCapture(
    ports.items,
    state,
    (await adopt(ports, state)) ?? { abend: error.toFault(), olderFormat: undefined },
  );
  if (next?.abend) ports.telemetry.abend(next.abend);
  return next;
}

/** The state after the next segment, whoever wrote it. Undefined if there is nothing to send. */
async function sendSegment(ports: CapturePorts, state: CaptureState): Promise<Partial<CaptureState> | undefined> {
  const { config, runtime, peer } = ports;
  const { cursors: last, skipsLost = false } = state;
  const timeMs = runtime.nowMs();
  if (last && !skipsLost && timeMs - last.timeMs > LONGEST_SILENCE_MS) {
    throw new TrailError('streamLost', 'the streams were not read for a day, and keep writes no longer');
  }
  const batch: Batch = { lines: [], bytes: 0, skipsLost };
  const targets: TargetCursors[] = [];
  for (const target of targetsOf(config).keys()) {
    targets.push(
      await readStream(
        ports,
        target,
        last?.targets.find((one) => one.target === target),
        batch,
      ),
    );
  }
  const isRecent = last !== undefined && timeMs - last.timeMs < HOUR_MS && !skipsLost;
  if (isRecent && JSON.stringify(targets) === JSON.stringify(last.targets)) return undefined;
  const cursors = { timeMs, targets };
  const segment = state.segment + 1;
  const isOurs = await peer.create(segmentKey(config.site, segment), encodeSegment(cursors, batch.lines));
  const sent = isOurs ? { segment, cursors, skipsLost: undefined } : await adopt(ports, state);
  if (!sent) throw new TrailError('unavailable', "the other site's bucket refused a segment that it does not hold");
  return sent;
}

async function adopt({ peer, config }: CapturePorts, state: CaptureState): Promise<Partial<CaptureState> | undefined> {
  const segment = state.segment + 1;
  const key = segmentKey(config.site, segment);
  const bytes = await readBytes(peer, key);
  return bytes && { segment, cursors: cursorsOf(bytes, key) };
}

async function readStream(
  ports: CapturePorts,
  target: string,
  last: TargetCursors | undefined,
  batch: Batch,
): Promise<TargetCursors> {
  const { stream, shards } = await ports.streams.describe(target);
  const known = new Map(last?.shards.map((cursor) => [cursor.shard, cursor]));
  const listed = new Set(shards.map(({ id }) => id));
  const isOrphan = ({ id, parent }: Shard): boolean =>
    !known.has(id) && parent !== undefined && !listed.has(parent) && !known.has(parent);
  const isLost =
    [...known.values()].some(({ shard, isDone }) => !isDone && !listed.has(shard)) || shards.some(isOrphan);
  if (last && !batch.skipsLost && (last.stream !== stream || isLost)) {
    throw new TrailError(
      'streamLost',
      `the stream of ${target} was replaced, or has dropped writes that were not read`,
    );
  }
  const cursors = new Map(shards.map(({ id }): [string, ShardCursor] => [id, known.get(id) ?? { shard: id }]));
  // A child is read only once an earlier segment, or earlier lines of this one, hold all of its parent.
  for (const { id, parent } of shards) {
    const cursor = cursors.get(id) as ShardCursor;
    const isReady = !cursor.isDone && (cursors.get(parent ?? '')?.isDone ?? !listed.has(parent ?? ''));
    if (isReady && batch.bytes < SEGMENT_BYTES) cursors.set(id, await readShard(ports, target, cursor, batch));
  }
  return { target, stream, shards: [...cursors.values()].sort((a, b) => (a.shard < b.shard ? -1 : 1)) };
}

async function readShard(ports: CapturePorts, target: string, cursor: ShardCursor, batch: Batch): Promise<ShardCursor> {
  const { streams, config } = ports;
  const { records, isEnd } = await streams.read(target, cursor.shard, cursor.after).catch((error: unknown) => {
    if (batch.skipsLost && isAbend(error) && error.kind === 'streamLost') return streams.read(target, cursor.shard);
    throw error;
  });
  for (const record of records) {
    const line = lineOf(config.site, target, record);
    if (line) batch.lines.push(line);
    batch.bytes += line?.length ?? 0;
  }
  return { shard: cursor.shard, after: records.at(-1)?.sequence ?? cursor.after, isDone: isEnd || undefined };
}
