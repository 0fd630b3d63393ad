import { describeFault, isAbend } from '../../base/errors.ts';
import type { ObjectInfo, ReadableObjects } from '../../base/ports.ts';
import { parseConfig } from '../../config/parse.ts';
import type { Entry } from '../../pipeline/formats/entry.ts';
import type { RowChange } from '../../pipeline/formats/event.ts';
import { isRowChange } from '../../pipeline/formats/event.ts';
import { traitsOf } from '../../pipeline/formats/registry.ts';
import { type TrailName, trailOf } from '../../pipeline/read/order.ts';
import { readSegment, type Segment } from '../../pipeline/read/segment.ts';

const SEGMENTS_A_TRAIL = 2;
const RECORDS_A_SEGMENT = 20_000;

export interface SampledTable {
  readonly formats: Set<Entry['format']>;
  /** Each column, and whether every value seen in it was a number in text. Undefined if it had none. */
  readonly columns: Map<string, boolean | undefined>;
  /** Empty if the trail says that there is none. */
  key?: readonly string[];
  lacksHeader?: boolean;
}

/** What the first and last segments of each trail show. */
export class Sample {
  readonly tables = new Map<string, SampledTable>();
  readonly faults: string[] = [];
  segments = 0;

  static async of(objects: ReadableObjects, root: string): Promise<Sample> {
    const sample = new Sample();
    const config = parseConfig({});
    const trails = new Map<string, { name: TrailName; infos: ObjectInfo[] }>();
    for (const info of (await objects.list('')).objects) {
      const name = trailOf(config, info.key, (id) => trails.has(id));
      if (name && !trails.get(name.id)?.infos.push(info)) trails.set(name.id, { name, infos: [info] });
    }
    for (const { name, infos } of trails.values()) {
      for (const info of new Set([...infos.slice(0, SEGMENTS_A_TRAIL), ...infos.slice(-1)])) {
        const segment = { objects, info, settings: name.settings, config, root };
        // With no table mapped, a CSV file gives up its table's name without its columns being known.
        const blind = { ...segment, config: { ...config, tables: [] } };
        const fault = (await sample.#read(segment)) && (await sample.#read(blind));
        if (fault) sample.faults.push(fault);
        sample.segments++;
      }
    }
    return sample;
  }

  /** Returns what stopped it, if anything did. */
  async #read(segment: Segment): Promise<string | undefined> {
    try {
      for await (const entries of readSegment(segment)) {
        for (const entry of entries) this.#take(entry, segment.info.key);
        if ((entries.at(-1)?.end.records ?? 0) >= RECORDS_A_SEGMENT) break;
      }
      return undefined;
    } catch (error) {
      if (!isAbend(error)) throw error;
      return describeFault(error.toFault());
    }
  }

  #take({ events, format, line }: Entry, segment: string): void {
    for (const event of events) {
      if (event.type === 'unreadable') throw event.error.at({ segment, line });
      if (event.type !== 'table' && event.type !== 'change') continue;
      // SQL text names every table of the database, and those with no rows here need no entry.
      if (event.type === 'change' && event.change.op === 'ddl' && event.change.isText) continue;
      const name = event.type === 'table' ? event.table : event.change.table;
      const table: SampledTable = this.tables.get(name) ?? { formats: new Set(), columns: new Map() };
      this.tables.set(name, table);
      table.formats.add(format);
      if (event.type === 'table')
        table.key = [event.schema.primaryKey, ...event.schema.uniqueKeys].find(({ length }) => length > 0) ?? [];
      else if (event.change.op === 'sequence') table.key = ['name'];
      else if (isRowChange(event.change)) learn(table, event.change, format);
    }
  }
}

function learn(table: SampledTable, { before, after, primaryKey }: RowChange, format: Entry['format']): void {
  table.key = primaryKey ?? table.key;
  table.lacksHeader ||= traitsOf(format).isAllText && !before && !after;
  for (const [column, value] of Object.entries({ ...before, ...after })) {
    // A leading zero marks a code, such as a postcode, which must stay text.
    const isNumber = typeof value === 'string' && /^-?(?:0|[1-9]\d{0,20})(?:\.\d{1,15})?$/.test(value);
    table.columns.set(
      column,
      value === null ? table.columns.get(column) : isNumber && table.columns.get(column) !== false,
    );
  }
}
