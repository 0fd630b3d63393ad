import { createHash } from 'node:crypto';
import type { Config } from '../../config/schema.ts';

export const WIRING_VARIABLE = 'TRAILRUNNER';
export const CONTROL_GROUP = 'control';
export const METRIC_NAMESPACE = 'Trailrunner';

/** The names of a deployment's resources: in each function's environment, and in one output of the stack. */
export interface Wiring {
  /** The format version. It comes first, and is how the command knows the output. */
  readonly trailrunner: number;
  /** The `service` dimension of its metrics. */
  readonly name: string;
  readonly bucket: string;
  readonly workBucket: string;
  readonly stateTable: string;
  /** The first release has none. */
  readonly linksTable?: string;
  readonly controlQueue: string;
  readonly applyQueue: string;
  /** The first release's output has none, and only the functions use it. */
  readonly relayQueue: string;
  /** A target's table is this and the target's name, unless `tables` here or in the bundle names another. */
  readonly tablePrefix: string;
  readonly tables: Readonly<Record<string, string>>;
  readonly configHash: string;
  readonly peer?: {
    readonly bucket: string;
    readonly region: string;
    readonly account: string;
    readonly queue: string;
  };
  readonly extract?: ExtractWiring;
}

export interface ExtractWiring {
  /** The secret's ARN. */
  readonly secret: string;
  /** It has no password. */
  readonly url?: string;
  readonly folder: string;
}

/** What is too large for Lambda's 4 KB of environment, and is compiled into each function. */
export interface Bundled {
  readonly config: Config;
  readonly tables: Readonly<Record<string, string>>;
}

export function hashOf(bundled: Bundled): string {
  return createHash('sha256').update(JSON.stringify(bundled)).digest('hex').slice(0, 16);
}

export function wiringFromEnvironment(): Wiring {
  const text = process.env[WIRING_VARIABLE];
  if (!text) throw new Error(`the environment lacks ${WIRING_VARIABLE}, which the construct sets`);
  return JSON.parse(text);
}
