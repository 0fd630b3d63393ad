import type { Config } from './schema.ts';
import type { AttributeType, TableSettings } from './table-settings.ts';
import type { TargetSettings } from './target-settings.ts';

/** The key of a target whose table has no `item` keys. */
export const DEFAULT_KEY = '_key';

/** The attribute that holds the bookkeeping of each item. */
export const TRAIL_ATTRIBUTE = '_trail';

export interface KeyDefinition {
  readonly name: string;
  readonly type: AttributeType;
}

/** A target's partition key, and its sort key if it has one. */
export type KeySchema = readonly [KeyDefinition] | readonly [KeyDefinition, KeyDefinition];

export function keySchemaOf({ item }: TableSettings): KeySchema {
  if (!item?.partitionKey) return [{ name: DEFAULT_KEY, type: 'string' }];
  const partition = { name: item.partitionKey.name, type: item.partitionKey.type };
  return item.sortKey ? [partition, { name: item.sortKey.name, type: item.sortKey.type }] : [partition];
}

export function settingsOfTarget({ targets }: Config, target: string): TargetSettings {
  return (targets && Object.hasOwn(targets, target) && targets[target]) || {};
}

/** Each target of the configuration, with its keys. */
export function targetsOf(config: Config): Map<string, KeySchema> {
  return new Map(config.tables.flatMap((table) => (table.embed ? [] : [[table.target, keySchemaOf(table)] as const])));
}

/** The first entry that makes items in the target. */
export function makerOf({ tables }: Config, target: string): TableSettings | undefined {
  return tables.find((entry) => entry.target === target && !entry.embed);
}

export function isReserved(name: string): boolean {
  return name === DEFAULT_KEY || name === TRAIL_ATTRIBUTE;
}
