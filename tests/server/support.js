import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';

import { Runtime } from 'runsdk';

import { cli, until } from '../../bindings/node/test/mcp/support.js';
import { startPostgres } from './database.js';
import { checkExchange } from './openapi.js';
import { tlsProxy } from './proxy.js';

export { until };
export const root = join(import.meta.dirname, '../..');
export const WRITE = 'await files.write(input, "text"); return "written";';

/** With this setting every site is on PostgreSQL behind a TLS proxy, and the browser is Firefox. */
export const isDeployed = Boolean(process.env.RUNSDK_TEST_DEPLOYED);
const postgres = isDeployed ? await startPostgres() : undefined;
/** The flags with which apps have origins of their own, also behind the proxy. */
export const APP_ORIGINS = isDeployed ? ['--app-domain', 'apps.localhost'] : [];

/** Unlike fetch, it sends any header. */
function open(url, method, path, body, headers) {
  return new Promise((resolve, reject) => {
    const bytes = body === undefined || typeof body === 'string' ? body : JSON.stringify(body);
    const length = bytes && { 'content-length': Buffer.byteLength(bytes) };
    const { request } = url.startsWith('https:') ? https : http;
    request(url, { method, path, headers: { ...length, ...headers }, agent: false }, resolve)
      .on('error', reject)
      .end(bytes);
  });
}

export class Client {
  constructor(url, headers = {}) {
    Object.assign(this, { url, headers });
  }

  async send(method, path, sent, more) {
    const response = await open(this.url, method, path, sent, { ...this.headers, ...more });
    const { statusCode: status, headers } = response;
    const type = headers['content-type'];
    const raw = await text(response);
    const body = type === 'application/json' && raw ? JSON.parse(raw) : raw;
    if (path.startsWith('/v1/')) checkExchange({ method, path, sent, status, type, body });
    return { status, headers, body };
  }

  async status(...args) {
    return (await this.send(...args)).status;
  }

  async ask(...args) {
    const { status, body } = await this.send(...args);
    assert.ok(status < 300, `${args[1]}: ${status} ${JSON.stringify(body)}`);
    return body;
  }

  get = (path) => this.ask('GET', path);
  post = (path, body) => this.ask('POST', path, body);
  run = (source, input, more) => this.post('/v1/runs', { source, input, ...more });
  decide = ({ id }, action = 'approve', more = {}) =>
    this.post(`/v1/requests/${id}/decision`, { action, ...more });

  async ended({ runId }) {
    let outcome;
    await until(async () =>
      /completed|failed/.test((outcome = await this.get(`/v1/runs/${runId}`)).status),
    );
    return outcome;
  }

  /** `events` fills as they come. */
  async watch(path, more) {
    const response = await open(this.url, 'GET', path, undefined, { ...this.headers, ...more });
    const { statusCode: status, headers } = response;
    if (status === 200)
      checkExchange({ method: 'GET', path, status, type: headers['content-type'], body: '' });
    const events = [];
    let event = {};
    createInterface(response)
      .on('error', () => {})
      .on('line', (line) => {
        const [, name, value] = /^(\w+): (.*)/.exec(line) ?? [];
        if (name) event[name] = name === 'data' ? JSON.parse(value) : value;
        if (name === 'data') (events.push(event), (event = {}));
      });
    return {
      status,
      events,
      closed: new Promise((resolve) => response.on('close', resolve)),
      close: () => response.destroy(),
    };
  }
}

/** A folder and a store, with the commands and the servers that use them. */
export class Site {
  folder = mkdtempSync(join(tmpdir(), 'runsdk-test-'));
  /** Whether `serve` puts its server behind a TLS proxy, whose address stays over a restart. */
  isProxied = isDeployed;
  #proxy;
  #ends = [];
  #test;

  constructor(t, store = postgres?.database() ?? join(this.folder, 'runs.db')) {
    this.#test = t;
    this.store = store;
    this.keys = [new Uint8Array(32).fill(1)];
    this.write({
      keys: `${Buffer.from(this.keys[0]).toString('hex')}\n`,
      'work/readme': 'one\ntwo\n',
    });
    this.options = {
      cwd: this.folder,
      env: { ...process.env, RUNSDK_STORE: store, RUNSDK_KEYS_FILE: join(this.folder, 'keys') },
    };
    t.after(async () => {
      await Promise.all(this.#ends.map((end) => end()));
      rmSync(this.folder, { recursive: true });
    });
  }

  write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, path)), { recursive: true });
      writeFileSync(join(this.folder, path), content, { mode: 0o600 });
    }
  }

  cli = (...args) =>
    promisify(execFile)(cli, args, { ...this.options, timeout: 60_000 }).catch((error) => error);

  async json(...args) {
    const { stdout, stderr } = await this.cli(...args, '--json');
    assert.ok(stdout, stderr);
    return JSON.parse(stdout);
  }

  async serve(...flags) {
    const proxy =
      this.isProxied && !flags.includes('--url') && (this.#proxy ??= await tlsProxy(this.#test));
    if (proxy) flags.push('--url', proxy.url);
    const port = flags.includes('--port') ? [] : ['--port', '0'];
    const child = spawn(cli, ['serve', ...port, '--json', ...flags], {
      ...this.options,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const log = text(child.stderr);
    let logged = '';
    child.stderr.on('data', (chunk) => (logged += chunk));
    const exited = once(child, 'exit');
    const stop = (signal) => (child.kill(signal), exited);
    this.#ends.push(stop);
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
    const started = typeof line === 'string' && JSON.parse(line);
    if (!started.url) assert.fail(await log);
    if (proxy) {
      const target = (proxy.target = started.url);
      // Another program may get the port next.
      child.on('exit', () => proxy.target === target && (proxy.target = undefined));
    }
    this.url = proxy ? proxy.url : started.url;
    return { ...started, url: this.url, stop, child, log: () => logged };
  }

  /** A client of the last server. `roles` has commas between them. */
  async user(name, roles, ...flags) {
    const { token } = await this.json(
      'token',
      'create',
      name,
      ...roles.split(',').flatMap((role) => ['--role', role]),
      ...flags,
    );
    return Object.assign(new Client(this.url, { authorization: `Bearer ${token}` }), { token });
  }

  /** Another application on the same store. */
  runtime(options) {
    const runtime = new Runtime({
      store: this.store,
      keys: this.keys,
      application: 'shop',
      ...options,
    });
    this.#ends.push(() => runtime.close());
    return runtime;
  }
}

export async function served(t, ...flags) {
  const site = new Site(t);
  site.server = await site.serve('--write', 'work', ...flags);
  return site;
}

/** Makes a version live, with all that it wants. */
export async function push(client, app, files) {
  const outcome = await client.post(`/v1/apps/${app}/versions`, { files });
  if (outcome.status === 'paused') await client.decide(outcome.requests[0]);
  const ended = await client.ended(outcome);
  assert.equal(ended.status, 'completed', ended.error?.message);
  return ended.value;
}

export const serverOf = (body) => `export default { async fetch(request) {\n${body}\n} };`;

/** As the specification of Standard Webhooks has it. */
export function sign(secret, id, body, seconds = Math.floor(Date.now() / 1000)) {
  const mac = createHmac('sha256', Buffer.from(secret.replace('whsec_', ''), 'base64')).update(
    `${id}.${seconds}.${body}`,
  );
  return {
    'webhook-id': id,
    'webhook-timestamp': String(seconds),
    'webhook-signature': `v1,${mac.digest('base64')}`,
  };
}
