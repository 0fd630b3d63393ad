// `trailrunner/stream`, for a stream trigger that should not load the CDK.
export { isReplicated } from './workers/peer/echo.ts';
