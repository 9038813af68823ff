// Sets up copies of application.mjs as a user's project would have them.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, linkSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';

export const ROOT = join(import.meta.dirname, '../..');

/** What `make test-bundlers` has installed. */
export const TOOLS = join(ROOT, 'build/bundlers/node_modules');

const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: '1', DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' };

/**
 * It is outside the project, so that no node_modules lies above it.
 * @param {import('node:test').TestContext} t
 */
export function emptyFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'runsdk-bundled-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/**
 * Links files where it can, since the native part is large. So never write to a copy.
 * @param {string} from
 * @param {string} to
 * @param {Iterable<string>} files
 */
export function copyFiles(from, to, files = filesIn(from)) {
  for (const file of files) {
    mkdirSync(dirname(join(to, file)), { recursive: true });
    try {
      linkSync(join(from, file), join(to, file));
    } catch {
      copyFileSync(join(from, file), join(to, file));
    }
  }
}

/** @param {string} folder */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

/**
 * Returns a folder with the application and node_modules/runsdk.
 * @param {import('node:test').TestContext} t
 */
export function newProject(t) {
  const folder = emptyFolder(t);
  copyFiles(import.meta.dirname, folder, ['application.mjs', 'main.mjs']);
  copyFiles(ROOT, join(folder, 'node_modules/runsdk'), ['package.json']);
  copyFiles(join(ROOT, 'dist/node'), join(folder, 'node_modules/runsdk/dist/node'));
  return folder;
}

/**
 * @param {string} folder
 * @param {object} [more]
 */
export function optionsIn(folder, more) {
  return { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...NO_TELEMETRY, ...more } };
}

/**
 * @param {string} folder
 * @param {string[]} command
 * @param {object} [variables]
 */
export function runIn(folder, [program, ...args], variables) {
  return promisify(execFile)(program, args, { ...optionsIn(folder, variables), timeout: 900_000 });
}

/** @param {Parameters<typeof runIn>} how */
export async function reportOf(...how) {
  const { stdout, stderr } = await runIn(...how);
  assert.equal(stderr, '');
  return JSON.parse(stdout);
}

/** @param {object} report */
export function assertWorks(report) {
  assert.deepEqual(report, {
    alone: '5 for ada',
    used: {
      value: '1,2,GONE,250 for ada',
      hasModelText: true,
      firstCall: 'pages',
      limit: 'CPU_LIMIT',
      seccomp: true,
      compat: { status: 'completed', value: 42 },
    },
  });
}

/**
 * The application has loaded and has called its function, and only its runtime was refused.
 * @param {{ alone: unknown, code?: string, message?: string }} report
 * @param {string} code
 * @param {RegExp} message
 */
export function assertRefused(report, code, message) {
  assert.deepEqual([report.alone, report.code], ['5 for ada', code], report.message);
  assert.match(report.message, message);
}
