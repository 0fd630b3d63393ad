import { TrailError } from '../../base/errors.ts';
import { entriesFor, findName, sameName } from '../../config/names.ts';
import type { Config } from '../../config/schema.ts';
import type { TrailSettings } from '../../config/trail-settings.ts';
import { baseName, undatedFolders } from '../read/order.ts';
import { CsvFramer, fieldText } from './csv-framer.ts';
import type { CsvLayout } from './entry.ts';
import { NEWLINE } from './frame.ts';
import { dmsNaming } from './naming.ts';

const SEPARATORS = [',', ';', '\t', '|'];
/** How far down a header is looked for, under a title. */
const SAMPLE_ROWS = 12;

interface SampleRow {
  readonly names: string[];
  /** How many records there are up to its end. */
  readonly records: number;
  readonly isPadded: boolean;
}

/** Works out a CSV segment's layout from its path and its first bytes. */
export function layoutOf(path: string, head: Buffer, settings: TrailSettings, config: Config): CsvLayout {
  const name = baseName(path);
  const separator = settings.separator ?? separatorOf(head);
  const rows = sampleRows(head, separator);
  const isLoad = dmsNaming.loadRank(name) !== undefined;
  const isDmsName = isLoad || dmsNaming.isOrdered(name);
  const isExport = settings.format === 'csv' || (settings.format === 'auto' && settings.table && !isDmsName);
  if (!isExport && dmsNaming.followsLoads(name)) return { separator, kind: 'tables', format: 'dms', headerRecords: 0 };
  const table = settings.table ?? tableOfFolders(path);
  const [entry] = entriesFor(config.tables, table);
  const stated = entry?.header;
  const header = headerOf(rows, stated ?? (Array.isArray(entry?.key) ? entry.key : []), stated !== undefined);
  const layout = { separator, table, header: header?.names, headerRecords: header?.records ?? 0 };
  if (entry && !header && !stated && rows.length > 0) {
    throw new TrailError('unreadableSegment', `no header line names the columns of ${table}, its key among them`, {
      remedy: "Give the table's columns in `header`, or have DMS write them (AddColumnName). Check `key` too.",
    });
  }
  if (header?.isPadded) {
    throw new TrailError('unreadableSegment', 'a space follows each separator, and CSV would keep it in every value', {
      remedy: 'Write the file with nothing between a separator and the next field.',
    });
  }
  if (isExport) return { ...layout, kind: 'rows', format: 'csv' };
  const hasOp = header ? sameName(header.names[0] ?? '', 'Op') : !isLoad;
  return { ...layout, kind: hasOp ? 'changes' : 'rows', format: 'dms' };
}

export function tableOfFolders(path: string): string {
  const folders = undatedFolders(path).slice(-2);
  if (folders.length === 2) return folders.join('.');
  throw new TrailError('unreadableSegment', 'it is not JSON, and as CSV its path does not say which table it holds', {
    remedy: "Put it under SCHEMA/TABLE/, as DMS does, or set the trail's `table`.",
  });
}

/** The separator that cuts the most rows into the same number of fields. */
function separatorOf(head: Buffer): string {
  const scores = SEPARATORS.map((separator) => {
    const widths = sampleRows(head, separator).map(({ names }) => names.length);
    const agreeing = (width: number): number => widths.filter((other) => other === width).length;
    return Math.max(0, ...widths.filter((width) => width > 1).map((width) => agreeing(width) * 1000 + width));
  });
  return SEPARATORS[scores.indexOf(Math.max(...scores))] ?? ',';
}

function sampleRows(head: Buffer, separator: string): SampleRow[] {
  const framer = new CsvFramer(separator);
  // The last row may lack its line's end.
  const bytes = Buffer.concat([head, Buffer.of(NEWLINE)]);
  const rows: SampleRow[] = [];
  let frame = framer.next(bytes, 0, false);
  for (; frame && rows.length < SAMPLE_ROWS; frame = framer.next(bytes, frame.end, false)) {
    const texts = (frame.record ?? []).map(fieldText);
    const isPadded = texts.length > 1 && texts.slice(1).every((text) => text.startsWith(' '));
    rows.push({ names: texts.map((text) => text.trim()), records: rows.length + 1, isPadded });
  }
  return rows;
}

/** The first row that holds the wanted names, if all above it can only be titles. */
function headerOf(rows: readonly SampleRow[], wanted: readonly string[], mayLack: boolean): SampleRow | undefined {
  const widest = Math.max(...rows.map(({ names }) => names.length));
  for (const row of rows) {
    const isTitle = widest > 1 && row.names.filter((name) => name !== '').length <= 1;
    const hasWanted = wanted.every((name) => findName(row.names, name) !== undefined);
    // DMS starts a header so, and the key may have been renamed since the configuration was written.
    if (row.names[0] === 'Op' && !isTitle) return row;
    const looksLikeData = row.names.some((name) => /^[-+]?[\d.]+$/.test(name)) || /^[IUD]$/.test(row.names[0] ?? '');
    if (hasWanted && !isTitle && (wanted.length > 0 || !looksLikeData)) return row;
    if (!isTitle && (mayLack || row.names.length === widest)) return undefined;
  }
  return undefined;
}
