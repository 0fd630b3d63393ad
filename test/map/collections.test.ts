import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseArrayText } from '../../lib/base/values/array-text.ts';
import { fromAttributes } from '../../lib/base/values/dynamodb-json.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { PLAIN } from '../../lib/pipeline/formats/traits.ts';
import { convert } from '../../lib/pipeline/schema/types.ts';
import { ddl, insert, remove, update, upTo } from '../kit/records.ts';
import { entry, siteWith } from '../kit/site.ts';

const T = 's.t';
const LONG = '12345678901234567890.123456789012345678';
const L = (...members) => ({ L: members });

test.each([
  ['list', '{a,"b, c",NULL,"NULL",null,""}', L('a', 'b, c', null, 'NULL', null, '')],
  ['list', String.raw` { "q\"\\" , two words ,\NULL,end\ } `, L('q"\\', 'two words', 'NULL', 'end ')],
  ['list', '[0:1][-1:-1]={{007},{t}}', L(L('007'), L('t'))],
  ['list', '{}', L()],
  ['list', `[1,"a",{"b":${LONG}}]`, L(1, 'a', { M: { b: { N: LONG } } })],
  ['list', 'null', null],
  ['list(number)', `{{3,1.50},{NULL,${LONG}}}`, L(L(3, 1.5), L(null, { N: LONG }))],
  ['list(number)', L('1e3', 2), L(1000, 2)],
  ['set', '{b,a,NULL,b,""}', { SS: ['', 'a', 'b'] }],
  ['set', L(10, '10', '010'), { SS: ['010', '10'] }],
  ['set', '{NULL}', null],
  ['set', L(), null],
  ['set(number)', `[10,"1.0",1,${LONG},-0,0,1e-7]`, { NS: ['0', '0.0000001', '1', '10', LONG] }],
])('%s reads %j', (type, value, expected) => {
  expect(convert(value, type, PLAIN, 'c')).toEqual(expected);
});

test.each([
  ['list', ['a,b', '{a', '{a}}', '{a,}', '{,}', '{"a}', '{"a"b}', '{a"b"}', '{a\\', '{"a":1}', '"a"', 5, { M: {} }]],
  ['list', ['[1,', '[1:2]{a,b}', `${'{'.repeat(100_000)}${'}'.repeat(100_000)}`]],
  ['list(number)', ['{NaN}', '{""}', '{"1,234"}', L(true), L({ M: {} })]],
  ['set', ['{{a},{b}}', L(true), L({ B: 'AA==' })]],
  ['set(number)', ['{a}']],
])('%s refuses what is no array of its kind (%#)', (type, values) => {
  for (const value of values) expect(() => convert(value, type, PLAIN, 'c')).toThrow(/column c .* cannot be read as/);
});

