import type { ConflictKind } from '../../base/metrics.ts';
import { findName } from '../../config/names.ts';
import type { Configuration } from '../../config/schema.ts';
import { type ColumnMap, readAssignment } from './colmap.ts';
import { type Range, readFilter, type Where } from './filter.ts';
import { COLLISIONS, type Handling, handlingOf, readComparison, readErrorRule, readResolution } from './rules.ts';
import { namesIn, type Statement, split, type Token, Untranslatable, wordOf } from './syntax.ts';

export type Entry = NonNullable<Configuration['tables']>[number];
export type Operation = 'insert' | 'update' | 'delete' | 'truncate';

/** What the statements above a MAP have switched on. */
export interface Switches {
  readonly operations: ReadonlySet<Operation>;
  readonly flags: ReadonlySet<string>;
  readonly errors: ReadonlyMap<string, boolean>;
}

export interface Report {
  note(line: number, message: string): void;
  /** Runs one translation, and reports it if it cannot be made. */
  attempt(translate: () => void): void;
}

/** One MAP or TABLE. Its source and target are as GoldenGate spells them. */
export interface TableMap {
  readonly line: number;
  readonly source: string;
  readonly target: string;
  readonly operations: ReadonlySet<Operation>;
  readonly allowsDuplicates: boolean;
  readonly range?: Range;
  readonly settings: Omit<Entry, 'source' | 'target'>;
}

export const FLAG_RULES = new Map<string, Handling['rules']>([
  ['HANDLECOLLISIONS', COLLISIONS],
  ['UPDATEINSERTS', { insertExists: 'overwrite' }],
  ['INSERTMISSINGUPDATES', { updateMissing: 'insert' }],
]);

/** Reads the options of one statement. One that cannot be translated is reported, and the rest still are. */
export class MapReader {
  readonly #report: Report;
  readonly #flags: Set<string>;
  readonly #errors: Map<string, boolean>;
  readonly #settings: TableMap['settings'] = { thread: { range: 1 } };
  readonly #where: Where = {};
  readonly #resolutions: Handling = { rules: {} };
  readonly #lookups = new Map<string, string>();
  #compared: ConflictKind[] = [];
  #columns: ColumnMap | undefined;
  #target: string | undefined;
  #range: Range | undefined;

  constructor({ flags, errors }: Switches, report: Report) {
    this.#report = report;
    this.#flags = new Set(flags);
    this.#errors = new Map(errors);
  }

