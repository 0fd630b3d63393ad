import { Assembler, type OpenTransaction } from '../../../pipeline/read/assembler.ts';
import { rankOf, type TrailName } from '../../../pipeline/read/order.ts';
import type { Reading, Replay, SavedCursor, SavedTrack } from '../../../state/saved.ts';

/** One pass over a trail. */
export interface Track {
  reading?: Reading;
  readonly assembler: Assembler;
}

/** Where the coordinator is in one trail. */
export class Cursor {
  readonly trail: string;
  readonly order: TrailName['order'];
  readonly main: Track;
  /** While it is set, the main track stands still. */
  replay: (Replay & Track) | undefined;
  first: string | undefined;
  segments: number;
  isUnsorted: boolean;

  constructor({ trail, order, first, segments, isUnsorted = false, track, replay }: SavedCursor) {
    this.trail = trail;
    this.order = order;
    this.first = first;
    this.segments = segments;
    this.isUnsorted = isUnsorted;
    this.main = loadTrack(track);
    this.replay = replay && { ...replay, ...loadTrack(replay) };
  }

  static of({ id, order }: TrailName): Cursor {
    return new Cursor({ trail: id, order, segments: 0, track: { assembler: { open: [] } } });
  }

  get track(): Track {
    return this.replay ?? this.main;
  }

  get open(): OpenTransaction[] {
    return [...this.main.assembler.open.values(), ...(this.replay?.assembler.open.values() ?? [])];
  }

  rank(key: string): string {
    return rankOf(key, this.order);
  }

  /** The rank of the segment that the track is in or has just read. It is below every rank if there is none. */
  rankAt({ reading }: Track): string {
    return reading ? this.rank(reading.key) : '';
  }

  save(): SavedCursor {
    const { trail, order, first, segments, main, replay } = this;
    const isUnsorted = this.isUnsorted || undefined;
    return { trail, order, first, segments, isUnsorted, track: saveTrack(main), replay: replay && saveTrack(replay) };
  }
}

function loadTrack({ reading, assembler }: SavedTrack): Track {
  return { reading, assembler: new Assembler(assembler) };
}

function saveTrack<Own extends Track>(track: Own): Omit<Own, 'assembler'> & SavedTrack {
  return { ...track, assembler: track.assembler.save() };
}
