// The official conformance suite. docs/mcp.md lists the scenarios that are left out, and why.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { listen } from './mcp/bank.js';
import { cli, here, official } from './mcp/support.js';
import { scratch } from './support.js';

/** Gives the ids of the checks that did not pass, by scenario. */
async function conformance(t, ...args) {
  const out = scratch(t);
  const command = [
    '--import',
    here('loopback.js'),
    official('conformance'),
    ...args,
    '--output-dir',
    out,
  ];
  await promisify(execFile)(process.execPath, command, { maxBuffer: 1 << 26 }).catch(() => {});
  const results = {};
  for (const file of readdirSync(out, { recursive: true }).filter((name) =>
    name.endsWith('checks.json'),
  )) {
    const checks = JSON.parse(readFileSync(join(out, file)));
    const name = file.replace(/-\d{4}-\d\d-\d\dT.*/, '');
    const missed = checks
      .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
      .map(({ id }) => id);
    results[name] = checks.some(({ status }) => status === 'SUCCESS')
      ? missed
      : ['nothing was checked', ...missed];
  }
  return results;
}

const client = `${process.execPath} ${here('conformance-client.js')}`;
const EXTENSIONS = /^auth\/(client-credentials|enterprise|dpop|wif)/;

for (const [revision, count] of [
  ['2026-07-28', 32],
  ['2025-11-25', 18],
]) {
  test(`the client passes all that ${revision} requires`, async (t) => {
    const results = await conformance(
      t,
      'client',
      '--command',
      client,
      '--requirements',
      revision,
      '--timeout',
      '120000',
    );
    // That one needs the schema of a tool as JSON, and a script has only its type.
    const required = Object.entries(results).filter(
      ([name]) => !EXTENSIONS.test(name) && name !== 'json-schema-2020-12-preservation',
    );
    assert.deepEqual(
      required.filter(([, missed]) => missed.length > 0),
      [],
    );
    assert.equal(required.length, count);
  });
}

for (const scenario of ['oauth-metadata-backcompat', 'oauth-endpoint-fallback']) {
  test(`the client passes ${scenario} of 2025-03-26`, async (t) => {
    const name = `auth/2025-03-26-${scenario}`;
    assert.deepEqual(await conformance(t, 'client', '--command', client, '--scenario', name), {
      [name]: [],
    });
  });
}

/** The suite speaks only HTTP. This hands on each message as it is, and adds nothing of HTTP's. */
async function relay(t) {
  const server = spawn(cli, ['mcp', '--store', scratch(t)], { stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = createInterface({ input: server.stdout });
  t.after(() => server.stdin.end());
  return listen(t, async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const message = JSON.parse(await text(request));
    server.stdin.write(`${JSON.stringify(message)}\n`);
    if (message.id === undefined) return response.writeHead(202).end();
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end((await once(answers, 'line'))[0]);
  });
}

// The checks of HTTP's own, of what we do not offer, and of tools that the suite would have us add.
const NOT_OURS = /-http-|prompts|resources|rejects-undeclared-capability|no-log-without-loglevel/;

for (const [scenario, revision] of [
  ['server-initialize', '2025-11-25'],
  ['ping', '2025-11-25'],
  ['tools-list', '2025-11-25'],
  ['tools-list', '2026-07-28'],
  ['caching', '2026-07-28'],
  ['input-required-result-unsupported-methods', '2026-07-28'],
  ['server-stateless', '2026-07-28'],
]) {
  test(`runsdk mcp passes ${scenario} of ${revision}`, async (t) => {
    const results = await conformance(
      t,
      'server',
      '--url',
      await relay(t),
      '--scenario',
      scenario,
      '--spec-version',
      revision,
    );
    const missed = Object.values(results).map((ids) => ids.filter((id) => !NOT_OURS.test(id)));
    assert.deepEqual(missed, [[]]);
  });
}