  read({ tokens, line }: Statement, operations: Switches['operations']): TableMap {
    const [first, ...rest] = tokens;
    const source = tableOf(first, line);
    const options = optionsOf(rest);
    const isLookup = ({ keyword }: Option): boolean => keyword === 'SQLEXEC';
    for (const option of [...options.filter(isLookup), ...options.filter((one) => !isLookup(one))]) {
      this.#report.attempt(() => this.#option(option));
    }
    for (const option of options.filter(isLookup)) {
      this.#report.attempt(() => {
        if (this.#columns?.lookups.has(idOf(option))) return;
        throw new Untranslatable(
          'SQLEXEC does more than read a column for a delta; write it as a `row` hook',
          option.line,
        );
      });
    }
    this.#finishColumns();
    this.#finishRules(line);
    const allowsDuplicates = this.#flags.has('ALLOWDUPTARGETMAP');
    return {
      line,
      source,
      target: this.#target ?? source,
      operations,
      allowsDuplicates,
      range: this.#range,
      settings: this.#settings,
    };
  }

  #option(option: Option): void {
    const { keyword, line, argument } = option;
    const inner = argument?.inner ?? [];
    const settings = this.#settings;
    if (keyword === 'TARGET') this.#target = tableOf(argument, line);
    else if (keyword === 'THREAD' || keyword === 'THREADRANGE') settings.thread = threadOf(inner, line);
    else if (keyword === 'COORDINATED') settings.barrier = true;
    else if (keyword === 'KEYCOLS') settings.key = namesIn(split(inner), keyword, line);
    else if (keyword === 'COLS') settings.columns = namesIn(split(inner), keyword, line);
    else if (keyword === 'COLSEXCEPT') settings.drop = namesIn(split(inner), keyword, line);
    else if (keyword === 'WHERE' || keyword === 'FILTER')
      this.#range = readFilter(inner, line, this.#where) ?? this.#range;
    else if (keyword === 'COLMAP') this.#colmap(inner);
    else if (keyword === 'SQLEXEC') this.#lookups.set(idOf(option), fieldOf(option, 'QUERY') ?? '');
    else if (keyword === 'REPERROR') this.#errors.set(...readErrorRule(inner, line));
    else if (keyword === 'RESOLVECONFLICT') readResolution(inner, line, this.#resolutions);
    else if (keyword === 'COMPARECOLS') this.#compare(inner, line);
    else if (FLAG_RULES.has(keyword)) this.#flags.add(keyword);
    else if (FLAG_RULES.has(keyword.replace(/^NO/, ''))) this.#flags.delete(keyword.slice(2));
    else throw new Untranslatable(`${keyword || 'an option'} has no counterpart`, line);
  }

  #colmap(tokens: readonly Token[]): void {
    const columns: ColumnMap = { usesDefaults: false, pairs: new Map(), delta: [], lookups: new Set() };
    for (const assignment of split(tokens))
      this.#report.attempt(() => readAssignment(assignment, columns, this.#lookups));
    this.#columns = columns;
  }

  #compare(tokens: readonly Token[], line: number): void {
    const { kinds, isPartial } = readComparison(tokens, line);
    if (isPartial)
      this.#report.note(line, 'COMPARECOLS: every column in the before image is compared, not only those named');
    this.#compared = kinds;
  }

  #finishColumns(): void {
    const settings = this.#settings;
    const pairs = [...(this.#columns?.pairs ?? [])];
    const renamed = pairs.filter(([source, target]) => source.toUpperCase() !== target.toUpperCase());
    if (renamed.length > 0) settings.rename = Object.fromEntries(renamed);
    if (this.#columns?.usesDefaults === false && pairs.length > 0) {
      settings.columns = pairs.map(([source]) => source);
      settings.drop = undefined;
    }
    if (Array.isArray(settings.key)) settings.key = settings.key.map((name) => this.#sourceOf(name));
    if (Object.keys(this.#where).length > 0) settings.where = this.#where;
  }

  /** KEYCOLS and RESOLVECONFLICT name the target's columns, and the configuration names the source's. */
  #sourceOf(column: string): string {
    return [...(this.#columns?.pairs ?? [])].find(([, target]) => findName([target], column))?.[0] ?? column;
  }

  #finishRules(line: number): void {
    const { rules: resolved, latest, byLatest = [], delta = [] } = this.#resolutions;
    const { rules, discards } = handlingOf(this.#errors);
    for (const kind of this.#compared) rules[kind] = discards ? 'ignore' : 'abend';
    for (const [flag, own] of FLAG_RULES) if (this.#flags.has(flag)) Object.assign(rules, own);
    for (const kind of byLatest) delete rules[kind];
    const deltas = [...new Set([...delta.map((name) => this.#sourceOf(name)), ...(this.#columns?.delta ?? [])])];
    const conflicts = {
      ...rules,
      ...resolved,
      ...(deltas.length > 0 && { delta: deltas }),
      ...(latest && { latest: this.#sourceOf(latest) }),
    };
    if (Object.keys(conflicts).length > 0) this.#settings.conflicts = conflicts as Entry['conflicts'];
    if (discards) this.#settings.onError = 'discard';
    const overruled = (['insertExists', 'updateMismatch'] as const).filter(
      (kind) => latest && !byLatest.includes(kind),
    );
    if (overruled.length > 0) this.#report.note(line, `USEMAX: \`latest\` resolves ${overruled.join(' and ')} too`);
  }
}

interface Option {
  readonly keyword: string;
  readonly line: number;
  readonly argument?: Token;
}

/** Commas between options are often left out, so each is a keyword and what it takes. */
function optionsOf(tokens: readonly Token[]): Option[] {
  return split(tokens).flatMap((run) => {
    const options: Option[] = [];
    for (let index = 0; index < run.length; index++) {
      const [token, next] = [run[index] as Token, run[index + 1]];
      const keyword = /^[A-Z]+$/.test(wordOf(token)) ? wordOf(token) : '';
      const argument = next?.inner || keyword === 'TARGET' ? run[++index] : undefined;
      options.push({ keyword, line: token.line, argument });
      // What follows a word that is not understood could be anything, a password too.
      if (!argument && keyword !== 'COORDINATED' && !keyword.endsWith('HANDLECOLLISIONS')) break;
    }
    return options;
  });
}

function fieldOf({ argument }: Option, name: string): string | undefined {
  return split(argument?.inner).find(([word]) => wordOf(word) === name)?.[1]?.text;
}

function idOf(option: Option): string {
  return fieldOf(option, 'ID')?.toLowerCase() ?? '';
}

export function tableOf(token: Token | undefined, line: number): string {
  if (!token || token.inner || !/^[^\s,;?]/.test(token.text))
    throw new Untranslatable('a table must be named here', line);
  if (token.text.includes('?')) throw new Untranslatable('the wildcard ? has no counterpart; use *', line);
  return token.text;
}

function threadOf(tokens: readonly Token[], line: number): Entry['thread'] {
  const [numbers = [], ...columns] = split(tokens);
  const range = numbers.map(wordOf).join('');
  if (!/^\d+(?:-\d+)?$/.test(range))
    throw new Untranslatable('a thread must be given by its number, or two with a dash', line);
  const by = namesIn(columns, 'THREADRANGE', line);
  return { range: range.includes('-') ? range : Number(range), ...(by.length > 0 && { by }) };
}
