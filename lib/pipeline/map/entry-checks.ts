import { TrailError } from '../../base/errors.ts';
import type { Telemetry } from '../../base/ports.ts';
import { isWildcard } from '../../config/names.ts';
import { inputColumns } from '../../config/relations.ts';
import { rulesOf } from '../../config/rules.ts';
import type { Config } from '../../config/schema.ts';
import type { RowChange } from '../formats/event.ts';
import { traitsOf } from '../formats/registry.ts';
import type { Sighting } from '../schema/sighting.ts';
import { itemId, secondKeyOf } from './effect.ts';
import type { Mapping } from './mapping.ts';
import type { Mapped } from './row-change.ts';
import type { Table } from './table.ts';

/** Finds the faults of a configuration that only a trail can show. It gives each warning once. */
export class EntryChecks {
  readonly #config: Config;
  readonly #telemetry: Pick<Telemetry, 'warn'>;
  readonly #warned = new Set<Table>();
  readonly #withoutDelta = new WeakSet<Mapping>();
  readonly #mayMove = new WeakSet<Mapping>();

  constructor({ config, telemetry }: { readonly config: Config; readonly telemetry: Pick<Telemetry, 'warn'> }) {
    this.#config = config;
    this.#telemetry = telemetry;
  }

  check(table: Table, mapping: Mapping, { op, mayReplace }: RowChange, { format, settings }: Sighting): void {
    if (traitsOf(format).mayRepeat && !settings.exactlyOnce) this.#checkNoDelta(mapping, format);
    if (mayReplace) this.#checkStaysPut(table, mapping);
    if (op === 'insert' && !this.#warned.has(table)) this.#warnOfUnknownNames(table, mapping);
  }

  skipUnmapped(table: Table): void {
    const { source } = table.state;
    if (this.#config.unmapped === 'abend') throw new TrailError('unmappedTable', `${source} is not mapped`);
    if (!this.#warned.has(table)) this.#telemetry.warn(`${source} is not mapped, so its changes are skipped`);
    this.#warned.add(table);
  }

  /** A misspelt name in `drop` or `delta` would otherwise do nothing, in silence. An insert shows every column. */
  #warnOfUnknownNames(table: Table, { entry, columns }: Mapping): void {
    this.#warned.add(table);
    if (isWildcard(entry.source)) return;
    const { delta = [], latest = [] } = typeof entry.conflicts === 'object' ? entry.conflicts : {};
    const lists = [entry.drop, entry.columns, entry.lobs, entry.thread?.by, delta, latest, entry.uniqueKeys?.flat()];
    const names = [
      ...lists.flatMap((list) => list ?? []),
      ...Object.keys({ ...entry.types, ...entry.rename }),
      ...inputColumns(this.#config, entry),
    ];
    for (const name of new Set(names.filter((one) => !columns.isKnown(columns.find(one))))) {
      this.#telemetry.warn(`the configuration names the column ${name}, which ${table.state.source} has not shown`);
    }
  }

  /** A later state of a row says nothing of the earlier one, so only the row key can lead to that one's item. */
  #checkStaysPut({ state }: Table, mapping: Mapping): void {
    const { sortedKey, itemKeyColumns, isKeyless } = mapping;
    const column = itemKeyColumns.find((name) => !sortedKey.includes(name));
    if (column === undefined || isKeyless || this.#mayMove.has(mapping)) return;
    const message = `this topic shows no old values, so a change of ${column} would give a row of ${state.source} a second item`;
    const setting = mapping.entry.embed ? '`embed.by`' : 'the `item` keys';
    const remedy = `Take ${column} out of ${setting}. If it never changes, set the trail's \`format: jsonl\`.`;
    // A table that the first release filled in this way may be right, and must go on.
    if (!state.inherited) throw new TrailError('ambiguous', message, { remedy });
    this.#mayMove.add(mapping);
    this.#telemetry.warn(`${message}. ${remedy}`);
  }

  #checkNoDelta(mapping: Mapping, format: string): void {
    if (this.#withoutDelta.has(mapping)) return;
    if (mapping.columns.firstKnown(rulesOf(this.#config, mapping.entry, 'upsert').delta) !== undefined) {
      throw new TrailError(
        'unsafeDelta',
        `${mapping.state.source} has \`delta\`, and ${format} may deliver a change twice`,
      );
    }
    this.#withoutDelta.add(mapping);
  }
}

/**
 * One change's effects through several entries, with the deletes first: `where` can hand a row from one entry to
 * another under the same key. Throws if two entries that hold different rows would both write one item.
 */
export function leaveFirst(effects: readonly Mapped[]): Mapped[] {
  const writers = new Map<string, Mapping>();
  for (const { effect, mapping } of effects) {
    const isCertain = effect.type === 'insert' || (effect.type === 'update' && effect.ifMissing !== 'ignore');
    if (!mapping || !isCertain) continue;
    const id = itemId(mapping.entry.target, secondKeyOf(effect) ?? effect.key);
    if ((writers.get(id) ?? mapping).owner !== mapping.owner) {
      throw new TrailError(
        'badItemKey',
        `two entries for ${mapping.state.source} give this row the same item in ${mapping.entry.target}`,
      );
    }
    writers.set(id, mapping);
  }
  return effects.toSorted((a, b) => Number(b.effect.type === 'delete') - Number(a.effect.type === 'delete'));
}
