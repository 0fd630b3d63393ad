import { createRequire } from 'node:module';

/** The package's version. */
export const RELEASE: string = createRequire(import.meta.url)('trailrunner/package.json').version;
