import { expect, test } from 'vitest';
import { addressInSecret } from '../../lib/backends/aws/secret.ts';
import { addressOf } from '../../lib/extract/postgres/address.ts';
import { printerOf } from '../../lib/extract/postgres/values.ts';

const partsOf = async ({ client: { host, port, user, database, password } }) => [
  host,
  port,
  user,
  database,
  await password(),
];

test.each([
  ['postgres://ann:p%40ss%2F@db:6000/my%20shop', {}, ['db', 6000, 'ann', 'my shop', 'p@ss/']],
  [' POSTGRESQL://ann:p@ss@[::1]/shop\n', {}, ['::1', 5432, 'ann', 'shop', 'p@ss']],
  ['postgres://ann:p@db/a%24b%2B', {}, ['db', 5432, 'ann', 'a$b+', 'p']],
  ['postgres://db/shop?user=ann&password=p', {}, ['db', 5432, 'ann', 'shop', 'p']],
  ['postgres://ann@/shop?host=/run/postgresql', { PGPASSWORD: 'p' }, ['/run/postgresql', 5432, 'ann', 'shop', 'p']],
  ['postgres:///shop', { PGHOST: 'db', PGPORT: '1', PGUSER: 'ann', PGPASSWORD: 'p' }, ['db', 1, 'ann', 'shop', 'p']],
])('%j is read as libpq would', async (url, env, parts) => {
  expect(await partsOf(addressOf(url, {}, env))).toEqual(parts);
});

test.each([
  'host=db password=sesame',
  'mysql://ann:sesame@db/shop',
  'postgres://ann:1/sesame@db/shop',
  'postgres://ann:1?sesame@db/shop',
  'postgres://ann:1#sesame@db/shop',
  'postgres://ann:sesame%@db/shop',
  'postgres://ann:sesame%ff@db/shop',
  'postgres://ann:sesame@db:port/shop',
  'postgres://ann:sesame@db/shop?sslmode=sesame',
])('%s is refused, and not quoted', (url) => {
  expect(() => addressOf(url, {}, {})).toThrow(/^the database's URL cannot be read: (?!.*sesame)/);
});

test("a host of RDS is trusted by Amazon's authorities, and must offer TLS", () => {
  const [rds, other] = ['shop.abc.eu-west-1.rds.amazonaws.com', 'db'].map((host) =>
    addressOf(`postgres://${host}/shop`, {}, {}),
  );

  expect(rds).toMatchObject({
    mayBePlain: false,
    client: { ssl: { rejectUnauthorized: true, ca: expect.any(Array) } },
  });
  expect(other).toMatchObject({ mayBePlain: true, client: { ssl: { rejectUnauthorized: true, ca: undefined } } });
});

test("a server must offer TLS if the system's authorities are named", () => {
  expect(addressOf('postgres://db/shop?sslrootcert=system', {}, {}).mayBePlain).toBe(false);
});

test("a secret's member of the wrong type is named", () => {
  expect(() => addressInSecret('{"host":"db","dbname":null,"password":1}', undefined)).toThrow('has a password that');
});

test.each([
  ['postgres://ann:p%23@db/shop', undefined],
  ['{"username":"ann","password":"p#","host":"db","port":5432,"dbname":"shop","engine":"postgres"}', undefined],
  ['{"username":"ann","password":"p#"}', 'postgres://db/shop'],
])('the secret %s gives the address', async (secret, url) => {
  expect(await partsOf(addressInSecret(secret, url))).toEqual(['db', 5432, 'ann', 'shop', 'p#']);
});

test.each(['sesame', '{"password":sesame}', '{"password":"sesame"}'])(
  'the secret %s is refused, and not quoted',
  (secret) => {
    expect(() => addressInSecret(secret, undefined)).toThrow(/^the secret (?!.*sesame)/);
  },
);

test('money is scaled by the digits of its own currency', () => {
  const moneyWith = (digits) => JSON.parse(printerOf({ base: 790, depth: 0, delimiter: ',' }, digits)('-$1,575.00'));

  expect([0, 2, 3].map(moneyWith)).toEqual([-157_500, -1575, -157.5]);
});
