import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';
import { loopbackEnvironment } from '../loopback.ts';

const VERSION = '5.1.22';
const FOLDER = resolve('.moto/env');
const PYTHON = `${FOLDER}/bin/python`;

/** A request, with the access key that signed it. Each function is given its own name as its key. */
export interface Call {
  caller: string;
  service: string;
  method: string;
  url: URL;
  operation?: string;
  body: Buffer;
}

function install() {
  const marker = `${FOLDER}/moto-${VERSION}`;
  if (existsSync(marker)) return;
  const has = (tool) => spawnSync(tool, ['--version']).status === 0;
  const run = (tool, ...args) => execFileSync(tool, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  rmSync(FOLDER, { recursive: true, force: true });
  if (has('micromamba')) {
    run(
      'micromamba',
      'create',
      '-qy',
      '-p',
      FOLDER,
      '-c',
      'conda-forge',
      '--override-channels',
      `moto=${VERSION}`,
      'flask',
      'flask-cors',
    );
  } else if (has('uv')) {
    run('uv', 'venv', FOLDER);
    run('uv', 'pip', 'install', '--python', PYTHON, `moto[server]==${VERSION}`);
  } else {
    run('python3', '-m', 'venv', FOLDER);
    run(PYTHON, '-m', 'pip', 'install', `moto[server]==${VERSION}`);
  }
  writeFileSync(marker, '');
}

/** Starts moto for a test file, behind a proxy that records each call, and points this process at it. */
export function useMoto(): Call[] {
  const calls: Call[] = [];
  let moto: ReturnType<typeof spawn>;
  let port: number;
  const proxy = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const [, caller, service] = /Credential=([^/]+)\/[^/]+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? '') ?? [];
    const operation = String(headers['x-amz-target'] ?? '').split('.')[1];
    calls.push({ caller, service, method, url: new URL(url, 'http://localhost'), operation, body });
    const { expect: _, 'transfer-encoding': __, ...rest } = headers;
    request(
      { host: '127.0.0.1', port, method, path: url, headers: { ...rest, 'content-length': body.length } },
      (reply) => {
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      },
    )
      .on('error', () => outgoing.destroy())
      .end(body);
  });
  beforeAll(async () => {
    install();
    for (const name of Object.keys(process.env))
      if (/^AWS_|^(?:https?|all)_proxy$/i.test(name)) delete process.env[name];
    const env = { ...process.env, ...loopbackEnvironment() };
    moto = spawn(PYTHON, [resolve('test/kit/moto/serve.py')], {
      env,
      stdio: ['ignore', 'pipe', process.env.MOTO_LOG ? 'inherit' : 'ignore'],
    });
    port = Number(String((await once(moto.stdout, 'data'))[0]));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    Object.assign(process.env, loopbackEnvironment((proxy.address() as { port: number }).port));
  });
  afterAll(() => {
    moto?.kill();
    proxy.close();
  });
  return calls;
}
