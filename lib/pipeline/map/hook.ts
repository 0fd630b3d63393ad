import { TrailError } from '../../base/errors.ts';
import type { HookChange, Hooks } from '../../base/hooks.ts';
import { isObject } from '../../base/values/json.ts';
import { parseNumber } from '../../base/values/number.ts';
import { numberSet, textSet } from '../../base/values/sets.ts';
import type { Row, Value } from '../../base/values/value.ts';
import type { RowChange } from '../formats/event.ts';

/** The change as the user's `change` hook leaves it. Undefined if the hook leaves it out. */
export function runChangeHook(hook: NonNullable<Hooks['change']>, change: RowChange): RowChange | undefined {
  return guard('change', () => {
    const { op, table, before, after } = change;
    const result: HookChange | null = hook(structuredClone({ op, table, before, after }));
    if (result === null) return undefined;
    const isChange = isObject(result) && ['insert', 'update', 'delete'].includes(result.op) && result.table;
    if (!isChange || typeof result.table !== 'string') throw wrongResult('neither a change nor null');
    if (result.op !== 'delete' && !result.after) throw wrongResult(`an ${result.op} with no after image`);
    return {
      ...change,
      // What a record says of its table does not hold for another, and what it says of its values still does.
      ...(result.table !== table && { primaryKey: undefined, database: undefined, mayLackSchema: undefined }),
      op: result.op,
      table: result.table,
      before: result.before && checkedRow(result.before),
      after: result.after && checkedRow(result.after),
    };
  });
}

/** The table to which the hook sends a table's rows, as far as a delete with no columns can show it. */
export function destinationOf(hook: NonNullable<Hooks['change']>, table: string): string {
  try {
    return runChangeHook(hook, { op: 'delete', table, before: {} })?.table ?? table;
  } catch {
    // A hook that needs real columns tells nothing here. Where its rows have gone is on record too.
    return table;
  }
}

export function runRowHook(hook: NonNullable<Hooks['row']>, input: Parameters<typeof hook>[0]): Row {
  return guard('row', () => checkedRow(hook(structuredClone(input))));
}

function guard<Result>(name: string, run: () => Result): Result {
  try {
    return run();
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    const verb = error instanceof TrailError ? 'returned' : 'threw:';
    throw new TrailError('hookFailed', `the ${name} hook ${verb} ${cause.slice(0, 300)}`);
  }
}

function wrongResult(what: string): TrailError {
  return new TrailError('hookFailed', what);
}

function checkedRow(row: unknown): Row {
  if (!isObject(row) || row instanceof Promise) throw wrongResult('something that is not a row; it may not be async');
  const members = Object.entries(row).filter(([, value]) => value !== undefined);
  return Object.fromEntries(members.map(([name, value]) => [name, checkedValue(value, name)]));
}

/** Puts a value in its one form, since equal values must compare equal. */
function checkedValue(value: unknown, name: string): Value {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  const { N, B, L, M, SS, NS, BS, NULL } = isObject(value) && Object.keys(value).length === 1 ? value : ({} as Row);
  const digits = typeof value === 'number' || typeof value === 'bigint' ? String(value) : N;
  const number = typeof digits === 'string' ? parseNumber(digits) : undefined;
  if (number !== undefined) return number;
  if (Array.isArray(L)) return { L: L.map((member) => checkedValue(member, name)) };
  if (isObject(M)) return { M: checkedRow(M) };
  const set = SS ?? NS ?? BS;
  const isSet = Array.isArray(set) && set.length > 0 && set.every((member) => typeof member === 'string');
  if (isSet && SS) return textSet(set);
  const numbers = isSet && NS ? set.map(parseNumber) : undefined;
  if (numbers?.every((member) => member !== undefined)) return numberSet(numbers);
  if (typeof B === 'string' || (isSet && BS) || NULL === true) return value as Value;
  throw wrongResult(`something in ${name} that is not a Value`);
}
