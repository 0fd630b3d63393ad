/** A word, a quoted text, a sign, or what stands between two brackets. */
export interface Token {
  readonly text: string;
  readonly line: number;
  readonly isQuoted?: boolean;
  /** In single quotes, so never a name. */
  readonly isLiteral?: boolean;
  readonly inner?: readonly Token[];
}

export interface Statement {
  /** In capitals. */
  readonly keyword: string;
  readonly line: number;
  readonly lastLine: number;
  readonly tokens: readonly Token[];
  /** Why it could not be read to its end. */
  readonly fault?: string;
}

/** Something that has no translation. Its message names keywords and columns, and never a value. */
export class Untranslatable extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

const PART = String.raw`(?:"[^"]*"|[\p{L}\p{N}_$#@*?]+)`;
const TOKEN = new RegExp(String.raw`--.*|'(?:[^']|'')*'|${PART}(?:\.${PART})*|<>|[<>!]=|\S`, 'gu');
const SECRET = /^(?:PASSWORD|ENCRYPTKEY|DECRYPTPASSWORD)$/;
const ENDS_WITH_SEMICOLON = /^(?:MAP|TABLE)$/;

/** Cuts a parameter file into statements. MAP and TABLE run to a semicolon, and the rest to the end of the line. */
export function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let pending: Token[] = [];
  const finish = (fault?: string): void => {
    if (pending.length > 0) statements.push(statementOf(pending, fault));
    pending = [];
  };
  const isMap = (): boolean => ENDS_WITH_SEMICOLON.test(wordOf(pending[0]));
  for (const [index, line] of text
    .replace(/^\uFEFF/, '')
    .split(/\r\n?|\n/)
    .entries()) {
    const tokens = /^\s*COMMENT\b/i.test(line) ? [] : tokensOf(line, index + 1);
    if (ENDS_WITH_SEMICOLON.test(wordOf(tokens[0]))) finish(isMap() ? 'it lacks its semicolon' : undefined);
    for (const token of tokens) {
      // A password may hold any sign, so a statement that has one is never cut inside its line.
      if (isSign(token, ';') && !pending.some((one) => SECRET.test(wordOf(one)))) finish();
      else if (!isSign(token, '&')) pending.push(token);
    }
    const last = tokens.at(-1);
    const goesOn = !last || isSign(last, '&') || isSign(last, ',') || SECRET.test(wordOf(last));
    if (!isMap() && !goesOn && (depthOf(pending) <= 0 || pending.some((one) => SECRET.test(wordOf(one))))) finish();
  }
  finish(isMap() ? 'it lacks its semicolon' : undefined);
  return statements;
}

function tokensOf(text: string, line: number): Token[] {
  return (text.match(TOKEN) ?? [])
    .filter((token) => !token.startsWith('--'))
    .map((token) =>
      /^'.*'$/.test(token)
        ? { text: token.slice(1, -1).replaceAll("''", "'"), line, isQuoted: true, isLiteral: true }
        : { text: token.replaceAll('"', ''), line, isQuoted: token.includes('"') || undefined },
    );
}

function depthOf(tokens: readonly Token[]): number {
  return tokens.reduce((depth, token) => depth + Number(isSign(token, '(')) - Number(isSign(token, ')')), 0);
}

function statementOf([first, ...rest]: readonly Token[], fault: string | undefined): Statement {
  const levels: Token[][] = [[]];
  let isBalanced = true;
  for (const token of rest) {
    if (isSign(token, '(')) {
      const inner: Token[] = [];
      levels.at(-1)?.push({ ...token, inner });
      levels.push(inner);
    } else if (!isSign(token, ')')) levels.at(-1)?.push(token);
    else if (levels.length > 1) levels.pop();
    else isBalanced = false;
  }
  const unbalanced = isBalanced && levels.length === 1 ? undefined : 'its brackets do not match';
  return {
    keyword: wordOf(first),
    line: first?.line ?? 0,
    lastLine: (rest.at(-1) ?? first)?.line ?? 0,
    tokens: levels[0] ?? [],
    fault: unbalanced ?? fault,
  };
}

export function wordOf(token: Token | undefined): string {
  return token && !token.isQuoted ? token.text.toUpperCase() : '';
}

export function isSign(token: Token | undefined, sign: string): boolean {
  return token?.text === sign && !token.isQuoted;
}

/** The runs of tokens between separators. */
export function split(tokens: readonly Token[] = [], separator = ','): Token[][] {
  const runs: Token[][] = [[]];
  for (const token of tokens) {
    if (wordOf(token) === separator) runs.push([]);
    else runs.at(-1)?.push(token);
  }
  return runs.filter((run) => run.length > 0);
}

export function isName(token: Token | undefined): token is Token {
  return token !== undefined && (token.isQuoted === true || /^[\p{L}_][\p{L}\p{N}_$#]*$/u.test(token.text));
}

/** Column names with commas between them. */
export function namesIn(runs: readonly (readonly Token[])[], what: string, line: number): string[] {
  if (runs.some((run) => run.length !== 1 || !isName(run[0])))
    throw new Untranslatable(`${what} must list columns`, line);
  return runs.map(([name]) => name?.text ?? '');
}
