// The pages of an app wait for decisions, and the bar says what waits and what has gone wrong.

/* global document, window, XMLHttpRequest */

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { assertAccessible, launch, press, see, signIn } from './browser.js';
import { APP_ORIGINS, push, serverOf, Site, until } from './support.js';

const browser = await launch();
after(() => browser.close());

const POLICY = `default = "allow"
[[rule]]
verdict = "ask"
function = "fetch"
args.method = "POST"
args.body = "late"
expires_in = "1s"
[[rule]]
verdict = "ask"
function = "fetch"
args.method = "POST"`;

const MODULE = `const { pathname, searchParams } = new URL(request.url);
  if (pathname === '/api/own') return new Response('mine', { status: 202 });
  if (pathname === '/api/slow') return new Response(await (await fetch(BANK + '/slow')).text());
  const body = await request.text();
  await fetch(BANK + '/pay', { method: 'POST', body });
  if (pathname === '/api/picture') return new Response('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', { headers: { 'content-type': 'image/svg+xml' } });
  if (pathname === '/api/form') return new Response(null, { status: 303, headers: { location: '/done.html' } });
  return new Response('paid ' + body, { status: Number(searchParams.get('status') ?? 201) });`;

const PAGE = `<!doctype html><title>Till</title>
  <form method="post" action="/api/form"><input name="note" aria-label="Note"><button>Send</button></form>
  <script>
    setInterval(() => (document.title = document.forms[0].note.value), 50);
    const answers = (window.answers = {});
    window.pay = (name, path = '/api/pay', init) =>
      void fetch(path, { method: 'POST', body: name, ...init }).then(
        async (response) => (answers[name] = [response.status, await response.text()]),
        (error) => (answers[name] = error.name),
      );
  </script>`;

/** Ada's app, open in her browser. Its POSTs to the bank ask, and a GET of /slow hangs. */
async function till(t, mode, roles = 'runner,approver') {
  const held = [];
  const bank = await serve(t, { '/slow': (response) => held.push(response) });
  const site = new Site(t);
  site.write({ 'policy.toml': POLICY });
  const flags = ['--http', `${bank.url}/`, '--policy', 'policy.toml', ...mode];
  let server = await site.serve(...flags);
  const ada = await site.user('ada', 'runner,approver');
  const files = {
    'app.json': JSON.stringify({ http: [`${bank.url}/`] }),
    'server.js': `const BANK = "${bank.url}";\n${serverOf(MODULE)}`,
    'public/index.html': PAGE,
    'public/done.html': '<!doctype html><h1>Done</h1>',
  };
  await push(ada, 'till', files);
  const viewer = await site.user('ada', roles);
  const page = await signIn(t, browser, viewer);
  const app = page.frameLocator('iframe');
  await page.goto('/apps/till');
  const inPage = (work, input) => app.locator('form').evaluate(work, input);
  return {
    ada,
    viewer,
    page,
    app,
    held,
    files,
    inPage,
    paid: () => bank.seen.filter(({ method }) => method === 'POST').map(({ body }) => body),
    pay: (...args) => inPage((form, given) => window.pay(...given), args),
    async answer(name) {
      let found;
      await until(async () => (found = await inPage((form, key) => window.answers[key], name)));
      return found;
    },
    async requests(count = 1) {
      let found;
      await until(async () => (found = await ada.get('/v1/requests')).length === count);
      return found;
    },
    stop: () => server.stop(),
    async start() {
      const port = site.isProxied ? [] : ['--port', new URL(server.url).port];
      server = await site.serve(...flags, ...port);
    },
  };
}

/** Runs in the page. Records what an XMLHttpRequest tells its listeners. */
function sendXhr(form, name) {
  const xhr = new XMLHttpRequest();
  const seen = [];
  xhr.onreadystatechange = () => xhr.readyState % 2 === 0 && seen.push(xhr.status);
  xhr.onload = xhr.onerror = xhr.onabort = ({ type }) => seen.push(type, xhr.responseText);
  xhr.onloadend = () => (window.answers[name] = seen);
  xhr.open('POST', '/api/pay');
  xhr.send(name);
}

