// Spark once counted the days before October 1582 by the Julian calendar, and still does when it is told to.
import type { DataType } from './data-type.ts';

/** The kinds of value that a file's metadata shows to be counted so. Its INT96 timestamps changed a release later. */
export function julianKindsOf(metadata: ReadonlyMap<string, string | undefined>): DataType['kind'][] {
  const version = metadata.get('org.apache.spark.version') ?? '';
  if (/^[12]\./.test(version) || metadata.has('org.apache.spark.legacyDateTime')) return ['date', 'timestamp'];
  return version.startsWith('3.0.') || metadata.has('org.apache.spark.legacyINT96') ? ['timestamp'] : [];
}
