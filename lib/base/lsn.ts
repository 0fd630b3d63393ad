// A place in PostgreSQL's log is one number, which the server spells as two hexadecimal halves, such as `0/16B3748`.

export function parseLsn(text: string): bigint {
  const [high = '', low = ''] = text.split('/');
  return BigInt(`0x${high}${low.padStart(8, '0')}`);
}

export function printLsn(lsn: bigint): string {
  return [lsn >> 32n, lsn & 0xffff_ffffn].map((half) => half.toString(16).toUpperCase()).join('/');
}
