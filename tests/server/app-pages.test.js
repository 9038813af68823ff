/* global document */

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { launch, press, see, signIn } from './browser.js';
import { pry, WORKER_CODE } from './prying.js';
import { APP_ORIGINS, push, root, served, serverOf } from './support.js';

const browser = await launch();
after(() => browser.close());

async function owner(t, site, name) {
  const client = await site.user(name, 'runner,approver');
  const page = await signIn(t, browser, client);
  return { client, page, app: page.frameLocator('iframe') };
}

async function addTodo({ page, app }, text) {
  // The app would show its first list over the new entry.
  const listed = page.waitForResponse('**/api/todos');
  await page.goto('/apps/todo');
  await listed;
  // In Firefox, only a click gives the keyboard to a frame of another process.
  await app.getByLabel('What is to be done').click();
  await page.keyboard.type(text);
  await press(app, 'Add');
  await see(app, text);
}

const giveExample = (site, name) =>
  site.json('app', 'push', join(root, 'examples/todo-app'), '--name', 'todo', '--principal', name);

test('two users change one app in different ways, and keep their own data', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await owner(t, site, 'ada'), await owner(t, site, 'bob')];
  for (const name of ['ada', 'bob']) await giveExample(site, name);
  await addTodo(ada, 'water the plants');
  await addTodo(bob, 'buy milk');

  const files = await ada.client.get('/v1/apps/todo/files');
  await push(ada.client, 'todo', {
    'public/index.html': files['public/index.html'].replace('<h1>To do', '<h1>Garden'),
  });
  await push(bob.client, 'todo', {
    'server.js': files['server.js'].replace('String(text)', 'text.toUpperCase()'),
  });
  await addTodo(ada, 'mow');
  await addTodo(bob, 'bake');
  const shown = ({ app }) => app.locator('h1, li span').allInnerTexts();
  assert.deepEqual(await shown(ada), ['Garden', 'water the plants', 'mow']);
  assert.deepEqual(await shown(bob), ['To do', 'buy milk', 'BAKE']);

  await ada.page.goto('/#/apps/todo');
  await ada.page.locator('summary').first().click();
  await see(ada.page, '+    <h1>Garden</h1>');
  await press(ada.page, 'Roll back to version 1');
  await see(ada.page, 'Go back to version 1');
  await ada.page.getByRole('link', { name: 'Open' }).click();
  await see(ada.app, 'mow');
  assert.deepEqual(await shown(ada), ['To do', 'water the plants', 'mow']);
});

/** Runs in a frame. `refusal` gives the directive of its content security policy that next blocks. */
const watchPolicy = () => ({
  refusal: new Promise((resolve) =>
    document.addEventListener('securitypolicyviolation', (event) =>
      resolve(event.effectiveDirective),
    ),
  ),
});

for (const [mode, flags] of [
  ['on its own origin', APP_ORIGINS],
  ['in an opaque frame', ['--app-domain', 'none']],
]) {
  test(`a prying app gets nothing ${mode}`, (t) => assertPryingFails(t, flags));
}

async function assertPryingFails(t, flags) {
  const outside = await serve(t);
  const site = await served(t, ...flags);
  const [ada, eve] = [await owner(t, site, 'ada'), await site.user('eve', 'runner')];
  await giveExample(site, 'ada');
  await addTodo(ada, 'a secret');
  const otherFrame = ada.page.frames()[1].url();
  await ada.page.frames()[1].evaluate(() => localStorage.setItem('secret', 'of todo'));
  const clues = JSON.stringify({
    inbox: site.url,
    outside: outside.url,
    token: eve.token,
    otherFrame,
    workerCode: WORKER_CODE,
  });
  const prying = (whose) => ({
    'server.js': serverOf(
      `const to = new URL(request.url).searchParams.get('to');
      if (to) return Response.redirect(to);
      return Response.json(["${whose}", await kv.list(), typeof files, typeof fetch, typeof apps])`,
    ),
    'public/worker.js': WORKER_CODE,
    'public/index.html': `<!doctype html><body><script>(${pry})(${clues})</script>`,
  });
  await push(eve, 'pry', prying('eve'));
  await push(ada.client, 'pry', prying('ada'));
  await push(ada.client, 'pry-2', prying('another app'));
  await ada.page.goto('/apps/pry');
  const own = '["ada",[],"undefined","undefined","undefined"]';
  assert.deepEqual(JSON.parse(await ada.app.locator('output').innerText()), {
    own,
    withToken: own,
    storage: '0',
  });

  for (const leave of [
    `location = "${outside.url}/?secret"`,
    `document.head.innerHTML = '<meta http-equiv=refresh content="0; ${outside.url}">'`,
    `Object.assign(document.createElement('a'), { href: "${outside.url}", download: '' }).click()`,
    `document.body.innerHTML = '<form action="${outside.url}" method=post>'; document.forms[0].submit()`,
  ]) {
    await ada.page.goto('/apps/pry');
    await ada.app.locator('output').waitFor();
    // The shell's policy refuses a navigation of the frame, and the frame's own policy a form.
    const frames = ada.page.frames();
    const watchers = await Promise.all(frames.map((frame) => frame.evaluateHandle(watchPolicy)));
    // Firefox also throws.
    await frames[1].evaluate(`try { ${leave} } catch {}; 0`);
    const refused = await Promise.any(
      watchers.map((one) => one.evaluate(({ refusal }) => refusal)),
    );
    assert.match(refused, /frame-src|form-action/);
  }
  assert.equal((await ada.page.goto(otherFrame)).status(), 403);
  assert.deepEqual(outside.seen, []);
  assert.equal((await ada.client.get('/apps/todo/api/todos')).length, 1);
}

test('a page that would poll after a 202 gets its answer', async (t) => {
  const ada = await owner(t, await served(t), 'ada');
  await push(ada.client, 'notes', {
    'app.json': '{"functions": ["files.write"]}',
    'server.js': serverOf('await files.write("a", "b"); return new Response("saved");'),
    'public/index.html': `<body><script type="module">
      let response = await fetch('api/save', { method: 'POST' });
      while (response.status === 202) response = await new Promise((r) => setTimeout(r, 100)).then(() => fetch(response.headers.get('location')));
      document.body.textContent = await response.text();</script>`,
  });
  await ada.page.goto('/apps/notes');
  await press(ada.page, 'Review');
  await see(ada.page, 'The app notes of ada wants approval');
  await press(ada.page, 'Approve');
  await see(ada.app, 'saved');
});
