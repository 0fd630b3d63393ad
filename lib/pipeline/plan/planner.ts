import type { BarrierCause } from '../../base/metrics.ts';
import { isScanEffect } from '../map/effect.ts';
import type { Mapped } from '../map/row-change.ts';
import type { Part, Reason, Work } from './steps.ts';

export interface MappedWork extends Work {
  readonly mapped: Mapped;
}

/** A transaction, or one chunk of a transaction that is too large to hold. */
export interface Transaction extends Part<MappedWork> {
  readonly isChunk: boolean;
}

/** What a mode makes of one transaction. */
export interface Placement {
  /** True if the mode would commit some effects together, and they are too many. */
  readonly isSplit: boolean;
  readonly barrier?: BarrierCause;
  /** Nothing is planned until this is called, so a transaction can still be refused. */
  place(): void;
}

/** A mode. One planner makes the steps of one plan. */
export interface Planner {
  consider(transaction: Transaction): Placement;
  /** Orders all that follows after all that came before. */
  fence(reason: Reason): void;
  finish(): void;
}

const SCAN_CAUSES = {
  relink: 'reconfiguration',
  truncate: 'truncate',
  alter: 'ddl',
  collapse: 'largeTransaction',
  inspect: 'replay',
} as const;

/** The causes that make a barrier in every mode with threads. */
export function barrierCauseOf({ effects }: Transaction): BarrierCause | undefined {
  for (const { mapped } of effects) {
    if (isScanEffect(mapped.effect)) return SCAN_CAUSES[mapped.effect.type];
    if (mapped.mapping?.entry.barrier) return 'table';
  }
  return undefined;
}
