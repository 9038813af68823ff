// The frame with an opaque origin, which an app gets where it cannot have an origin of its own.

/* global document, window, Image, XMLHttpRequest */

import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { launch, press, see, signIn } from './browser.js';
import { Client, isDeployed, push, served, serverOf, until } from './support.js';

const downloadsPath = mkdtempSync(join(tmpdir(), 'runsdk-downloads-'));
const browser = await launch(undefined, { downloadsPath });
after(async () => {
  await browser.close();
  rmSync(downloadsPath, { recursive: true });
});

const SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>';

const FILES = {
  'app.json': '{"functions": ["files.write"]}',
  'server.js': serverOf(`
    const { pathname, search } = new URL(request.url);
    const as = (type, body, more) => new Response(body, { headers: { 'content-type': type, ...more } });
    const to = (location, status) => new Response(null, { status, headers: { location } });
    if (pathname === '/api/photo') return as('image/svg+xml', '${SQUARE}');
    if (pathname === '/api/settings.js') return as('text/javascript', 'order.push("api")');
    if (pathname === '/api/export.csv') return as('text/csv', 'a,b', { 'content-disposition': 'attachment; filename="all.csv"' });
    if (pathname === '/api/again') return to('echo?again', 307);
    if (pathname === '/api/pay') return await files.write('paid', 'yes'), to('/sub/second.html?paid', 303);
    if (pathname === '/api/upload') return as('text/html', '<link rel=stylesheet href=/style.css><h1>Got ' + await (await request.formData()).get('file').text());
    if (pathname === '/api/echo') return as('text/plain', request.method + search + ' ' + await request.text());
    return new Response('no', { status: 404 });`),
  'public/index.html': `<!doctype html>
    <link rel="stylesheet" href="/style.css">
    <script type="importmap">{ "imports": { "named": "/lib/named.js" } }</script>
    <script>const parent = 1, history = 2; order = [localStorage.getItem('kept') ?? 'first', '<img src="/x">']</script>
    <script src="/api/settings.js"></script><script src=/classic.js></script>
    <script type="module">import '/lib/module.js'; import 'named'; document.body.append('Ready')</script>
    <h1>Home</h1>
    <img id="photo" src="/api/photo" onerror="this.remove()"><img id="file" src="/square.svg">
    <p onclick="event.stopPropagation()"><a href="/sub/second.html">Second</a> <a href="/api/export.csv">Export</a></p>
    <form method="post" action="/api/upload" enctype="multipart/form-data"><input name="action"><button>Upload</button></form>
    <form method="post" action="/api/pay"><button>Pay</button></form>
    <form action="/api/echo"><input name="q" value="a b"><button name="by" value="me">Search</button></form>`,
  'public/sub/second.html':
    '<h1>Second page</h1><a href="../">Home</a><a href="none.html">None</a>',
  'public/style.css': '@import "/more.css"; h1 { background: url( /square.svg ) }',
  'public/more.css': 'h1 { color: rgb(1, 2, 3) }',
  'public/classic.js': 'order.push("classic")',
  'public/lib/module.js': 'import "./relative.js"; order.push("module")',
  'public/lib/relative.js': 'order.push("relative")',
  'public/lib/named.js': 'order.push("named")',
  'public/square.svg': SQUARE,
  'public/data.json': '[1, 2]',
};

