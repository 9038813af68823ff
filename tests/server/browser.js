/* global axe */

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

import { chromium, firefox } from 'playwright-core';

import { isDeployed, root } from './support.js';

// scripts/get-chromium.sh and scripts/get-firefox.sh make the links in build/. Neither browser can
// reach anything but loopback.
const LAUNCHERS = {
  chromium: (options) =>
    chromium.launch({
      ...options,
      executablePath: join(root, 'build/chromium'),
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--disable-background-networking',
        '--disable-component-update',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost',
        '--ignore-certificate-errors',
      ],
    }),

  async firefox(options) {
    // Firefox sends all but loopback to its proxy, and this proxy hangs up.
    const deadEnd = createServer((socket) => socket.destroy()).unref();
    await once(deadEnd.listen(0, '127.0.0.1'), 'listening');
    return firefox.launch({
      ...options,
      // This channel drives a stock Firefox, over WebDriver BiDi. From 1.65 on, Playwright needs the
      // command emulation.setMediaFeaturesOverride for that, which Firefox 157 does not have.
      channel: 'moz-firefox',
      executablePath: join(root, 'build/firefox'),
      firefoxUserPrefs: {
        'network.proxy.type': 1,
        'network.proxy.socks': '127.0.0.1',
        'network.proxy.socks_port': deadEnd.address().port,
        'network.proxy.socks5_remote_dns': true,
        'network.proxy.allow_hijacking_localhost': false,
        'network.proxy.allow_bypass': false,
        'network.proxy.failover_direct': false,
        'network.dns.disabled': true,
        'network.trr.mode': 5,
        'network.http.http3.enable': false,
        'media.peerconnection.enabled': false,
        // Otherwise a test's click does not reach the frame of an app, which is in another process.
        'fission.webContentIsolationStrategy': 0,
        // Firefox ignores a context's colorScheme. It is always dark, and Chromium light by default.
        'layout.css.prefers-color-scheme.content-override': 0,
      },
    });
  },
};

export const launch = (name = isDeployed ? 'firefox' : 'chromium', options = {}) =>
  LAUNCHERS[name](options);

/** A browser for one test. It closes after the test's hooks, even if one of them throws. */
export async function launchFor(t, name, options) {
  const browser = await launch(name, options);
  t.signal.addEventListener('abort', () => void browser.close());
  return browser;
}

const REFUSAL =
  /settings blocked|nosniff\)|Same Origin Policy disallows|may not load data from|for invalid domain|can’t establish a connection/;

/** A browser of that user's own. The test fails if a page throws, or the inbox asks another server. */
export async function signIn(t, browser, { url, token }, options) {
  const context = await browser.newContext({ baseURL: url, ignoreHTTPSErrors: true, ...options });
  const page = await context.newPage();
  const troubles = [];
  page.on('pageerror', ({ message }) => {
    // Firefox reports as an error each thing that it keeps an app from doing.
    const { hostname, pathname } = new URL(page.url());
    const isAppHeld =
      (/^\/(apps|frames)\//.test(pathname) || hostname.endsWith('.localhost')) &&
      REFUSAL.test(message);
    // It also reports a stream of events that is refused or cut off, which the page handles.
    const isStreamLost = /connection to .*\/v1\/\S*events/.test(message);
    if (!isAppHeld && !isStreamLost) troubles.push(message);
  });
  page.on(
    'request',
    (request) =>
      request.frame() === page.mainFrame() &&
      !request.url().startsWith(`${url}/`) &&
      !/^https?:\/\/[0-9a-f]{32}\.[\w.]*localhost:\d+\//.test(request.url()) &&
      troubles.push(request.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(troubles, []);
  });
  await page.goto('/');
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: /wait/ }).waitFor();
  return page;
}

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
export const see = (within, text) => within.getByText(text).first().waitFor();

/** In Firefox, Playwright's `fill` appends to what a number field holds. */
export async function retype(field, text) {
  await field.press('ControlOrMeta+a');
  await field.pressSequentially(text);
}

const AXE = readFileSync(new URL(import.meta.resolve('axe-core/axe.min.js')), 'utf8');

/** Fails if axe finds a breach of WCAG 2.2 AA, or of its best practices, on the page as it is. */
export async function assertAccessible(page) {
  if (await page.evaluate(() => typeof axe === 'undefined')) await page.evaluate(`${AXE};0`);
  const breaches = await page.evaluate(async () => {
    const { violations } = await axe.run({
      iframes: false,
      preload: false,
      resultTypes: ['violations'],
      rules: { 'target-size': { enabled: true } },
    });
    return violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`),
    );
  });
  assert.deepEqual(breaches, []);
}
