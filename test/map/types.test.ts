import { expect, test } from 'vitest';
import { traitsOf } from '../../lib/pipeline/formats/registry.ts';
import { checkStorable, convert } from '../../lib/pipeline/schema/types.ts';

test.each([
  ['number', 'dms', ' 008300.00 ', 8300],
  ['number', 'dms', '12345678901234567890.5', { N: '12345678901234567890.5' }],
  ['string', 'native', { N: '12345678901234567890' }, '12345678901234567890'],
  ['boolean', 'dms', 'Y', true],
  ['binary', 'dms', '00FF', { B: 'AP8=' }],
  ['binary', 'maxwell', '00FF', { B: '00FF' }],
  ['json', 'wal2json', '{"n":9007199254740993}', { M: { n: { N: '9007199254740993' } } }],
  ['decimal(2)', 'debezium', 'ME8=', 123.67],
  ['decimal(2)', 'debezium', '123.67', 123.67],
  ['decimal(2)', 'dms', '1234', 1234],
  ['date', 'debezium', -1, '1969-12-31'],
  ['date', 'goldengate', '1993-11-03:07:51:35', '1993-11-03'],
  ['date', 'dms', '03-NOV-1993', '1993-11-03'],
  ['timestamp(us)', 'debezium', -1, '1969-12-31T23:59:59.999999Z'],
  ['timestamp(ns)', 'debezium', { N: '1704067200123456789' }, '2024-01-01T00:00:00.123456789Z'],
  ['timestamp(ms)', 'wal2json', '2024-01-01 05:30:00.123456+05:30', '2024-01-01T00:00:00.123456Z'],
  ['timestamp(ms)', 'wal2json', 'Sun Apr 26 16:23:59 2020', '2020-04-26T16:23:59.000Z'],
])('%s from %s reads %j', (type, format, value, converted) => {
  expect(convert(value, type, traitsOf(format), 'c')).toEqual(converted);
});

test.each([
  ['number', '1,234'],
  ['number', '0x1F'],
  ['boolean', 'maybe'],
  ['date', '01/02/2024'],
  ['date', '2023-02-29'],
  ['date', '45322'],
  ['date', '03-NOV-93'],
  ['json', '{'],
])('%s does not guess at %j', (type, value) => {
  expect(() => convert(value, type, traitsOf('dms'), 'price')).toThrow(/column price/);
});

test.each([[{ N: '1'.repeat(39) }], [1e126], [{ L: [1e-131] }], ['\ud800']])('DynamoDB cannot store %j', (value) => {
  expect(() => checkStorable(value, 'c')).toThrow(/cannot store/);
});
