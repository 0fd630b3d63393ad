import { GetObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { TrailError } from '../../base/errors.ts';
import { fromAttributes } from '../../base/values/dynamodb-json.ts';
import { isObject } from '../../base/values/json.ts';
import { isObjectOf, lostValue, pointerIn, valueIn } from '../../base/values/pointer.ts';
import type { Row, Value } from '../../base/values/value.ts';
import { nameOf } from './clients.ts';
import { s3Client } from './s3.ts';

let sharedClient: S3Client | undefined;

/**
 * Reads back a value that `largeValues: s3` has moved to a bucket, and checks it against its hash. `attribute` is the map
 * `{ s3, bytes, sha256 }`, plain or in DynamoDB's notation. Text comes as a string and binary as bytes. A map, list or
 * set comes as a `Value`, in which a number keeps every digit.
 */
export async function readLargeValue(
  attribute: unknown,
  client?: Pick<S3Client, 'send'>,
): Promise<string | Uint8Array | Value> {
  const isPlain = isObject(attribute) && 's3' in attribute;
  const pointer =
    isObject(attribute) &&
    pointerIn(isPlain ? { M: attribute as Row } : 'M' in attribute ? fromAttributes({ attribute }).attribute : null);
  if (!pointer || pointer.bucket === undefined)
    throw new TrailError('usage', 'this is no map { s3, bytes, sha256 } of a large value', {
      remedy: 'A value that fits is in the item itself.',
    });
  const command = new GetObjectCommand({ Bucket: pointer.bucket, Key: pointer.key });
  const object = await (client ?? defaultClient()).send(command).catch((error: unknown) => {
    if (nameOf(error) !== 'NoSuchKey') throw error;
  });
  const body = object?.Body && Buffer.from(await object.Body.transformToByteArray());
  if (!isObjectOf(pointer, body)) throw lostValue(pointer);
  return pointer.key.endsWith('.bin') ? body : valueIn(pointer, body);
}

function defaultClient(): S3Client {
  sharedClient ??= s3Client();
  return sharedClient;
}
