// Where the extract function finds its database.
import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import * as z from 'zod';
import { TrailError } from '../../base/errors.ts';
import { type Address, addressOf } from '../../extract/postgres/address.ts';
import type { ExtractWiring } from './wiring.ts';

const text = z.string().min(1).optional();

/** As RDS writes it. One that RDS manages has only the user and the password. */
const SECRET = z.object({
  username: text,
  password: text,
  host: text,
  port: z.union([z.string(), z.number()]).default(5432),
  dbname: z.string().default('postgres'),
  ca: text,
});

export async function readAddress(client: SecretsManagerClient, { secret, url }: ExtractWiring): Promise<Address> {
  const { SecretString = '' } = await client.send(new GetSecretValueCommand({ SecretId: secret }));
  return addressInSecret(SecretString, url);
}

/** No error quotes the secret. */
export function addressInSecret(secret: string, url: string | undefined): Address {
  if (/^\s*postgres/i.test(secret)) return addressOf(secret);
  const { data } = SECRET.safeParse(jsonOf(secret));
  const own = data?.host && `postgres://${data.host}:${data.port}/${encodeURIComponent(data.dbname)}`;
  const where = url ?? own;
  if (data && where) return addressOf(where, { user: data.username, password: data.password, ca: data.ca });
  throw new TrailError('configuration', data ? 'the secret has no host' : 'the secret is neither a URL nor JSON', {
    remedy: 'Give it username and password, and either host, port and dbname or the prop extract.url.',
  });
}

function jsonOf(secret: string): unknown {
  try {
    return JSON.parse(secret);
  } catch {
    return undefined;
  }
}
