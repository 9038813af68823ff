// examples/expense-app is written as for any web server, and must work as it would there.

/* global DataTransfer, ImageData, OffscreenCanvas */

import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { launchFor, press, see, signIn } from './browser.js';
import { APP_ORIGINS, push, root, served, until } from './support.js';

/** Runs in the page, since Playwright cannot choose a file in Firefox. Gives the photo's size. */
async function choosePhoto(input) {
  const canvas = new OffscreenCanvas(1200, 1200);
  const noise = new ImageData(1200, 1200);
  noise.data.forEach((byte, at) => (noise.data[at] = at % 4 === 3 ? 255 : Math.random() * 256));
  canvas.getContext('2d').putImageData(noise, 0, 0);
  const chosen = new DataTransfer();
  chosen.items.add(new File([await canvas.convertToBlob()], 'receipt.png', { type: 'image/png' }));
  input.files = chosen.files;
  return input.files[0].size;
}

async function owner(t, site, browser, name) {
  const client = await site.user(name, 'runner,approver');
  await site.json(
    'app',
    'push',
    'expenses',
    '--name',
    'expenses',
    '--principal',
    name,
    '--yes',
    '--force',
  );
  const page = await signIn(t, browser, client);
  page.on('dialog', (dialog) => dialog.accept());
  return { client, page, app: page.frameLocator('iframe') };
}

async function add({ app }, payee, amount) {
  await app.getByLabel('Payee').click();
  await app.getByLabel('Payee').pressSequentially(payee);
  await app.getByLabel('Amount').pressSequentially(amount);
  await press(app, 'Add');
  await app
    .getByRole('listitem')
    .filter({ hasText: new RegExp(RegExp.escape(payee), 'i') })
    .waitFor();
}

for (const name of ['chromium', 'firefox']) {
  test(`two people use and change the expense tracker in ${name}`, async (t) => {
    const bank = await serve(t, { '/payments': (response) => response.end('{"payment":"P-1"}') });
    const site = await served(t, '--http', `${bank.url}/`, ...APP_ORIGINS);
    const downloadsPath = join(site.folder, 'downloads');
    mkdirSync(downloadsPath);
    cpSync(join(root, 'examples/expense-app'), join(site.folder, 'expenses'), { recursive: true });
    const source = (path) => readFileSync(join(site.folder, 'expenses', path), 'utf8');
    for (const path of ['app.json', 'server.js'])
      site.write({ [`expenses/${path}`]: source(path).replace('http://127.0.0.1:8790', bank.url) });
    const browser = await launchFor(t, name, { downloadsPath });
    const ada = await owner(t, site, browser, 'ada');
    const bob = await owner(t, site, browser, 'bob');
    await push(ada.client, 'expenses', {
      'public/index.html': source('public/index.html').replace('<h1>Expenses', '<h1>Trip to Rome'),
    });
    await push(bob.client, 'expenses', {
      'server.js': source('server.js').replace(
        '[id, day, payee,',
        '[id, day, payee.toUpperCase(),',
      ),
    });

    const { page, app } = ada;
    await page.goto('/apps/expenses');
    await see(app, 'There are no expenses yet.');
    await add(ada, '=Café, "Roma"', '12.5');
    await app.getByLabel('Category').selectOption('Travel');
    assert.ok((await app.getByLabel('Receipt').evaluate(choosePhoto)) > 4_000_000);
    await add(ada, 'Rail', '80');
    const width = (image) => image.decode().then(() => image.naturalWidth);
    assert.equal(await app.getByRole('img', { name: 'Receipt' }).evaluate(width), 1200);
    assert.equal(await app.getByLabel('Category').inputValue(), 'Travel');

    const rail = app.getByRole('listitem').filter({ hasText: 'Rail' });
    await press(rail, 'Pay');
    await press(page, 'Review');
    await press(page, 'Deny');
    await page.getByLabel('Reason').fill('not yet');
    await press(page, 'Deny');
    await see(app, /The request was denied.*not yet/);
    await press(rail, 'Pay');
    await see(page, '1 request waits');

    await bob.page.goto('/apps/expenses');
    await see(bob.app, 'There are no expenses yet.');
    assert.equal(await bob.app.getByLabel('Category').inputValue(), 'Food');
    await add(bob, 'Lunch', '9');
    assert.deepEqual(await bob.app.locator('h1, li b').allInnerTexts(), ['Expenses', 'LUNCH']);
    const [, { id }] = await ada.client.get('/apps/expenses/api/expenses');
    assert.equal(await bob.client.status('GET', `/apps/expenses/api/expenses/${id}/receipt`), 404);
    assert.deepEqual(await bob.client.get('/v1/requests'), []);
    assert.equal(await bob.page.locator('#waits').innerText(), '');

    assert.deepEqual(bank.seen, []);
    await press(page, 'Review');
    await press(page, 'Approve');
    await see(app, 'Paid Rail, with payment P-1.');
    await see(rail, '· paid');
    assert.deepEqual(
      bank.seen.map(({ body }) => JSON.parse(body)),
      [{ to: 'Rail', amount: 80, reference: id }],
    );
    assert.deepEqual(await app.locator('h1, li b').allInnerTexts(), [
      'Trip to Rome',
      '=Café, "Roma"',
      'Rail',
    ]);

    await app.getByRole('link', { name: 'Export as CSV' }).click();
    // Firefox may save a file without an event.
    const saved = () =>
      readdirSync(downloadsPath)
        .filter((file) => !/\.(part|crdownload)$/.test(file))
        .map((file) => readFileSync(join(downloadsPath, file), 'utf8'))
        .join('');
    await until(saved);
    assert.equal(
      saved().replace(/^[\d-]{10}/gm, 'DAY'),
      '\uFEFFDate,Payee,Category,Amount,Payment\r\n' +
        `DAY,"'=Café, ""Roma""",Food,12.50,""\r\nDAY,"Rail",Travel,80.00,"P-1"\r\n`,
    );

    await app.getByRole('link', { name: 'Report' }).click();
    await page.waitForURL(/report/);
    await page.reload();
    const chart = app.getByRole('img', { name: 'Travel €80.00, Food €12.50' });
    const pixel = (canvas) => [...canvas.getContext('2d').getImageData(1100, 70, 1, 1).data];
    assert.deepEqual(await chart.evaluate(pixel), [0x35, 0x72, 0xe0, 255]);
    await app.getByRole('link', { name: 'All expenses' }).click();
    await press(rail, 'Delete');
    await rail.waitFor({ state: 'detached' });
  });
}
