export { readLargeValue } from './backends/aws/large-value.ts';
export type { HookChange, Hooks } from './base/hooks.ts';
export type { Row, Value } from './base/values/value.ts';
export type { Extract, Peer, TrailrunnerProps } from './cdk/props.ts';
export { Trailrunner } from './cdk/trailrunner.ts';
export type { Configuration } from './config/schema.ts';
export { isReplicated } from './workers/peer/echo.ts';
