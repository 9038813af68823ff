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
  const command = ['--import', here('loopback.js'), official('conformance'), ...args, '--output-dir', out];
  await promisify(execFile)(process.execPath, command, { maxBuffer: 1 << 26 }).catch(() => {});
  const results = {};
  for (const file of readdirSync(out, { recursive: true }).filter((name) => name.endsWith('checks.json'))) {
    const checks = JSON.parse(readFileSync(join(out, file)));
    const name = file.replace(/-\d{4}-\d\d-\d\dT.*/, '');
    const missed = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING').map(({ id }) => id);
    results[name] = checks.some(({ status }) => status === 'SUCCESS') ? missed : ['nothing was checked', ...missed];
  }
  return results;
}
