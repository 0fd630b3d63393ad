import type { z } from 'zod';
import { TrailError } from '../base/errors.ts';
import { contradictionsIn } from './contradictions.ts';
import { type Config, configSchema } from './schema.ts';

/** Checks a configuration and fills in its defaults. The error lists every fault, each with its path. */
export function parseConfig(input: unknown): Config {
  const parsed = configSchema.safeParse(input ?? {});
  const faults = parsed.success ? contradictionsIn(parsed.data) : describeIssues(parsed.error.issues, []);
  if (!parsed.success || faults.length > 0) throw new TrailError('configuration', faults.join('; '));
  return withTransactionTopics(parsed.data);
}

/** A transaction topic that no entry reads is read as the first entry that names it says. */
function withTransactionTopics(config: Config): Config {
  const trails = [...config.trails];
  for (const trail of config.trails) {
    const prefix = trail.debezium.transactions;
    if (prefix === undefined || trails.some((other) => prefix.startsWith(other.prefix))) continue;
    trails.push({ ...trail, prefix, start: undefined, table: undefined });
  }
  return { ...config, trails };
}

function describeIssues(issues: readonly z.core.$ZodIssue[], parent: readonly PropertyKey[]): string[] {
  return issues.flatMap((issue) => {
    const path = [...parent, ...issue.path];
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => `${spellPath([...path, key])} is not a setting`);
    }
    if (issue.code !== 'invalid_union') return [`${spellPath(path)}: ${reasonOf(issue)}`];
    // The form that the user meant is the one that failed inside the value, not at it.
    const meant = issue.errors.find((form) =>
      form.some((one) => one.path.length > 0 || one.code === 'unrecognized_keys'),
    );
    if (meant) return describeIssues(meant, path);
    return [`${spellPath(path)}: ${issue.errors.flat().map(reasonOf).join(', or ')}`];
  });
}

function reasonOf(issue: z.core.$ZodIssue): string {
  return issue.message
    .replace(/^Invalid (?:input|option): /, '')
    .replace(', received undefined', ', but it is missing');
}

function spellPath(path: readonly PropertyKey[]): string {
  const spelt = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
  return spelt.slice(1) || 'the configuration';
}
