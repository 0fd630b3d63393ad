/** How a format writes the values that JSON and CSV have no form for. `types` reads them by this. */
export interface Encoding {
  readonly binary: 'base64' | 'hex' | 'latin1';
  /** True if a decimal is the base64 of its unscaled digits. */
  readonly hasBase64Decimals: boolean;
  /** For a decimal that could be base64 or digits, how the others of its column are written. */
  readonly decimals?: 'base64' | 'digits';
  /** True if the producer writes every date as a count of days, so that a number is no date with its digits run together. */
  readonly countsDays?: boolean;
  /** True if every value is text. A count of days may then be a spreadsheet's, which starts in 1900. */
  readonly isAllText: boolean;
}

/** What the rest of the code may know of a format. Nothing outside this folder tests a format's name. */
export interface Traits extends Encoding {
  /** The producer may deliver a change twice or, in an export, changes may overlap it. */
  readonly mayRepeat: boolean;
  /** It holds rows as they once stood, and no history. */
  readonly isExport: boolean;
  /** It is a capture tool's own snapshot, which another tool's log may follow with other types. */
  readonly isLoad?: boolean;
  /** Only the trail's `dms` settings say which of its columns and values are markers. */
  readonly hasDmsSettings?: boolean;
  /** An insert names every column, NULL or not. */
  readonly showsEveryColumn: boolean;
  /** A column that an update leaves out is NULL, and not unchanged. */
  readonly omitsNulls: boolean;
  /** Where the source logs only keys, a delete has zeros and empty text in the other columns. */
  readonly hasFillers: boolean;
  /** A key can be doubled within a transaction whose before images hold only keys. PostgreSQL then logs whole rows. */
  readonly shiftsByKeyAlone: boolean;
  /** The bounds of its transactions may come in a topic of their own. */
  readonly hasTransactionTopic?: boolean;
  /** A change with no XID is a whole transaction, and not one whose bounds were left out. */
  readonly commitsAlone: boolean;
  /** A commit's time that is a whole second is exact, and has not lost its fraction. */
  readonly hasExactTimes?: boolean;
  /** A record that asks a question, or names an unlogged value, is sure that something is lacking, and does not guess. */
  readonly statesWhatItLacks?: boolean;
  /** Its writer is anybody's program, which may spell one table's name in two letter cases. */
  readonly isSpeltFreely?: boolean;
}

/** A format states only where it differs from these. */
export const PLAIN: Traits = {
  binary: 'base64',
  hasBase64Decimals: false,
  isAllText: false,
  mayRepeat: true,
  isExport: false,
  showsEveryColumn: false,
  omitsNulls: false,
  hasFillers: false,
  shiftsByKeyAlone: false,
  commitsAlone: false,
};

export const CSV_TRAITS: Traits = { ...PLAIN, binary: 'hex', isAllText: true, showsEveryColumn: true };
