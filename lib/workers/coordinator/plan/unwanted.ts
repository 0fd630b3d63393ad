import { TrailError } from '../../../base/errors.ts';
import type { TrailSettings } from '../../../config/trail-settings.ts';
import { compareCsns } from '../../../pipeline/formats/csn.ts';
import { traitsOf } from '../../../pipeline/formats/registry.ts';
import type { CursorView } from '../../../pipeline/read/cursor.ts';
import { rankOf } from '../../../pipeline/read/order.ts';
import type { Committed } from '../../../pipeline/read/transaction.ts';

/** True for a transaction that this site made, that comes before the start of a replay, or that a snapshot holds. */
export function isUnwanted(
  committed: Committed,
  { order, replay }: Pick<CursorView, 'order' | 'replay'>,
  { afterCsn }: TrailSettings,
  site: string | undefined,
): boolean {
  const { mark, place } = committed;
  if (mark.origin !== undefined && mark.origin === site) return true;
  const { sinceMs = 0, from, commitsFrom } = replay ?? {};
  if ((mark.timeMs ?? Number.POSITIVE_INFINITY) < sinceMs) return true;
  if (commitsFrom !== undefined && from !== commitsFrom && rankOf(place.segment, order) < rankOf(commitsFrom, order))
    return true;
  return afterCsn !== undefined && !traitsOf(place.format).isExport && isInSnapshot(committed, String(afterCsn));
}

function isInSnapshot({ mark, lastCsn, place }: Committed, afterCsn: string): boolean {
  const csn = mark.csn ?? lastCsn;
  const order = csn === undefined ? undefined : compareCsns(csn, afterCsn);
  if (order !== undefined && order > 0) return false;
  if (order !== undefined && mark.csn !== undefined && !mark.csnIsEarly) return true;
  const [why, remedy] =
    mark.csn === undefined
      ? ['it has no CSN', 'Have the capture tool write the CSN']
      : order === undefined
        ? [`its CSN, ${csn}, is of another form`, 'Write `afterCsn` as the trail writes its CSNs']
        : ['the record gives the place of the change, and not of its commit', 'Set `debezium.transactions`'];
  throw new TrailError('ambiguous', `nothing shows whether this was committed after ${afterCsn}: ${why}`, {
    place,
    remedy: `${remedy}. Or remove \`afterCsn\`, and let \`conflicts: upsert\` take up the overlap.`,
  });
}