test('a frame with an opaque origin', async (t) => {
  const site = await served(t, '--app-domain', 'none');
  const ada = await site.user('ada', 'runner,approver');
  await push(ada, 'plain', FILES);
  await push(ada, 'other', FILES);
  const page = await signIn(t, browser, ada);
  const app = page.frameLocator('iframe');
  const inFrame = (code, tab = page) => tab.frames()[1].evaluate(code);
  async function open(name = 'plain', tab = page) {
    await tab.goto(`/apps/${name}`);
    await see(tab.frameLocator('iframe'), 'Ready');
  }
  /** Firefox may save a file without an event, and Chromium saves it under an id. */
  async function downloaded(start) {
    const before = readdirSync(downloadsPath);
    const event = isDeployed ? undefined : page.waitForEvent('download');
    await start();
    const download = await event;
    if (download)
      return [download.suggestedFilename(), readFileSync(await download.path(), 'utf8')];
    let found;
    await until(() => {
      const name = readdirSync(downloadsPath).find(
        (one) => !before.includes(one) && !one.endsWith('.part'),
      );
      found = [name, name && readFileSync(join(downloadsPath, name), 'utf8')];
      return found[1];
    });
    return found;
  }
  const colorOfHeading = () =>
    app.locator('h1').evaluate((h1) => window.getComputedStyle(h1).color);

  await t.test('loads scripts, styles and images by any path', async () => {
    await open();
    assert.deepEqual(await inFrame('[origin, document.compatMode, ...order]'), [
      ...['null', 'CSS1Compat', 'first', '<img src="/x">'],
      ...['api', 'classic', 'relative', 'module', 'named'],
    ]);
    assert.equal(await colorOfHeading(), 'rgb(1, 2, 3)');
    const widths = await inFrame(async () => {
      document.body.insertAdjacentHTML('beforeend', '<p><img src="api/photo?added"></p>');
      await null;
      const made = ['/api/photo', '/square.svg'].map((src) => Object.assign(new Image(), { src }));
      const canvas = document.createElement('canvas').getContext('2d');
      const all = [...document.images, ...made];
      for (const image of all) await image.decode().then(() => canvas.drawImage(image, 0, 0));
      // This throws if an image has tainted the canvas.
      canvas.getImageData(0, 0, 1, 1);
      await new Promise((onerror) => Object.assign(new Image(), { onerror, src: '/api/none' }));
      document.body.style.backgroundImage = 'url(/api/photo)';
      return all.map((image) => image.naturalWidth);
    });
    assert.deepEqual(widths, [7, 7, 7, 7, 7]);
    await until(() => inFrame(() => document.body.style.backgroundImage.includes('blob:')));
  });

  await t.test('has fetch and XMLHttpRequest', async () => {
    const got = await inFrame(async () => {
      const again = await fetch('/api/again', { method: 'PUT', body: 'x' });
      const xhr = Object.assign(new XMLHttpRequest(), { responseType: 'json' });
      const states = [];
      xhr.onreadystatechange = () => states.push(xhr.readyState);
      xhr.open('GET', 'data.json');
      await new Promise((onload) => Object.assign(xhr, { onload }).send());
      const local = await fetch('data:,local');
      return [again.redirected, await again.text(), states, xhr.response, await local.text()];
    });
    assert.deepEqual(got, [true, 'PUT?again x', [1, 2, 3, 4], [1, 2], 'local']);
  });

  await t.test(
    'shares storage between tabs, under a quota, and nothing with another app',
    async () => {
      const refusal = await inFrame(() => {
        localStorage.kept = 'kept';
        sessionStorage.setItem('tab', 1);
        try {
          localStorage.setItem('large', 'x'.repeat(5 << 20));
        } catch (error) {
          return error.name;
        }
      });
      assert.equal(refusal, 'QuotaExceededError');
      // A page can also talk to the shell by itself.
      await inFrame(async () => {
        const { port1, port2 } = new MessageChannel();
        window.parent.postMessage({ open: '/' }, '*', [port2]);
        await new Promise((resolve) => (port1.onmessage = resolve));
        const entries = [
          ['large', 'x'.repeat(2 << 20)],
          ['object', {}],
          ['small', 'x'],
        ];
        port1.postMessage({ name: 'sessionStorage', entries });
      });
      await until(() => page.evaluate(() => Object.values(sessionStorage).includes('x')));
      const stored = () => [{ ...localStorage }, { ...sessionStorage }];
      await open('other');
      assert.deepEqual(await inFrame(stored), [{}, {}]);
      await open();
      assert.equal(await inFrame('order[0]'), 'kept');
      assert.deepEqual(await inFrame(stored), [{ kept: 'kept' }, { tab: '1', small: 'x' }]);
      const tab = await page.context().newPage();
      await open('plain', tab);
      assert.deepEqual(await inFrame(stored, tab), [{ kept: 'kept' }, {}]);
      await inFrame(() => localStorage.clear(), tab);
      await until(() => inFrame(() => localStorage.length === 0));
      await open('other', tab);
      // The frame's own hooks do not see this way to set an address, so only the policy refuses it.
      const foreign = await page.frames()[1].evaluate(
        (src) =>
          new Promise((resolve) => {
            const script = document.createElement('script');
            script.onload = script.onerror = ({ type }) => resolve(type);
            script.setAttributeNS(null, 'src', src);
            document.body.append(script);
          }),
        `${tab.frames()[1].url()}classic.js`,
      );
      assert.equal(foreign, 'error');
      await tab.close();
    },
  );

  await t.test('downloads, and stays on its page', async () => {
    await inFrame('window.stayed = true');
    assert.deepEqual(await downloaded(() => app.getByText('Export').click()), ['all.csv', 'a,b']);
    const fromBlob = () => {
      const href = URL.createObjectURL(new Blob(['made here']));
      Object.assign(document.createElement('a'), { href, download: 'notes.txt' }).click();
      URL.revokeObjectURL(href);
    };
    assert.deepEqual(await downloaded(() => inFrame(fromBlob)), ['notes.txt', 'made here']);
    assert.equal(await inFrame('window.stayed'), true);
  });

  await t.test('follows links, the history and assignments to location', async () => {
    await app.getByText('Second').click();
    await see(app, 'Second page');
    await inFrame('window.history.back()');
    await see(app, 'Ready');
    await inFrame('setTimeout(() => (location.href = "/sub/second.html?by=script"))');
    await see(app, 'Second page');
    await inFrame('document.body.textContent = "Old"; setTimeout(() => location.reload())');
    await see(app, 'Second page');
    assert.equal(await inFrame('location.search'), '?by=script');
    await app.getByText('None').click();
    await see(app, 'sub/none.html');
  });

  await t.test('sends forms, also one that waits for an approval', async () => {
    await open();
    await press(app, 'Search');
    await see(app, 'GET?q=a+b&by=me');
    await open();
    await inFrame(() =>
      document.forms[0].addEventListener('formdata', ({ formData }) =>
        formData.set('file', new File(['a receipt'], 'receipt.txt')),
      ),
    );
    await press(app, 'Upload');
    await see(app, 'Got a receipt');
    await until(async () => (await colorOfHeading()) === 'rgb(1, 2, 3)');
    await open();
    async function payTwice(action) {
      await inFrame(() => [1, 2].forEach(() => document.forms[1].requestSubmit()));
      let request;
      await until(async () => ([request] = await ada.get('/v1/requests')).length);
      await ada.decide(request, action);
    }
    const [dialog] = await Promise.all([page.waitForEvent('dialog'), payTwice('deny')]);
    assert.match(dialog.message(), /^This did not finish. The request was denied/);
    await dialog.accept();
    assert.deepEqual(await ada.get('/v1/requests'), []);
    await payTwice('approve');
    await see(app, 'Second page');
    assert.equal(await inFrame('location.search'), '?paid');
  });

  await t.test(
    'has an address that gives no page and no data, and ends with its shell or session',
    async () => {
      const stranger = new Client(site.url);
      const folder = async () => (await open(), new URL(page.frames()[1].url()).pathname);
      const first = await folder();
      assert.equal(await stranger.status('GET', `${first}classic.js`), 200);
      assert.equal(await stranger.status('GET', `${first}index.html`), 403);
      assert.equal(await stranger.status('GET', `${first}api/photo`), 404);
      const asPage = await stranger.send('GET', first, undefined, { accept: 'text/html' });
      assert.doesNotMatch(asPage.body, /<h1>Home/);
      assert.equal(await stranger.status('GET', '/apps/plain/files/index.html'), 401);
      const eve = await site.user('eve', 'runner');
      await push(eve, 'plain', { 'public/index.html': 'Eve' });
      assert.equal(await eve.status('PUT', `/apps/plain${first.slice(0, -1)}`), 403);

      await page.goto('/');
      await until(async () => (await stranger.status('GET', `${first}classic.js`)) === 401);
      const second = await folder();
      await page.evaluate(() => fetch('/v1/session', { method: 'DELETE' }).then(() => {}));
      assert.equal(await stranger.status('GET', `${second}classic.js`), 401);
    },
  );

  await t.test('has its limits named at a push', async () => {
    const files = {
      'public/index.html':
        '<p>Text\n<script>\n// Not indexedDB.\nmyindexedDB = document.cookie</script>',
      'public/style.css': 'p {\n  background: url("/api/photo") }',
    };
    site.write(
      Object.fromEntries(Object.entries(files).map(([path, one]) => [`limits/${path}`, one])),
    );
    const { warnings } = await push(ada, 'limits', files);
    assert.equal(warnings.length, 2);
    assert.match(warnings[0], /^public\/index.html:4: document.cookie throws.*--app-domain/);
    assert.match(warnings[1], /^public\/style.css:2: /);
    const { stdout, stderr } = await site.cli('app', 'push', 'limits');
    assert.ok((stdout + stderr).includes(warnings[0]), stdout + stderr);
    await site.server.stop();
    await site.serve('--app-domain', 'apps.localhost');
    assert.deepEqual(
      (await push(await site.user('bob', 'runner'), 'limits', files)).warnings ?? [],
      [],
    );
  });
});
