import type { Hooks } from '../../../base/hooks.ts';
import { findName } from '../../../config/names.ts';
import type { DdlChange } from '../../formats/event.ts';
import type { Sighting } from '../../schema/sighting.ts';
import type { Table } from '../table.ts';
import { type Answers, REMEDIES } from './questions.ts';
import { hasSeen } from './repeats.ts';

/** A hook's names do not follow DDL as a setting's do, so it would take the column for NULL from then on. */
export function checkHookReads(
  { change }: Hooks,
  { state }: Table,
  ddl: DdlChange,
  sighting: Sighting,
  answers: Answers,
): void {
  const read = change?.reads?.(ddl.table) ?? [];
  const gone = ddl.changes.find(
    ({ action, column }) => (action === 'renameColumn' || action === 'dropColumn') && findName(read, column),
  );
  if (!gone || hasSeen(state, ddl, sighting)) return;
  const message = `this DDL takes away the column ${gone.column}, which the change hook reads`;
  answers.confirm(state.source, sighting, message, REMEDIES.hookReads);
}