test('any text comes back from the quotes that PostgreSQL gives it', () => {
  const isBare = (text) => !/^$|^null$|[{},"\\ \t\n\r\v\f]/i.test(text);
  const spell = (text) => (text === null ? 'NULL' : isBare(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`);
  const member = fc.option(fc.string({ unit: fc.constantFrom(...'{},"\\ \n\u00a0é😀[]=', 'null') }));

  fc.assert(
    fc.property(fc.array(member), (members) => {
      expect(parseArrayText(`{${members.map(spell).join()}}`)).toEqual(members);
    }),
  );
});

test('a set from DynamoDB is in the order of one from a trail', () => {
  expect(fromAttributes({ s: { SS: ['b', 'a'] }, n: { NS: ['10', '9.0'] } })).toEqual({
    s: { SS: ['a', 'b'] },
    n: { NS: ['9', '10'] },
  });
});

test.each([
  [{ types: { ID: 'set' } }, /key column id cannot be a set/],
  [{ types: { v: 'list' }, where: { v: 'a' } }, /only ask whether a list is NULL/],
])('%j is refused', (settings, message) => {
  expect(() => parseConfig({ tables: [entry(settings)] })).toThrow(message);
});

test.each([[['id']], ['none']])('with the key %j, a set matches in any order and spelling', async (key) => {
  const site = siteWith({ key, types: { s: 'set', n: 'set(number)' } }, { conflicts: 'strict' });
  site.segment(
    1,
    [1, 2].map((id) => insert(T, { id, s: '{b,a}', n: [2, 1] })),
    insert(T, { id: 3, s: '{}', n: null }),
  );
  await site.apply();
  site.segment(
    2,
    update(T, { id: 1, s: ['a', 'b', 'a'], n: '{1.0,2}' }, { id: 1, s: [], n: '{10,9}' }),
    remove(T, { id: 3, s: [], n: '{NULL}' }),
    ddl(T, 'renameColumn', 's', { to: 'tags' }),
  );

  await site.apply();

  await site.expectRows('t', [
    { id: 1, n: [9, 10] },
    { id: 2, tags: ['a', 'b'], n: [1, 2] },
  ]);
  await site.run(0, 'verify', T, '--source', site.write('export.csv', 'id,tags,n\n1,{},"{10,9}"\n2,"{b,a}","{2,1}"\n'));
  await site.run(0, 'repair', T, ...site.exported({ id: 2, tags: ['c'], n: [1] }));
  await site.expectRows('t', [{ id: 2, tags: ['c'], n: [1] }]);
});

test('a conflict record shows both sets, and a new column takes its default as one', async () => {
  const site = siteWith({ types: { s: 'set', l: 'list(number)', e: 'list' } });
  site.segment(
    1,
    insert(T, { id: 1, s: '{a}' }),
    update(T, { id: 1, s: '{b}' }, { s: '{d,c}' }),
    ddl(T, 'addColumn', 'l', { default: '{1,NULL}' }),
  );
  await site.apply();

  await site.run(0, 'alter', T, '--add', 'e', '--default', '{}');
  await site.apply();

  await site.expectRows('t', [{ id: 1, s: ['c', 'd'], l: [1, null], e: [] }]);
  expect(await site.json('conflicts')).toMatchObject([{ found: { s: ['a'] }, change: { after: { s: ['c', 'd'] } } }]);
});

test('what DynamoDB would refuse in a set is refused', async () => {
  const site = siteWith({ types: { s: 'set', n: 'set(number)' }, onError: 'discard' });
  site.segment(
    1,
    insert(T, { id: 1, n: `{${LONG}9}` }),
    insert(T, { id: 2, s: ['\ud800'] }),
    insert(T, { id: 3, s: upTo(410, (n) => String(n).padEnd(1000, 'x')) }),
  );

  await site.apply();

  await site.expectRows('t', []);
  expect((await site.json('conflicts')).map(({ kind }) => kind).sort()).toEqual([
    'badValue',
    'badValue',
    'itemTooLarge',
  ]);
});

test("a row hook sees a set, and the one that it returns is put in a set's one form", async () => {
  const site = siteWith({ types: { n: 'set(number)' } }, { hooks: 'hooks.ts' });
  site.write(
    'hooks.ts',
    "export const row = ({ proposed }) => ({ ...proposed, m: { NS: [...proposed.n.NS, '1.0', '0'] } });",
  );
  site.segment(1, insert(T, { id: 1, n: '{2,1}' }));

  await site.apply();

  await site.expectRows('t', [{ id: 1, n: [1, 2], m: [0, 1, 2] }]);
});

test("under list, a snapshot's text and a log's numbers stop before they mix", async () => {
  const trails = [
    { prefix: 'load/', table: T },
    { prefix: 'log/', after: 'load/' },
  ];
  const site = siteWith({ types: { id: 'number', v: 'list' } }, { trails });
  site.write('trail/load/t.csv', 'id,v\n1,{}\n2,"{1,2}"\n');
  site.segmentIn('log', 1, insert(T, { id: 3, v: [] }), insert(T, { id: 4, v: [1, 2] }));
  expect(await site.apply(1)).toMatch(/:2: mixedTypes.*v: list\(number\)/s);

  site.configure({ trails, tables: [entry({ types: { id: 'number', v: 'list(number)' } })] });
  await site.run(0, 'reposition', '--to', 'start', '--table', T);
  await site.apply();

  await site.expectRows(
    't',
    upTo(4, (id) => ({ id, v: id % 2 ? [] : [1, 2] })),
  );
});
