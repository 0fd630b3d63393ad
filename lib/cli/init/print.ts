import { stringify } from 'yaml';
import { traitsOf } from '../../pipeline/formats/registry.ts';
import type { Traits } from '../../pipeline/formats/traits.ts';
import type { Sample, SampledTable } from './sample.ts';

export const UNKNOWN = 'TO DO';

const MOST_COLUMNS_SHOWN = 40;

/** A first configuration, in which each thing that the sample could not tell is marked. */
export function starterOf({ tables, faults, segments }: Sample): string {
  const formats = new Set([...tables.values()].flatMap((table) => [...table.formats]));
  const targets = new Set<string>();
  const lines = [
    '# yaml-language-server: $schema=node_modules/trailrunner/docs/trailrunner.schema.json',
    `# Made from ${segments} sample segments (${[...formats].join(', ')}). docs/configuration.md explains each setting.`,
    ...faults.map((fault) => `# ${UNKNOWN}: ${remark(fault)}`),
    '',
    '# coordinated is fastest; transactional keeps transactions whole; serial keeps commit order too.',
    'mode: coordinated',
    'threads: 16',
    ...(hasTrait(formats, 'isAllText') ? DMS_LINES : []),
    '',
    'tables:',
    ...[...tables].flatMap(([source, table]) => tableLines(source, targetOf(source, targets), table)),
  ];
  return `${lines.join('\n')}\n`;
}

const DMS_LINES = [
  '',
  `# ${UNKNOWN}: copy these from the DMS endpoint. Without them, an unlogged column is erased and an old key is left behind.`,
  '# trails:',
  '#   - dms: { nullValue: "NULL", unloggedValue: __unlogged__, timestampColumn: dms_time, beforePrefix: BI_ }',
];

function tableLines(source: string, target: string, { key, columns, formats, lacksHeader }: SampledTable): string[] {
  const names = [...columns.keys()];
  const own = source.slice(source.lastIndexOf('.') + 1).toLowerCase();
  const guess = names.find((name) => ['id', `${own}_id`, `${own.replace(/s$/, '')}_id`].includes(name.toLowerCase()));
  const numbers = hasTrait(formats, 'isAllText') ? names.filter((name) => columns.get(name)) : [];
  const shown = names.slice(0, MOST_COLUMNS_SHOWN).join(', ') + (names.length > MOST_COLUMNS_SHOWN ? ', ...' : '');
  const keyLine = key
    ? `# The trail says that ${key.length > 0 ? `the key is ${remark(key.join(', '))}` : 'it has no key'}.`
    : `# key: ${flow([guess ?? names[0] ?? 'ID'])}  # ${UNKNOWN}: the trail names no key. This is a guess; give the real one, or none.`;
  return [
    `  - source: ${flow(source)}`,
    `    target: ${flow(target)}`,
    ...[
      names.length > 0 && `# Columns seen: ${remark(shown)}`,
      keyLine,
      lacksHeader && `# header: [ID, NAME]  # ${UNKNOWN}: its files have no header line; list its columns in order.`,
      numbers.length > 0 &&
        `# types: ${flow(Object.fromEntries(numbers.map((name) => [name, 'number'])))}  # ${UNKNOWN}: CSV has only text; these look like numbers.`,
      hasTrait(formats, 'hasBase64Decimals') &&
        '# types: { price: decimal(2), born: date }  # For dates, and for decimals that come with no schema.',
    ].flatMap((line) => (line ? `    ${line}` : [])),
  ];
}

function hasTrait(formats: SampledTable['formats'], trait: keyof Traits): boolean {
  return [...formats].some((format) => traitsOf(format)[trait]);
}

function targetOf(source: string, taken: Set<string>): string {
  const safe = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[^\w.-]/g, '_')
      .slice(0, 190) || 'rows';
  const choices = [safe(source.slice(source.lastIndexOf('.') + 1)), safe(source), `${safe(source)}_${taken.size}`];
  const target = choices.find((choice) => !taken.has(choice)) ?? '';
  taken.add(target);
  return target;
}

function flow(value: unknown): string {
  const text = stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trimEnd();
  return text.includes('\n') ? JSON.stringify(value) : text;
}

/** A name from a trail must not end its comment. */
function remark(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]/gu, ' ');
}
