import type { Entry, RowChange } from '../formats/event.ts';

/** The one update that two entries stand for. Undefined if they are not the halves of one key change. */
export function joinHalves(first: Entry, second: Entry): Entry | undefined {
  const [[deleted], [created]] = [first.events, second.events];
  if (deleted?.type !== 'change' || created?.type !== 'change') return undefined;
  const isPair =
    deleted.half?.side === 'old' && created.half?.side === 'new' && deleted.half.pair === created.half.pair;
  if (!isPair) return undefined;
  const { after } = created.change as RowChange;
  const change: RowChange = { ...(deleted.change as RowChange), op: 'update', after };
  return { ...first, events: [{ ...created, half: undefined, change }] };
}

export function isOldHalf({ events: [event] }: Entry): boolean {
  return event?.type === 'change' && event.half?.side === 'old';
}
