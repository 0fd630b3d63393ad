import { stringify } from 'yaml';
import { TrailError } from '../../base/errors.ts';
import { isWildcard } from '../../config/names.ts';
import { parseConfig } from '../../config/parse.ts';
import { entriesOf, type Findings, joinRanges, type Located } from './entries.ts';
import { FLAG_RULES, MapReader, type Operation, type Report, tableOf } from './map.ts';
import { readErrorRule } from './rules.ts';
import { type Statement, statementsOf, Untranslatable, wordOf } from './syntax.ts';

/** Logins, the environment, definitions, tuning and reports: what has no meaning without a process and a SQL target. */
const WITHOUT_MEANING = new Set(
  `REPLICAT SETENV GETENV USERID USERIDALIAS PASSWORD TARGETDB SOURCEDB DBOPTIONS ASSUMETARGETDEFS SOURCEDEFS TARGETDEFS
  GROUPTRANSOPS MAXTRANSOPS BATCHSQL DISCARDFILE DISCARDROLLOVER NODISCARDFILE MAXDISCARDRECS REPORT REPORTCOUNT
  REPORTROLLOVER STATOPTIONS CHECKPOINTSECS CHECKPOINTTABLE EOFDELAY EOFDELAYCSECS FLUSHSECS FLUSHCSECS CACHEMGR NUMFILES
  MAXSQLSTATEMENTS DYNAMICRESOLUTION NODYNAMICRESOLUTION WILDCARDRESOLVE DYNSQL NODYNSQL GETUPDATEBEFORES
  IGNOREUPDATEBEFORES GETUPDATEAFTERS ALLOWNOOPUPDATES APPLYNOOPUPDATES WARNRATE TRACE TRACE2 SHOWSYNTAX CHECKPARAMS
  DECRYPTTRAIL PURGEOLDEXTRACTS COORDSTATINTERVAL COORDTIMER USEDEDICATEDCOORDINATIONTHREAD APPLY_PARALLELISM
  MAP_PARALLELISM MIN_APPLY_PARALLELISM MAX_APPLY_PARALLELISM LOOK_AHEAD_TRANSACTIONS SPLIT_TRANS_RECS`.split(/\s+/),
);

export interface Imported {
  readonly yaml: string;
  /** Each starts with `file:line`. A problem is something that the configuration does not do. */
  readonly notes: string[];
  readonly problems: string[];
}

/** Translates the parameter files of Replicats that together apply one source. */
export function importParameters(files: readonly { readonly name: string; readonly text: string }[]): Imported {
  const [notes, problems] = [new Set<string>(), new Set<string>()];
  const findings: Findings = {
    note: ({ file, line }, message) => notes.add(`${file}:${line}: ${message}`),
    problem: ({ file, line }, message) => problems.add(`${file}:${line}: ${message}`),
  };
  const maps = files.flatMap(({ name, text }) =>
    readFile(name, text, {
      note: (line, message) => notes.add(`${name}:${line}: ${message}`),
      attempt(translate) {
        try {
          translate();
        } catch (error) {
          if (!(error instanceof Untranslatable)) throw error;
          problems.add(`${name}:${error.line}: ${error.message}`);
        }
      },
    }),
  );
  for (const map of maps.filter(({ source }) => isWildcard(source))) {
    findings.note(map, `the tables of ${map.source} share one target; give one an entry for a target of its own`);
  }
  const tables = entriesOf(joinRanges(maps, findings), findings);
  const threads = Math.max(
    1,
    ...tables.map(({ thread }) =>
      Number(
        String(thread?.range ?? 1)
          .split('-')
          .at(-1),
      ),
    ),
  );
  const config = JSON.parse(JSON.stringify({ mode: 'coordinated', threads, tables }));
  try {
    if (tables.length > 0) parseConfig(config);
    else problems.add(`${files[0]?.name}: there is no MAP to translate`);
  } catch (error) {
    if (!(error instanceof TrailError)) throw error;
    problems.add(`the result needs mending: ${error.message}`);
  }
  const warnings = [...problems].map(
    (problem) => `# NOT TRANSLATED: ${problem.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}\n`,
  );
  return { yaml: warnings.join('') + stringify(config), notes: [...notes], problems: [...problems] };
}

function readFile(file: string, text: string, report: Report): Located[] {
  const maps: Located[] = [];
  const exclusions: string[] = [];
  // GoldenGate leaves truncates out unless it is told to get them.
  const operations = new Set<Operation>(['insert', 'update', 'delete']);
  const switches = { operations, flags: new Set<string>(), errors: new Map<string, boolean>() };
  const read = (statement: Statement): void => {
    const { keyword, line, lastLine, tokens, fault } = statement;
    const [, verb, noun] = /^(GET|IGNORE)(INSERT|UPDATE|DELETE|TRUNCATE)S$/.exec(keyword) ?? [];
    const flag = keyword.replace(/^NO/, '');
    // A bracket that is never closed may have swallowed lines that do have a meaning.
    if (WITHOUT_MEANING.has(keyword) && (!fault || lastLine === line))
      report.note(line, `${keyword} has no meaning here`);
    else if (fault) throw new Untranslatable(`${keyword} cannot be read: ${fault}`, line);
    else if (keyword === 'MAP' || keyword === 'TABLE') {
      maps.push({ ...new MapReader(switches, report).read(statement, new Set(operations)), file, exclusions });
    } else if (/^(?:MAP|TABLE)EXCLUDE$/.test(keyword) && tokens.length === 1) exclusions.push(tableOf(tokens[0], line));
    else if (keyword === 'REPERROR' && wordOf(tokens[0]) === 'RESET') switches.errors.clear();
    else if (keyword === 'REPERROR') switches.errors.set(...readErrorRule(tokens, line));
    else if (noun && tokens.length === 0)
      operations[verb === 'GET' ? 'add' : 'delete'](noun.toLowerCase() as Operation);
    else if ((FLAG_RULES.has(flag) || flag === 'ALLOWDUPTARGETMAP') && tokens.length === 0) {
      switches.flags[flag === keyword ? 'add' : 'delete'](flag);
    } else throw new Untranslatable(`${/^[A-Z_]+$/.test(keyword) ? keyword : 'this line'} has no counterpart`, line);
  };
  for (const statement of statementsOf(text)) report.attempt(() => read(statement));
  return maps;
}
