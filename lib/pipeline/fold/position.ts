/** The place of an item's last change in the order of planning, which only rises. */
export interface ItemPosition {
  /** A fresh stack may take over filled targets, and the position that another gave then counts as none. */
  readonly deployment: string;
  /** The transaction's number. */
  readonly id: number;
  /** The version of the table's schema that the item has. One transaction may hold several. */
  readonly version: number;
  readonly timeMs?: number;
  readonly csn?: string;
  readonly xid?: string;
}

/** A CSN or an XID may be of any length, and one that is longer than this is left out. */
export const MOST_ID_BYTES = 40;

const RADIX = 36;

export function printPosition({ deployment, id, version, timeMs, csn, xid }: ItemPosition): string {
  const short = (text: string | undefined): string =>
    text && Buffer.byteLength(JSON.stringify(text)) <= MOST_ID_BYTES + 2 ? text : '';
  const time = timeMs === undefined ? '' : Math.floor(timeMs).toString(RADIX);
  return `${deployment} ${id.toString(RADIX)} ${version.toString(RADIX)} ${time} ${short(csn)} ${short(xid)}`;
}

/** Undefined if the item has no position in this deployment. */
export function parsePosition(text: unknown, deployment: string | undefined): ItemPosition | undefined {
  const [own, id = '', version = '', time, csn, ...xid] = typeof text === 'string' ? text.split(' ') : [];
  if (own === undefined || own !== deployment) return undefined;
  return {
    deployment,
    id: Number.parseInt(id, RADIX),
    version: Number.parseInt(version, RADIX),
    timeMs: time ? Number.parseInt(time, RADIX) : undefined,
    csn: csn || undefined,
    xid: xid.join(' ') || undefined,
  };
}
