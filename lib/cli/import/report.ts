/** Something that has no translation. Its message names keywords and columns, and never a password. */
export class Untranslatable extends Error {
  /** `file:line`. */
  readonly at: string;

  constructor(message: string, at: string) {
    super(message);
    this.at = at;
  }
}

const MOST_QUOTED_CHARACTERS = 160;

/** What the user is told. A problem is something that the result does not do. */
export class Report {
  readonly notes = new Set<string>();
  readonly problems = new Set<string>();

  note(at: string, message: string): void {
    this.notes.add(oneLine(`${at}: ${message}`));
  }

  /** `quoted` is the option as it was written. */
  problem(at: string, message: string, quoted = ''): void {
    const shown = quoted.length > MOST_QUOTED_CHARACTERS ? `${quoted.slice(0, MOST_QUOTED_CHARACTERS)}…` : quoted;
    this.problems.add(oneLine(`${at}: ${shown && `${shown}: `}${message}`));
  }

  /** Runs one translation, and reports it if it cannot be made. True if it could. */
  attempt(translate: () => void, quoted?: string, consequence?: string): boolean {
    try {
      translate();
      return true;
    } catch (error) {
      if (!(error instanceof Untranslatable)) throw error;
      this.problem(error.at, consequence ? `${error.message}, so ${consequence}` : error.message, quoted);
      return false;
    }
  }
}

/** Text that cannot end the comment in which it stands, in YAML or in TypeScript. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu, ' ');
}
