import { describeFault, isAbend } from '../../base/errors.ts';
import type { ReadableObjects } from '../../base/ports.ts';
import { parseConfig } from '../../config/parse.ts';
import { trailSettings } from '../../config/trail-settings.ts';
import type { Entry } from '../../pipeline/formats/entry.ts';
import { isRowChange } from '../../pipeline/formats/event.ts';
import { traitsOf } from '../../pipeline/formats/registry.ts';
import { trailOf } from '../../pipeline/read/order.ts';
import { readSegment, type Segment } from '../../pipeline/read/segment.ts';
import { asExport, type ExportFile, gatherExports, type PlainExport } from './exports.ts';
import { SampledTable } from './table.ts';
import { Topics } from './topics.ts';

const SEGMENTS_A_TRAIL = 2;
const RECORDS_A_SEGMENT = 20_000;

/** What the first and last segments of each trail show. */
export class Sample {
  readonly tables = new Map<string, SampledTable>();
  readonly faults: string[] = [];
  readonly topics = new Topics();
  exports: readonly PlainExport[] = [];
  /** True if any segment is not a plain export. */
  hasLogs = false;
  segments = 0;

  static async of(objects: ReadableObjects, root: string): Promise<Sample> {
    const sample = new Sample();
    const trails = await trailsIn(objects, root);
    const files: ExportFile[] = [];
    for (const segments of trails) {
      const found = await exportsAmong(segments);
      files.push(...found.values());
      const logs = segments.filter((segment) => !found.has(segment));
      sample.hasLogs ||= logs.length > 0;
      for (const segment of endsOf(logs)) {
        sample.#forgetRows();
        await sample.#readEitherWay(segment);
      }
    }
    const all = new Map(trails.flat().map((segment) => [segment.info.key, segment]));
    const logged = new Map([...sample.tables].map(([name, { columns }]) => [name, [...columns.keys()]]));
    sample.exports = gatherExports(files, logged, [...all.keys()], root);
    for (const { table, isCopy, keys } of sample.exports) {
      const settings = trailSettings.parse({ table, format: isCopy ? 'pgcopy' : 'auto' });
      sample.#forgetRows();
      sample.#tableOf(table).hasExport = true;
      for (const segment of endsOf(keys.flatMap((key) => all.get(key) ?? [])))
        await sample.#readEitherWay({ ...segment, settings });
    }
    return sample;
  }

  #forgetRows(): void {
    for (const { keys } of this.tables.values()) keys.forgetRows();
  }

  #tableOf(name: string): SampledTable {
    const table = this.tables.get(name) ?? new SampledTable(name);
    this.tables.set(name, table);
    return table;
  }

  async #readEitherWay(segment: Segment): Promise<void> {
    // With no table mapped, a CSV file gives up its table's name without its columns being known.
    const blind = { ...segment, config: { ...segment.config, tables: [] } };
    const first = await this.#read(segment);
    // A segment that has shown rows lacks no header, so its fault stands.
    const fault = first?.hasRows === false ? await this.#read(blind) : first;
    if (fault) this.faults.push(fault.text);
    this.segments++;
  }

  /** Returns what stopped it, if anything did. */
  async #read(segment: Segment): Promise<{ text: string; hasRows: boolean } | undefined> {
    let hasRows = false;
    try {
      for await (const entries of readSegment(segment)) {
        for (const entry of entries) {
          this.#take(entry, segment.info.key);
          hasRows ||= entry.events.length > 0;
        }
        if ((entries.at(-1)?.end.records ?? 0) >= RECORDS_A_SEGMENT) break;
      }
      return undefined;
    } catch (error) {
      if (!isAbend(error)) throw error;
      return { text: describeFault(error.toFault()), hasRows };
    }
  }

  #take({ events, format, line }: Entry, segment: string): void {
    for (const event of events) {
      if (event.type === 'unreadable') throw event.error.at({ segment, line });
      if (traitsOf(format).hasTransactionTopic) this.topics.note(segment, event);
      if (event.type !== 'table' && event.type !== 'change') continue;
      // SQL text names every table of the database, and those with no rows here need no entry.
      if (event.type === 'change' && event.change.op === 'ddl' && event.change.isText) continue;
      const table = this.#tableOf(event.type === 'table' ? event.table : event.change.table);
      table.formats.add(format);
      if (event.type === 'table')
        table.key = [event.schema.primaryKey, ...event.schema.uniqueKeys].find(({ length }) => length > 0) ?? [];
      else if (event.change.op === 'sequence') table.key = ['name'];
      else if (event.change.op === 'truncate') table.keys.forgetRows();
      else if (isRowChange(event.change)) table.learn(event.change, format);
    }
  }
}

async function trailsIn(objects: ReadableObjects, root: string): Promise<Segment[][]> {
  const config = parseConfig({});
  const trails = new Map<string, Segment[]>();
  for (const info of (await objects.list('')).objects) {
    const name = trailOf(config, info.key, (id) => trails.has(id));
    if (!name) continue;
    const segment = { objects, info, settings: name.settings, config, root };
    if (!trails.get(name.id)?.push(segment)) trails.set(name.id, [segment]);
  }
  return [...trails.values()];
}

function endsOf(segments: readonly Segment[]): Set<Segment> {
  return new Set([...segments.slice(0, SEGMENTS_A_TRAIL), ...segments.slice(-1)]);
}

/** A folder that has an export may have one for each table, so then every file in it is looked at. */
async function exportsAmong(segments: readonly Segment[]): Promise<Map<Segment, ExportFile>> {
  const found = new Map<Segment, ExportFile>();
  const ends = endsOf(segments);
  for (const segment of new Set([...ends, ...segments])) {
    if (found.size === 0 && !ends.has(segment)) break;
    const file = await asExport(segment);
    if (file) found.set(segment, file);
  }
  return found;
}
