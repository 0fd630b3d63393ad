// One pass over a trail: the first, or that of a replay.
import type { Position } from '../formats/entry.ts';
import { Lane, type SavedLane } from '../join/lane.ts';
import { Assembler, type SavedAssembler } from './assembler.ts';

/** How far a pass over a trail has come. */
export interface Reading {
  readonly key: string;
  readonly etag: string;
  readonly position: Position;
  /** How many events of the record at `position` have been taken. */
  readonly events: number;
  readonly isDone: boolean;
  /** The earliest segment in which a transaction began that was open at the start of this one. */
  readonly needs?: string;
}

/** A second pass over a trail, up to where the first has come. */
export interface Replay {
  /** The first segment to read, and the first whose commits are planned. */
  readonly from?: string;
  readonly commitsFrom?: string;
  readonly sinceMs?: number;
  readonly table?: string;
  /** Set while a pass before the replay itself looks for the DDL that format 1 applied, up to this place in the trail. */
  readonly surveyTo?: string;
}

export interface SavedPass {
  readonly reading?: Reading;
  readonly assembler: SavedAssembler;
  readonly lane?: SavedLane;
}

export interface Pass {
  reading: Reading | undefined;
  readonly assembler: Assembler<Reading | undefined>;
  /** In a trail that is joined with others, events wait here before they go to an assembler. */
  lane?: Lane;
}

export type SecondPass = Pass & { readonly replay: Replay };

export function passOf({ reading, assembler, lane }: SavedPass): Pass {
  return { reading, assembler: new Assembler(assembler), lane: lane && new Lane(lane) };
}

export function secondPassOf({ reading, assembler, lane, ...replay }: Replay & SavedPass): SecondPass {
  return { ...passOf({ reading, assembler, lane }), replay };
}

export function savePass({ reading, assembler, lane }: Pass): SavedPass {
  return { reading, assembler: assembler.save(), lane: lane?.save() };
}

export function heldBy(pass: Pass | undefined): number {
  return pass ? pass.assembler.heldBytes + (pass.lane?.heldBytes ?? 0) : 0;
}
