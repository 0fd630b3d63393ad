// `trailrunner/values`, for an application that should not load the CDK.
export { readLargeValue } from './backends/aws/large-value.ts';
