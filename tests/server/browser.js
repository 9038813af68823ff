import assert from 'node:assert/strict';
import { join } from 'node:path';

import { chromium } from 'playwright-core';

import { root } from './support.js';

/** scripts/get-chromium.sh makes that link. */
export const launch = () =>
  chromium.launch({
    executablePath: join(root, 'build/chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });

/** A browser of that user's own. The test fails if a page throws, or the inbox asks another server. */
export async function signIn(t, browser, { url, token }, options) {
  const context = await browser.newContext({ baseURL: url, ...options });
  const page = await context.newPage();
  const troubles = [];
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on(
    'request',
    (request) =>
      request.frame() === page.mainFrame() &&
      !request.url().startsWith(`${url}/`) &&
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
