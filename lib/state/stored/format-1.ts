// Brings what format 1 stored forward. The types here say what it held, and the present schemas check the result.

interface Op {
  readonly op: string;
  readonly duplicates?: boolean;
  readonly whole?: boolean;
  readonly falls?: boolean;
  readonly shares?: 'later' | 'perhaps';
  readonly settles?: boolean;
}

const TYPES: Readonly<Record<string, string>> = { ddl: 'alter', settle: 'collapse' };
const ARRIVALS = { later: 'shift', perhaps: 'maybeShift' };

/** Each op becomes exactly one effect, since a checkpoint counts how many of a step's are done. */
export function stepFromFormat1(step: { readonly parts: readonly { readonly ops: readonly Op[] }[] }): unknown {
  return { ...step, parts: step.parts.map(({ ops, ...header }) => ({ ...header, effects: ops.map(effectOf) })) };
}

function effectOf({ op, duplicates, whole, falls, shares, settles, ...rest }: Op): unknown {
  if (whole) return { ...rest, type: 'captured' };
  if (op === 'sequence') return { ...rest, type: op, direction: falls ? 'down' : 'up' };
  const arrival = duplicates ? 'duplicate' : shares && ARRIVALS[shares];
  return { ...rest, type: TYPES[op] ?? op, arrival, departure: settles ? 'last' : undefined };
}
