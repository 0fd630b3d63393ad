// `trailrunner/replicat`: what a hooks module that `import` has written is made of.
export { date } from './dates.ts';
export * from './functions.ts';
export { MISSING } from './operand.ts';
export { type Rule, replicat } from './rules.ts';
