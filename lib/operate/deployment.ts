import type { Objects } from '../base/ports.ts';
import type { Engine } from '../workers/engine.ts';

/** What an operator's command acts on: a local folder or a stack. */
export interface Deployment {
  readonly engine: Engine;
  /** Such as "the stack Trailrunner". */
  readonly description: string;
  /** False where nothing happens but inside `nudge`. */
  readonly runsByItself: boolean;
  /** True for a stack whose functions are of an older format than this command. */
  readonly isOlder?: boolean;
  /**
   * Has the coordinator look at everything now. Locally, that runs it until nothing is left to do, which includes
   * waiting for a hold to end unless the caller `isHolding` it.
   */
  nudge(isHolding?: boolean): Promise<void>;
  /** The segments, for a command that adds to them. */
  readonly segments: Objects;
  /** Puts a file among the segments, whole or not at all. */
  upload(key: string, path: string): Promise<void>;
  close(): void;
}