for (const [name, mode] of [
  ['with its own origin', APP_ORIGINS],
  ['in an opaque frame', ['--app-domain', 'none']],
]) {
  test(`a page ${name} gets the real answer, or an error`, async (t) => {
    const { ada, page, app, held, inPage, paid, pay, answer, requests } = await till(t, mode);
    await pay('late');
    await pay('own', '/api/own');
    await pay('slow', '/api/slow');
    assert.deepEqual(await answer('own'), [202, 'mine']);
    const problem = async (key) => {
      const [status, text] = await answer(key);
      return [status, JSON.parse(text).error.message];
    };
    assert.deepEqual(await problem('late'), [
      410,
      'Nobody decided the request in time, so it has expired.',
    ]);

    await pay('no');
    await ada.decide((await requests())[0], 'deny', { reason: '<b>too much' });
    assert.deepEqual(await problem('no'), [
      403,
      'The request was denied (fetch was denied: <b>too much).',
    ]);
    await see(page, /denied.*: <b>too much/i);
    await pay('off');
    await ada.post(`/v1/runs/${(await requests())[0].runId}/cancel`);
    assert.deepEqual(await problem('off'), [410, 'This was cancelled before it was done.']);

    // More than a browser has connections, and one whose own status looks like an outage.
    const many = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
    await inPage((form, names) => names.forEach((one) => window.pay(one)), many);
    await pay('busy', '/api/pay?status=503');
    await inPage(sendXhr, 'xhr');
    const waiting = await requests(10);
    await see(page, '10 requests wait');
    await pay('own again', '/api/own');
    assert.deepEqual(await answer('own again'), [202, 'mine']);
    await ada.post('/v1/decisions', {
      decisions: waiting.map(({ id }) => ({ requestId: id, action: 'approve' })),
    });
    for (const one of many) assert.deepEqual(await answer(one), [201, `paid ${one}`]);
    assert.deepEqual(await answer('busy'), [503, 'paid busy']);
    assert.deepEqual(await answer('xhr'), [201, 201, 'load', 'paid xhr']);

    await see(page, 'At work');
    held[0].end('at last');
    assert.deepEqual([await answer('slow'), held.length], [[200, 'at last'], 1]);

    await press(app, 'Send');
    await press(page, 'Review');
    await press(page, 'Approve');
    await see(app, 'Done');
    assert.deepEqual(paid().sort(), [...many, 'busy', 'note=', 'xhr'].sort());
  });

  test(`a page ${name} keeps waiting, and what was typed, through an outage and a new sign-in`, async (t) => {
    const { ada, viewer, page, app, paid, pay, answer, requests, stop, start } = await till(
      t,
      mode,
    );
    const note = app.getByLabel('Note');
    await note.click();
    await page.keyboard.type('half typed');
    await pay('rent');
    const [request] = await requests();
    await see(page, '1 request waits');

    await stop();
    await see(page, 'The server cannot be reached.');
    await press(app, 'Send');
    await see(page, 'may not have been saved');
    await assertAccessible(page);
    await press(page, 'Dismiss');
    await start();
    await page.getByText('The server cannot be reached.').waitFor({ state: 'hidden' });

    await page.evaluate(() => fetch('/v1/session', { method: 'DELETE' }));
    await ada.decide(request);
    await see(page, 'Your session has ended.');
    await press(app, 'Send');
    await see(page, 'may not have been saved');
    const [tab] = await Promise.all([
      page.context().waitForEvent('page'),
      page.getByRole('link', { name: 'Sign in again' }).click(),
    ]);
    await tab.getByLabel('Token').fill(viewer.token);
    await press(tab, 'Sign in');
    await see(tab, 'Nothing waits');
    await tab.close();
    assert.deepEqual(await answer('rent'), [201, 'paid rent']);
    assert.deepEqual([await note.inputValue(), paid()], ['half typed', ['rent']]);
    await pay('after', '/api/own');
    assert.deepEqual(await answer('after'), [202, 'mine']);
  });
}

