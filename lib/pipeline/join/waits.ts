import { isNextOf, shareOf } from './gathering.ts';
import type { Heads, Join, JoinContext } from './join.ts';
import type { Wait } from './lane.ts';
import type { Member } from './member.ts';
import { folderOf } from './topics.ts';

/** What the lanes wait for, once none can move. A row whose END is only queued behind another waits for nothing. */
export function waitsOf(join: Join, topic: string, heads: Heads, context: JoinContext): Map<Member, Wait> {
  const waits = new Map<Member, Wait>();
  let firstEndMs = Number.POSITIVE_INFINITY;
  for (const gathering of join.open) {
    const end = heads.ends.find(({ event }) => event.xid === gathering.xid);
    const rows = join.rowsOf(gathering, heads);
    const share = join
      .lacking(gathering, context)
      .find((one) => !rows.some((row) => isNextOf(one, gathering, row.event)));
    if (!end || !share) continue;
    const trails = context.members.filter(({ lane }) => {
      const { head, notes } = lane;
      return head?.event.type === 'change'
        ? shareOf(gathering, head.event) === share
        : isOf(notes.last?.collection, share.collection);
    });
    const timeMs = end.event.mark.timeMs ?? gathering.mark?.timeMs;
    const folder = folderOf(
      topic,
      share.collection,
      trails.map(({ trail }) => trail),
    );
    waits.set(end.member, { topic: folder, xid: gathering.xid, timeMs });
    firstEndMs = Math.min(firstEndMs, timeMs ?? 0);
  }
  const open = new Set(join.open.map(({ xid }) => xid));
  for (const { member, event } of heads.rows) {
    const { xid = '', mark } = event;
    if (!open.has(xid) && (mark?.timeMs ?? 0) < firstEndMs) waits.set(member, { topic, xid, timeMs: mark?.timeMs });
  }
  return waits;
}

/** A row names its database, and an END may not. */
function isOf(own: string | undefined, collection: string): boolean {
  return own !== undefined && `.${own}`.endsWith(`.${collection}`);
}
