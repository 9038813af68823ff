import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { assertAccessible, launch, see, signIn } from './browser.js';
import { APP_ORIGINS, push, served, serverOf, until } from './support.js';

const browser = await launch();
after(() => browser.close());

/** A push refuses what is plainly wrong, so these faults show only when the page runs. */
const faultyApp = (outside) => ({
  'server.js': serverOf('const { user } = await request.json();\nreturn Response.json(user.name);'),
  'public/index.html': `<!doctype html>
<button id="throw">Throw</button> <button id="flood">Flood</button>
<script src="/classic.js"></script>
<script type="module">
  import { save } from './lib/save.js';
  console.log('ready: %s', '<b>yes</b>', { list: [1, 2] });
  document.getElementById('throw').onclick = () => document.getElementById('absent').remove();
  document.getElementById('flood').onclick = () => {
    for (let i = 0; i < 300; i++) console.debug(i);
    console.error(new RangeError('after the flood'));
  };
  new Image().src = 'photo' + '.png';
  new Image().src = '${outside}' + '/pixel.png';
  save();
</script>`,
  'public/classic.js': '\nmissing();',
  'public/lib/save.js': `export async function save() {
  await fetch('/api/users', { method: 'POST', body: '{}' });
  throw new Error('not saved');
}`,
});

for (const [frame, ...flags] of [
  ['its own origin', ...APP_ORIGINS],
  ['an opaque origin', '--app-domain', 'none'],
]) {
  test(`the owner sees the faults of a page with ${frame}, at the author's lines`, async (t) => {
    const outside = await serve(t);
    const ada = await (await served(t, ...flags)).user('ada', 'runner,approver');
    await push(ada, 'notes', faultyApp(outside.url));
    const page = await signIn(t, browser, ada);
    // This page is meant to throw.
    page.removeAllListeners('pageerror');
    await page.goto('/apps/notes');
    const click = (name) => page.frameLocator('iframe').getByText(name).dispatchEvent('click');
    const logged = async (pattern) => {
      let found;
      await until(async () => {
        const entries = await ada.get('/v1/apps/notes/logs?limit=1000');
        return (found = entries.find(({ text }) => pattern.test(text)));
      });
      return [found.code ?? found.level, found.file, found.line].filter(Boolean).join(' ');
    };
    assert.equal(await logged(/missing is not defined/), 'UNCAUGHT_ERROR public/classic.js 2');
    assert.equal(await logged(/^ready: <b>yes<\/b> { list: \[1, 2] }$/), 'log public/index.html 6');
    assert.equal(await logged(/not saved/), 'UNHANDLED_REJECTION public/lib/save.js 3');
    assert.equal(await logged(/no file "public\/photo.png"/), 'NOT_FOUND');
    assert.match(await logged(/blocked http:\/\/127.0.0.1/), /^BLOCKED/);
    await click('Throw');
    assert.equal(await logged(/TypeError.*null/), 'UNCAUGHT_ERROR public/index.html 7');
    await click('Flood');
    assert.equal(await logged(/after the flood/), 'error public/index.html 10');
    assert.deepEqual(outside.seen, []);
    if (flags.includes('none')) return;

    await page.goto('/#/apps/notes');
    const errors = page.locator('section', { has: page.getByRole('heading', { name: 'Errors' }) });
    await see(errors, 'public/index.html:7');
    await errors.getByRole('button', { name: /Show more/ }).click();
    await see(errors.locator('mark'), 'return Response.json(user.name);');
    await assertAccessible(page);

    await push(ada, 'notes', { 'server.js': serverOf('console.log("<i>new</i>");') });
    await ada.send('GET', '/apps/notes/api/');
    await see(errors, 'earlier version');
    await page.reload();
    await see(page, '<i>new</i>');
    await see(errors.getByRole('listitem').first(), 'must return a Response');
    await assertAccessible(page);
  });
}