test('an image, a link and a form wait too, and a denied form is not lost', async (t) => {
  const { ada, page, app, inPage, answer, requests } = await till(t, APP_ORIGINS);
  await inPage((form) => {
    const image = Object.assign(new window.Image(), { src: '/api/picture' });
    image.onload = image.onerror = () => (window.answers.image = image.naturalWidth || 'broken');
    form.insertAdjacentHTML('afterend', '<a href="/api/pay?status=200">Pay</a>');
  });
  await ada.decide((await requests())[0]);
  assert.equal(await answer('image'), 7);

  await app.getByRole('link').click();
  await see(app, 'Waiting for a decision');
  await page.reload();
  await see(app, 'Waiting for a decision');
  await ada.decide((await requests())[0]);
  await see(app, /^paid\s*$/);

  await page.goto('/apps/till');
  await app.getByLabel('Note').click();
  await page.keyboard.type('long story');
  await press(app, 'Send');
  await ada.decide((await requests())[0], 'deny', { reason: '<i>no' });
  await see(app, 'The request was denied (fetch was denied: <i>no).');
  await press(app, 'Go back');
  // In Firefox, Playwright loses a frame that has gone back. The shell shows the frame's title.
  await page.waitForFunction(() => document.title.startsWith('long story'));
});

test('the bar outlasts a reload, and takes no click that the page has timed', async (t) => {
  const { ada, page, paid, pay, requests } = await till(t, APP_ORIGINS);
  await pay('rent');
  await see(page, '1 request waits');
  await page.reload();
  await see(page, '1 request waits');
  await assertAccessible(page);

  // The click comes in the very moment in which the button appears.
  await page.evaluate(() => {
    new window.MutationObserver((changes, observer) => {
      const approve = document.querySelector('dialog .choices .primary');
      approve?.click();
      if (approve) observer.disconnect();
    }).observe(document.querySelector('dialog'), { childList: true, subtree: true });
  });
  await press(page, 'Review');
  await see(page, 'The app till of ada wants approval');
  // A request that comes while the dialog is open, here from a program, stays out of it.
  const other = await ada.send('POST', '/apps/till/api/pay', 'fee');
  assert.deepEqual(
    [other.status, other.headers.location],
    [202, `/apps/till/runs/${other.body.runId}`],
  );
  await see(page, 'Show 1 more request');
  await page.getByRole('button', { name: 'Approve' }).click({ trial: true });
  await assertAccessible(page);
  assert.deepEqual([await page.locator('.request').count(), (await requests(2)).length], [1, 2]);

  await press(page, 'Approve');
  await see(page, 'The call ran.');
  await press(page, 'Close');
  await see(page, 'POST /api/pay: Approved by you. The app has finished it.');
  await assertAccessible(page);
  assert.deepEqual(paid(), ['rent']);
  await press(page, 'Reload the app');
  await see(page, '1 request waits');
});

test('the bar shows the request of a schedule, and says who must decide it', async (t) => {
  const { ada, page, files } = await till(t, APP_ORIGINS, 'runner');
  const { http } = JSON.parse(files['app.json']);
  const schedules = { rent: { cron: '* * * * * *' } };
  await push(ada, 'till', { 'app.json': JSON.stringify({ http, schedules }) });
  await press(page, 'Review');
  await see(page, 'You cannot approve this yourself. Send the link to this request to an admin.');
  const [{ id }] = await ada.get('/v1/requests');
  const link = page.getByRole('link', { name: 'the link to this request' });
  assert.equal(await link.getAttribute('href'), `/#/requests/${id}`);
  assert.equal(await page.getByRole('button', { name: 'Approve' }).count(), 0);
});
