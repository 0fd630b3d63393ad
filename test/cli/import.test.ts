import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { importParameters } from '../../lib/cli/import/import.ts';
import { insert, remove, update } from '../kit/records.ts';
import { Site } from '../kit/site.ts';

function imported(...texts: string[]) {
  const result = importParameters(texts.map((text, index) => ({ name: `r${index + 1}.prm`, text })));
  return { ...result, config: parse(result.yaml) };
}

test.each([
  ['', { thread: { range: 1 }, ignore: ['truncate'] }],
  [', keycols (Key_No), colmap (usedefaults, key_no = "Id")', { key: ['Id'], rename: { Id: 'key_no' } }],
  [', COLMAP (a = a, c = b)', { columns: ['a', 'b'], rename: { b: 'c' } }],
  [" WHERE (a = 'it''s -- so' AND (n = -1.5 OR n = @NULL))", { where: { a: ["it's -- so"], n: [-1.5, null] } }],
  [`, FILTER (@STREQ (a, "x")), FILTER (@VALONEOF (b, 'y', 'z'))`, { where: { a: ['x'], b: ['y', 'z'] } }],
  [
    ', HANDLECOLLISIONS',
    { conflicts: { insertExists: 'overwrite', updateMissing: 'ignore', deleteMissing: 'ignore' } },
  ],
  [
    ', REPERROR (DEFAULT, DISCARD), REPERROR (-1, ABEND)',
    { onError: 'discard', conflicts: { insertExists: 'abend', deleteMissing: 'ignore' } },
  ],
  [
    `, COMPARECOLS (ON UPDATE ALL, ON DELETE ALL), -- both
     RESOLVECONFLICT (UPDATEROWEXISTS, (stock, USEDELTA, COLS (qty)), (DEFAULT, USEMAX (at))), &
     RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE)) RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, DISCARD))`,
    {
      conflicts: {
        delta: ['qty'],
        latest: 'at',
        updateMissing: 'insert',
        deleteMissing: 'ignore',
        deleteMismatch: 'abend',
      },
    },
  ],
  ...['lookup.qty - (BEFORE.qty - qty)', '@GETVAL (lookup.qty) + qty - @BEFORE (qty)'].map((sum) => [
    `, COLMAP (USEDEFAULTS, qty = @COMPUTE (${sum})), SQLEXEC (ID lookup, QUERY "select qty from t where id = :p", PARAMS (p = id))`,
    { conflicts: { delta: ['qty'] } },
  ]),
])('translates a MAP with %j', (options, entry) => {
  const { config, problems } = imported(`comment it's a test\r\nMap s.t, Target s.t${options};`);

  expect(problems).toEqual([]);
  expect(config.tables).toMatchObject([{ source: 's.t', target: 's.t', ...entry }]);
});

test.each([
  ['MAP s.t, TARGET s.t,\nCOLMAP (a = @UPPER (b));', 'r1.prm:2: COLMAP computes a'],
  ["MAP s.t, TARGET s.t, COLMAP (USEDEFAULTS, a = 'constant');", 'COLMAP computes a'],
  ['MAP s.t, TARGET s.t, WHERE (a > 1);', 'the filter is more than'],
  ['MAP s.t, TARGET s.t, WHERE (a = 1 OR b = 1);', 'the filter is more than'],
  [
    "MAP s.t, TARGET s.t, SQLEXEC (ID l, QUERY 'select qty from t'), COLMAP (qty = @COMPUTE (l.qty + (BEFORE.qty - qty)));",
    'SQLEXEC does more',
  ],
  ['MAP s.t, TARGET s.t, RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMIN (a)));', 'USEMIN'],
  ['MAP s.t, TARGET s.t, INSERTALLRECORDS;', 'INSERTALLRECORDS has no counterpart'],
  ['SETENV (A = 1\nIGNOREDELETES\nMAP s.t, TARGET s.t;', 'r1.prm:1: SETENV cannot be read'],
  ['OBEY other.prm\nMAP s.t, TARGET s.t;', 'r1.prm:1: OBEY'],
  ['MAP s.t, TARGET s.t\nMAP s.u, TARGET s.u;', 'r1.prm:1: MAP cannot be read: it lacks its semicolon'],
  ['ALLOWDUPTARGETMAP\nMAP s.t, TARGET s.t;\nMAP s.t, TARGET s.t, THREAD (2);', 'r1.prm:3: s.t already goes to s.t'],
])('names what it cannot translate in %j', (text, message) => {
  expect(imported(text).problems.join('\n')).toContain(message);
});

test.each([
  'USERID ggs, PASSWORD hunter2',
  "userid ggs, &\n password\n hunter2;(hunter2'",
  'FROB x PASSWORD hunter2',
  'SETENV (PW = "hunter2")',
])('never prints the password in %j', (login) => {
  const result = imported(`${login}\nMAP s.t, TARGET s.t;`);

  expect(JSON.stringify(result)).not.toMatch(/hunter/i);
  expect(result.config.tables).toHaveLength(1);
});

test('files that share a table by range become one thread setting, and a missing or doubled range is reported', () => {
  const part = (n) => `MAP s.t, TARGET s.t, FILTER (@RANGE (${n}, 3, owner));`;

  expect(imported(part(2), part(1), part(3))).toMatchObject({
    problems: [],
    config: { threads: 3, tables: [{ thread: { range: '1-3', by: ['owner'] } }] },
  });
  expect(imported(part(1), part(3), part(3)).problems).toEqual([
    'r1.prm:1: range 2 of 3 of s.t is missing',
    'r3.prm:1: range 3 of 3 of s.t is doubled',
  ]);
});

test('a wildcard for inserts and deletes, and one table for updates, keep all three for that table', async () => {
  const { config, problems } = imported(`ALLOWDUPTARGETMAP
    MAPEXCLUDE shop.tmp*
    IGNOREUPDATES
    MAP shop.*, TARGET shop.*, KEYCOLS (id);
    GETUPDATES
    IGNOREINSERTS
    IGNOREDELETES
    MAP shop.stock, TARGET shop.stock, SQLEXEC (ID l, QUERY 'SELECT qty FROM stock'), COLMAP (USEDEFAULTS, qty = @COMPUTE (l.qty - (BEFORE.qty - qty)));`);
  const site = new Site(config);
  const story = (table) => [
    [1, 2].map((id) => insert(table, { id, qty: 20 })),
    update(table, { id: 1, qty: 9 }, { qty: 5 }),
    remove(table, { id: 2 }),
  ];
  site.segment(1, ['shop.stock', 'shop.other', 'shop.tmp1'].map(story));

  await site.apply();

  expect(problems).toEqual([]);
  await site.expectRows('shop.stock', [{ id: 1, qty: 16 }]);
  await site.expectRows('shop', [{ id: 1, qty: 20 }]);
});
