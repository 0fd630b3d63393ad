import type { Config } from '../../config/schema.ts';
import { scanOf } from '../../pipeline/map/mapper.ts';
import { Mapping } from '../../pipeline/map/mapping.ts';
import type { Table } from '../../pipeline/map/tables.ts';
import type { Draft } from '../../pipeline/plan/draft.ts';
import { Assembler } from '../../pipeline/read/assembler.ts';
import type { Filling } from '../../pipeline/schema/table-state.ts';
import type { Head, Reposition } from '../../state/head.ts';
import type { Finder } from './find/finder.ts';
import type { Memory } from './memory.ts';
import type { Cursor } from './read/cursor.ts';

export function isFromStart({ segment, sinceMs, isEnd }: Reposition): boolean {
  return segment === undefined && sinceMs === undefined && !isEnd;
}

export function tablesIn({ table }: Reposition, { tables }: Memory): readonly Table[] {
  return table === undefined ? tables.all : [tables.find(table)];
}

export function cursorsIn({ segment }: Reposition, finder: Finder, { cursors }: Memory): Cursor[] {
  const own = segment === undefined ? undefined : finder.trailOf(segment)?.id;
  return [...cursors.values()].filter(({ trail, main }) => main.reading && (segment === undefined || trail === own));
}

/** The fillings that a replay would add to instead of overwriting: under another mapping, or with no key. */
export function mustBeEmptied(table: Table): Filling[] {
  const replaced = table.replacedFillings();
  return table.state.filled.filter((filling) => filling.isKeyless || replaced.includes(filling));
}

/** Starts a second pass over the trails. Returns what the head must hold for the steps that are already planned. */
export function reposition(
  request: Reposition,
  { config, memory, finder, draft }: { config: Config; memory: Memory; finder: Finder; draft: Draft },
): Head['lenient'] {
  const throughId = memory.last?.id ?? 0;
  const table = request.table && memory.tables.find(request.table).state.source;
  draft.fence('operator');
  for (const one of tablesIn(request, memory)) {
    for (const { target } of [...one.state.filled, ...one.entries]) memory.identities.delete(target);
    if (isFromStart(request)) empty(one, config, memory, draft);
  }
  for (const cursor of request.isEnd ? [] : cursorsIn(request, finder, memory)) {
    cursor.replay = { from: request.segment, sinceMs: request.sinceMs, table, assembler: new Assembler() };
    finder.look(cursor.main.reading?.key ?? '');
  }
  return { throughId, table, discards: isFromStart(request) };
}

function empty(table: Table, config: Config, memory: Memory, draft: Draft): void {
  const targets = new Set(mustBeEmptied(table).map(({ target }) => target));
  const origin = { segment: 'reposition', line: 0, format: 'native' } as const;
  const ops = [...targets].flatMap((target) => {
    // Any entry that fills the target knows its keys. One that has left the configuration is the user's to drop.
    const entry = config.tables.find((one) => one.target === target);
    return entry ? [scanOf(new Mapping(table.state, entry, 0), 'truncate', origin)] : [];
  });
  if (targets.size === 0) return;
  memory.last = { ...memory.last, id: (memory.last?.id ?? 0) + 1 };
  draft.add({ id: memory.last.id, replay: true }, '', ops);
  table.state = { ...table.state, filled: table.state.filled.filter(({ target }) => !targets.has(target)) };
  memory.tables.keep();
}
