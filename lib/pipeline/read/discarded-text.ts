import { sha256Of } from '../../base/hash.ts';

const DISCARDED_TEXT_BYTES = 64 * 1024;

/** What a discard's record keeps of a record that cannot be read. */
export function textToRecord(record: Buffer): string {
  const text = record.toString('utf8', 0, DISCARDED_TEXT_BYTES);
  if (record.length <= DISCARDED_TEXT_BYTES) return text;
  return `${text} [cut: ${record.length} bytes in all, sha256 ${sha256Of(record)}]`;
}
