import { expect, test } from 'vitest';
import { traitsOf } from '../../lib/pipeline/formats/registry.ts';
import { convert } from '../../lib/pipeline/schema/types.ts';

test.each([
  ['timestamp(ms)', 'csv', '20240131120000'],
  ['timestamp(us)', 'native', 20240131120000],
  ['timestamp(ms)', 'csv', '31012024120000'],
  ['timestamp(ms)', 'csv', '202401311200'],
  ['timestamp(us)', 'csv', '20240131120000123'],
  ['timestamp(ms)', 'native', 20240131],
  ['timestamp(ms)', 'csv', '1700000000'],
  ['timestamp(us)', 'debezium', 1706702400000],
  ['timestamp(ns)', 'debezium', { N: '1706702400123456' }],
  ['date', 'native', 240131],
  ['date', 'native', 202401],
  ['date', 'maxwell', '2024031'],
  ['decimal(2)', 'debezium', '1234'],
  ['binary', 'csv', 'aBcD'],
  ['binary', 'native', '0x00ff00'],
])('%s from %s has two readings of %j', (type, format, value) => {
  expect(() => convert(value, type, traitsOf(format), 'c')).toThrow(/column c .* it may be/);
});

test.each([
  ['timestamp(ms)', 'csv', '1706702400000', '2024-01-31T12:00:00.000Z'],
  ['timestamp(ms)', 'csv', '20240131', '2024-01-31T00:00:00.000Z'],
  ['timestamp(ms)', 'debezium', 0, '1970-01-01T00:00:00.000Z'],
  ['timestamp(ms)', 'debezium', 1728000000, '1970-01-21T00:00:00.000Z'],
  ['timestamp(ms)', 'debezium', 197610101000, '1976-04-06T03:41:41.000Z'],
  ['timestamp(ms)', 'debezium', 253402300799000, '9999-12-31T23:59:59.000Z'],
  ['date', 'native', 20240131, '2024-01-31'],
  ['date', 'debezium', 19753, '2024-01-31'],
  ['date', 'debezium', 2932896, '9999-12-31'],
  ['decimal(2)', 'debezium', '123', 123],
  ['binary', 'csv', 'deadbeef', { B: '3q2+7w==' }],
])('%s from %s has one reading of %j', (type, format, value, converted) => {
  expect(convert(value, type, traitsOf(format), 'c')).toEqual(converted);
});
