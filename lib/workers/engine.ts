import type { Hooks } from '../base/hooks.ts';
import type { ObjectInfo, Ports } from '../base/ports.ts';
import type { Tuning } from '../base/tuning.ts';
import type { Config } from '../config/schema.ts';
import type { TrailSettings } from '../config/trail-settings.ts';
import type { Segment } from '../pipeline/read/segment.ts';

/** All that the coordinator, the appliers and the operator's commands run on. */
export interface Engine extends Ports {
  readonly config: Config;
  readonly hooks: Hooks;
  readonly tuning: Tuning;
  /** True where the application's own writes are captured for another site. */
  readonly isCaptured?: boolean;
  /** True for an error of a service or of the machine, which says nothing of the work that met it. */
  readonly isOutage?: (error: unknown) => boolean;
  /** The name of the bucket behind `work`, which the pointers to large values give. A local folder has none. */
  readonly workBucket?: string;
  /** The folders above the segments' keys, where the keys alone may not say which table a DMS file holds. */
  readonly segmentRoot?: string;
}

export function segmentOf(engine: Engine, info: ObjectInfo, settings: TrailSettings): Segment {
  return { objects: engine.segments, info, settings, config: engine.config, root: engine.segmentRoot };
}
