/* global document */

import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { launch, press, see, signIn } from './browser.js';
import { LOADED, ORDINARY } from './ordinary.js';
import { APP_ORIGINS, isDeployed, push, served, until } from './support.js';

const downloadsPath = mkdtempSync(join(tmpdir(), 'runsdk-downloads-'));
const browser = await launch(undefined, { downloadsPath });
after(async () => {
  await browser.close();
  rmSync(downloadsPath, { recursive: true, force: true });
});

test('an ordinary page works on the origin of its app', async (t) => {
  const site = await served(t, ...APP_ORIGINS);
  const ada = await site.user('ada', 'runner,approver');
  await push(ada, 'home', ORDINARY);
  const page = await signIn(t, browser, ada);
  const app = page.frameLocator('iframe');
  const follow = (name) => app.getByRole('link', { name, exact: true }).click();
  const isAt = (path) => until(async () => (await page.evaluate('location.hash')) === path);
  const open = async () => {
    await page.goto('/apps/home');
    await see(app, '"module"');
  };

  await t.test('it loads files, modules and answers, and has the focus', async () => {
    await open();
    assert.match(await page.frames()[1].evaluate('origin'), /\/[0-9a-f]{32}\..*localhost:/);
    assert.deepEqual(JSON.parse(await app.locator('#loaded').innerText()), LOADED);
    assert.equal(await page.title(), 'Home · home · runsdk');
    assert.deepEqual(
      await page.frames()[1].evaluate(() => [document.activeElement.name, document.hasFocus()]),
      ['note', true],
    );
  });

  await t.test('it has dialogs and the clipboard', async () => {
    const asked = [];
    page.on('dialog', (dialog) => (asked.push(dialog.message()), dialog.accept('Ada')));
    await press(app, 'Ask');
    await see(app, 'true,Ada');
    assert.deepEqual(asked, ['Hello', 'Sure?', 'Name?']);
    await press(app, 'Copy');
    await see(app, 'Copied');
    await app.getByLabel('Note').click();
    await app.getByLabel('Note').press('ControlOrMeta+v');
    assert.equal(await app.getByLabel('Note').inputValue(), 'copied');
  });

  await t.test('it downloads', async () => {
    // Firefox tells a test of some downloads only.
    const saved = () =>
      readdirSync(downloadsPath)
        .filter((file) => !/\.(part|crdownload)$/.test(file))
        .map((file) => readFileSync(join(downloadsPath, file), 'utf8'))
        .filter(Boolean);
    const starts = [() => press(app, 'Blob'), () => follow('Export'), () => follow('Download')];
    for (const [index, start] of starts.entries()) {
      await start();
      await until(() => saved().length > index);
    }
    assert.deepEqual(saved().sort(), ['a,b\n', 'a,b\n', 'made here']);
  });

  await t.test('the address follows a form, and survives a reload and going back', async () => {
    await press(app, 'Save');
    await see(app, 'After visit 1?saved=1');
    await isAt('#/more/?saved=1');
    assert.equal(await page.title(), 'More · home · runsdk');
    await page.evaluate('history.back()');
    await see(app, 'Visit 2');
    await isAt('');
    await follow('More');
    await isAt('#/more/');
    await page.reload();
    await see(app, 'After visit 2');
    // At a reload, Firefox forgets where a frame has been.
    await (isDeployed ? follow('Home') : page.evaluate('history.back()'));
    await see(app, 'Visit 3');
  });

  await t.test(
    'a page of the server module reloads, but no link from outside opens it',
    async () => {
      await open();
      const file = { name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a file') };
      await app.getByLabel('File').setInputFiles(file);
      await press(app, 'Upload');
      await see(app, 'Report of a file');
      await isAt('#/api/report');
      await page.reload();
      await see(app, 'Report of a file');
      await page.goto('/');
      await page.goto('/apps/home#/api/report');
      await see(app, 'Visit 5');
    },
  );

  await t.test('a missing page and a link to another site are explained', async () => {
    await follow('Outside');
    await see(page, 'The link leads to http://127.0.0.1:1/docs');
    await follow('Gone');
    await see(app, 'The app has no file "public/gone.html"');
    await follow('more/index.html');
    await see(app, 'After visit 5');
  });

  await t.test('a link and a form stay in the frame, whatever gives them a target', async () => {
    await push(ada, 'tabs', {
      'public/index.html': `<base target="_blank"><a href="b.html">Next</a>`,
      'public/b.html': `<form action="c.html"><button formtarget="_top">Send</button></form>`,
      'public/c.html': '<p>Arrived</p>',
    });
    await page.goto('/apps/tabs');
    await follow('Next');
    await press(app, 'Send');
    await see(app, 'Arrived');
  });

  await t.test(
    'storage outlasts a version and a restart, but not the app or the person',
    async () => {
      await push(ada, 'home', { 'public/data.json': '2' });
      await page.goto('/');
      await site.server.stop();
      // The proxy keeps its own port.
      await site.serve('--port', site.isProxied ? '0' : new URL(site.url).port, ...APP_ORIGINS);
      await open();
      await see(app, 'Visit 6');

      await site.json('app', 'remove', 'home', '--principal', 'ada', '--yes');
      await push(ada, 'home', ORDINARY);
      await open();
      await see(app, 'Visit 1');

      const bob = await site.user('bob', 'runner');
      await push(bob, 'home', ORDINARY);
      await page.evaluate(
        (token) =>
          fetch('/v1/session', { method: 'POST', body: JSON.stringify({ token }) }).then(() => {}),
        bob.token,
      );
      await open();
      await see(app, 'Visit 1');
    },
  );
});

test('a browser that cannot use the origin of an app gets the opaque frame', async (t) => {
  const site = await served(t, ...APP_ORIGINS);
  const ada = await site.user('ada', 'runner');
  await push(ada, 'home', ORDINARY);
  const page = await signIn(t, browser, ada);
  await page.route('**/.runsdk/pass', (route) => route.abort());
  await page.goto('/apps/home');
  await see(page, /This browser cannot reach \*\..*localhost\./);
  const app = page.frameLocator('iframe');
  await see(app, '"module"');
  assert.equal(await page.frames()[1].evaluate('origin'), 'null');
  assert.deepEqual(JSON.parse(await app.locator('#loaded').innerText()), LOADED);
});
