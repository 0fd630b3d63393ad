import { TrailError } from '../../base/errors.ts';
import { isNumeric, parseNumber } from '../../base/values/number.ts';
import { plainText } from '../../base/values/print.ts';
import { columnOf, type Row, sameValue, type Value } from '../../base/values/value.ts';
import type { TableSettings } from '../../config/table-settings.ts';
import type { RowChange } from '../formats/event.ts';
import type { Columns } from '../schema/columns.ts';
import type { IfMissing } from './effect.ts';

/** A change, with its types applied, as the target should see it. */
export interface Filtered {
  readonly op: RowChange['op'];
  readonly before?: Row;
  readonly after?: Row;
  readonly ifMissing?: IfMissing;
}

/** A table's `where`: a row that an update moves in is inserted, and one that it moves out is deleted. */
export class Filter {
  readonly #tests: readonly (readonly [column: string, wanted: readonly Value[]])[];
  readonly #columns: Columns;

  constructor(where: NonNullable<TableSettings['where']>, columns: Columns) {
    this.#tests = Object.entries(where).map(([name, wanted]) => [columns.find(name), [wanted].flat()]);
    this.#columns = columns;
  }

  /** Undefined if the change is of a row that the target does not hold, before or after. */
  apply(change: Filtered): Filtered | undefined {
    const { op, before, after } = change;
    if (op === 'insert') return this.#holdsNew(after ?? {}) ? change : undefined;
    const wasIn = this.#holds(before ?? {});
    const ifUnsure = wasIn ? undefined : 'ignore';
    if (op === 'delete') return wasIn === false ? undefined : { ...change, ifMissing: ifUnsure };
    const row = { ...before, ...after };
    const isIn = this.#holds(row);
    if (isIn === false) return wasIn === false ? undefined : { op: 'delete', before, ifMissing: ifUnsure };
    if (wasIn) return change;
    if (isIn === undefined) {
      // An update that sets a column to a wanted value may be moving the row in, and the other columns would tell.
      const unknown = this.#tests.find(([column]) => columnOf(row, column) === undefined)?.[0];
      if (wasIn === false) throw lacking(unknown);
      return { ...change, ifMissing: 'ignore' };
    }
    const isWhole = this.#columns.isWhole(row);
    if (wasIn === false && isWhole) return { op: 'insert', after: row };
    return { ...change, ifMissing: isWhole ? 'insert' : 'partial' };
  }

  rulesOut(image: Row): boolean {
    return this.#holds(image) === false;
  }

  /** An insert may leave out a NULL, but a column that the table has never shown is more likely misspelt. */
  #holdsNew(row: Row): boolean {
    return this.#tests.every(([column, wanted]) => {
      const value = columnOf(row, column);
      if (value === undefined && !wanted.includes(null) && !this.#columns.isKnown(column)) throw lacking(column);
      return wanted.some((one) => matches(value ?? null, one));
    });
  }

  /** Undefined if the image lacks a column that would decide. */
  #holds(image: Row): boolean | undefined {
    let holds: boolean | undefined = true;
    for (const [column, wanted] of this.#tests) {
      const value = columnOf(image, column);
      if (value === undefined) holds = undefined;
      else if (!wanted.some((one) => matches(value, one))) return false;
    }
    return holds;
  }
}

/** CSV has only text, so `1` in the configuration matches "1" and "1.0" too. */
export function matches(value: Value, wanted: Value): boolean {
  if (value === null || wanted === null) return value === wanted;
  if (typeof value === 'string' && isNumeric(wanted)) return sameValue(parseNumber(value), wanted);
  return plainText(value) === plainText(wanted);
}

function lacking(column: string | undefined): TrailError {
  return new TrailError('missingColumn', `the change lacks the column ${column}, which \`where\` needs`);
}
