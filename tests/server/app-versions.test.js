import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { cli, listing } from '../../bindings/node/test/mcp/support.js';
import { assertAccessible, launchFor, press, see, signIn } from './browser.js';
import { push, served, serverOf, Site, until } from './support.js';

const OWNER = 'runner,approver';
const SERVER = serverOf('return new Response("fine")');
const pageOf = (html) => ({ 'public/index.html': `<!doctype html>\n${html}` });

test('the versions of apps', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const replace = (app, files) =>
    ada.send('POST', `/v1/apps/${app}/versions`, { files, replace: true });

  await t.test('a version that cannot work is refused, with its file and line', async () => {
    await push(ada, 'sound', { 'server.js': SERVER });
    const server = (source, more) => ({ 'server.js': source, ...more });
    const wanting = (wants) => server(SERVER, { 'app.json': JSON.stringify(wants, null, 1) });
    for (const [files, message] of [
      [server(`\nthrow new Error("boom");\n${SERVER}`), /^server\.js:2: .*loads: boom$/],
      [server(`await kv.set("a", 1);\nJSON.parse("{");\n${SERVER}`), /^server\.js:2: .*JSON/],
      [server(`await kv.get("a");\nconst a = missing;\n${SERVER}`), /^server\.js:2: .*missing/],
      [
        server(`import './lib/a.js';\n${SERVER}`, { 'lib/a.ts': 'export let a: any;\n\na.b;' }),
        /^lib\/a\.ts:3: .*reading 'b'/,
      ],
      [server('await kv.get("a");\nexport default { get() {} }'), /^server\.js:2: .*no `fetch`/],
      [server('export default async function (r) { r.url }'), /^server\.js:1: .*no `fetch`/],
      [server(serverOf('await kv.put("a", 1)')), /^server\.js:2: kv\.put does not .*kv\.set/],
      [server(serverOf('await files.read("é")')), /^server\.js:2: .*"files\.read" to `functions`/],
      [server(serverOf('"é"; await mail.send(1)')), /^server\.js:2: mail is not defined/],
      [server(serverOf('return fetch("https://a.test")')), /^server\.js:2: .*`http`/],
      [
        server(`import { save } from './a.js';\n${SERVER}`, {
          'a.js': 'export function save() {\n  return kv.sett("a", 1);\n}',
        }),
        /^a\.js:2: .*Did you mean kv\.set\?/,
      ],
      [wanting({ functions: ['files.raed'] }), /^app\.json:3: .*nearest name is "files\.read"/],
      [server(SERVER, { 'app.json': '{\n"title": "a",\n}' }), /^app\.json:3: invalid JSON/],
      [server('export default (r) => r.url'), /^server\.js:1: .*no `fetch`/],
      [wanting({ functions: ['files'] }), /^app\.json:3: .*"files\.\*"/],
      [wanting({ functions: ['apps.push'] }), /^app\.json:3: the server has no function/],
      [wanting({ http: ['https://a.test/'] }), /^app\.json:2: .*--http/],
      [pageOf('<script\n>\nlet a = ;</script>'), /^public\/index\.html:4: the script does not/],
      [pageOf('<script type="module">let a, a</script>'), /^public\/index\.html:2: .*declared/],
      [pageOf('<script>await 1</script>'), /^public\/index\.html:2: .*type="module"/],
      [pageOf('<p\nonclick="f(\'a)">'), /^public\/index\.html:3: the event handler/],
      [{ ...pageOf(''), 'public/a.js': 'import "./a.js";\r\nf(;' }, /^public\/a\.js:2: /],
      [
        { ...pageOf('<script src="/a.js"></script>'), 'public/a.js': 'export {}' },
        /^public\/a\.js:1: .*type="module"/,
      ],
    ]) {
      const { status, body } = await replace('sound', files);
      assert.equal(status, 422, JSON.stringify(files));
      assert.match(body.error.message, message);
    }
    assert.equal((await ada.get('/v1/apps/sound')).version, 1);
  });

  await t.test('a version that may be right goes live, and trying it has no effect', async () => {
    await push(ada, 'fine', { 'server.js': serverOf('await kv.set("name", "Ada")') });
    await ada.send('POST', '/apps/fine/api/');
    const { body } = await replace('fine', {
      'server.ts': `import { shout } from './public/shared.js';
        await kv.set('loads', ((await kv.get('loads')) ?? 0) + 1);
        const name: string = (await kv.get('name')).toUpperCase();
        export default { async fetch() {
          const files = { read: () => '' };
          if (typeof mail !== 'undefined') await mail.send();
          return new Response(shout(name) + files.read() + (await kv.get('loads')));
        } };`,
      'public/shared.js': `export const shout = (text) => text + '!';
        export const show = (text) => document.body.append(text);`,
      'public/old.js': 'with (Math) var a = 010;',
      'public/view.js': 'const a = <p />;',
      ...pageOf(`<script type="application/json">{"a": 1, "b": 2}</script>
        <script type="importmap">{"imports": {"shared": "/shared.js"}}</script>
        <script type="text/template"><p>{{ a b }}</p></script>
        <script type="text/babel" src="view.js"></script>
        <!-- <script>not code</script> --><textarea><script>not code</script></textarea>
        <script type="module">import 'shared'; await 1; "<\\/script>"; throw 1;</script>
        <a href="https://a.test/" onboarding="not code" onclick="return a &amp;&amp; b">
        <img src="/api/photo"><img src="data:,"><style>/* url(a.png) */ p { fill: url(#a) }</style>`),
    });
    assert.deepEqual([body.error, body.value?.warnings], [undefined, []]);
    assert.equal(await ada.get('/apps/fine/api/'), 'ADA!1');
    const reading = `(await db.run('SELECT 1 AS n')).rows[0].n.toFixed();\n${SERVER}`;
    assert.equal((await replace('fine', { 'server.js': reading })).body.error, undefined);
  });

  await t.test('a push warns of what a page cannot load', async () => {
    site.write({
      'warned/public/index.html': `<script src="https://cdn.test/chart.js"></script>
        <link rel="stylesheet" href="/style.css"><img src="logo.png">
        <script type="module">import 'react';</script>`,
      'warned/public/style.css': '\n@import "//fonts.test/a";',
    });
    const { stdout, stderr } = await site.cli('app', 'push', 'warned');
    assert.match(stdout, /Version 1 of warned is live/);
    assert.deepEqual(stderr.match(/^Warning: [^,\n]{0,64}/gm), [
      'Warning: public/index.html:1: https://cdn.test/chart.js will not load',
      'Warning: public/index.html:2: logo.png will not load',
      'Warning: public/index.html:3: a page cannot import the package "react". P',
      'Warning: public/style.css:2: //fonts.test/a will not load',
    ]);
    site.write({ 'warned/app.json': '{"functions": ["mail.send"]}' });
    assert.match((await site.cli('app', 'push', 'warned')).stderr, /no function "mail\.send"/);
  });

  await t.test('each rollback goes further back', async () => {
    const live = async () => (await ada.get('/v1/apps/steps/files'))['public/index.html'];
    const back = async () => (await ada.post('/v1/apps/steps/rollback', {}), live());
    for (const text of ['a', 'b', 'bad']) await push(ada, 'steps', { 'public/index.html': text });
    assert.equal(await back(), 'b');
    await push(ada, 'steps', { 'public/index.html': 'worse' });
    assert.deepEqual([await back(), await back()], ['b', 'a']);
    const { body } = await ada.send('POST', '/v1/apps/steps/rollback', {});
    assert.match(body.error.message, /no earlier version/);
    await ada.post('/v1/apps/steps/rollback', { version: 3 });
    assert.deepEqual([await live(), await back()], ['bad', 'b']);
  });

  await t.test('a folder remembers its owner', async () => {
    const owner = ['--principal', 'cy d', '--scope', 'acme'];
    const owners = async () =>
      (await site.json('app', 'list', '--all'))
        .filter(({ name }) => name === 'mine')
        .map((app) => [app.owner.principal, app.owner.scope, app.version]);
    const inside = (...args) =>
      promisify(execFile)(cli, args, { ...site.options, cwd: join(site.folder, 'mine') });
    site.write({ 'start/public/index.html': 'one' });
    await site.cli('app', 'push', 'start', '--name', 'mine', ...owner);
    assert.match(
      (await site.cli('app', 'pull', 'mine', ...owner)).stdout,
      /runsdk app push mine$/m,
    );
    site.write({ 'mine/public/index.html': 'two' });
    assert.match(
      (await inside('app', 'push')).stdout,
      /Version 2 of mine is live for cy d in acme/,
    );

    await site.cli('app', 'rollback', 'mine', ...owner);
    assert.match(
      (await site.cli('app', 'push', 'mine')).stderr,
      /`runsdk app pull mine --principal 'cy d' --scope acme`/,
    );
    await inside('app', 'pull', 'mine');
    const read = (path) => readFileSync(join(site.folder, 'mine', path), 'utf8');
    assert.equal(read('public/index.html'), 'one');

    // Notes that name no owner.
    site.write({
      'mine/.runsdk-app': read('.runsdk-app').replace(/.*\n/, ''),
      'mine/public/index.html': 'three',
    });
    assert.match(
      (await site.cli('app', 'push', 'mine')).stderr,
      /runsdk app push mine --principal 'cy d' --scope acme/,
    );
    await site.cli('app', 'push', 'mine', ...owner);
    site.write({ 'mine/public/index.html': 'four' });
    await site.cli('app', 'push', 'mine');
    assert.deepEqual(await owners(), [['cy d', 'acme', 5]]);
  });

  const DIARY = {
    'app.json': '{"functions": ["files.write"]}',
    'server.js': serverOf(`const text = await request.text();
      await kv.set(text, "DIARY-DATA");
      while (text === "slow") await sleep(20), await kv.set("late", "DIARY-DATA");
      if (text.startsWith("ask")) await files.write(text, "DIARY-DATA");
      return new Response("DIARY-CODE");`),
  };
  const appsOfRuns = async (client) => (await client.get('/v1/runs')).map(({ app }) => app);

  await t.test('removing an app erases its runs, its requests and its grants', async () => {
    const eve = await site.user('eve', OWNER);
    for (const app of ['diary', 'other']) await push(eve, app, DIARY);
    await eve.post('/apps/other/api/', 'kept');
    await eve.post('/apps/diary/api/', 'written');
    const granted = await eve.post('/apps/diary/api/', 'ask-1');
    await eve.decide((await eve.get('/v1/requests'))[0], 'approve', {
      grant: { args: { path: 'ask-1' }, maxCalls: 9, expiresInMs: 600_000, per: 'principal' },
    });
    await eve.ended(granted);
    await eve.post('/apps/diary/api/', 'ask-2');
    await eve.post('/v1/apps/diary/versions', { files: { 'app.json': '{"functions": ["*"]}' } });
    await eve.run('return apps.read({ app: "diary" })');
    const slow = eve.send('POST', '/apps/diary/api/', 'slow');
    await until(async () => (await appsOfRuns(eve)).filter((app) => app === 'diary').length === 4);
    assert.deepEqual(
      [(await eve.get('/v1/requests')).length, (await eve.get('/v1/grants')).length],
      [2, 1],
    );

    const { stdout } = await site.cli('app', 'remove', 'diary', '--principal', 'eve', '--yes');
    assert.equal(stdout, 'Removed.\n');
    assert.ok((await slow).status >= 400);
    assert.deepEqual([await eve.get('/v1/requests'), await eve.get('/v1/grants')], [[], []]);
    assert.deepEqual(
      (await eve.get('/v1/runs')).map(({ app, functions }) => app ?? functions[0]).sort(),
      ['apps.push', 'apps.remove', 'other'],
    );
    assert.ok(!JSON.stringify(await site.runtime().receipts()).includes('ask-2'));
  });

  await t.test('a server finishes a removal whose process has died', async () => {
    const fay = await site.user('fay', OWNER);
    await push(fay, 'diary', DIARY);
    const slow = fay.send('POST', '/apps/diary/api/', 'slow');
    await until(async () => (await appsOfRuns(fay)).includes('diary'));
    const args = ['app', 'remove', 'diary', '--principal', 'fay', '--yes'];
    const child = spawn(cli, args, { ...site.options, stdio: 'ignore' });
    const exited = once(child, 'exit');
    while ((await fay.get('/v1/apps')).length > 0);
    child.kill('SIGKILL');
    await Promise.all([exited, slow]);
    await until(async () => !(await appsOfRuns(fay)).includes('diary'));
  });

  await t.test('shared apps are listed, and the form says what is wrong', async (t) => {
    const outsider = await site.user('gus', OWNER, '--scope', 'elsewhere');
    const sharing = (title) => ({ 'app.json': JSON.stringify({ title, shared: true }) });
    await push(ada, 'recipes', { 'public/index.html': 'soup', ...sharing('Recipes') });
    await push(outsider, 'secrets', { 'public/index.html': '', ...sharing('Secrets') });
    const names = (apps) => apps.map(({ name }) => name);
    assert.deepEqual(names(await bob.get('/v1/shared-apps')), ['recipes']);
    assert.deepEqual(await ada.get('/v1/shared-apps'), []);
    assert.deepEqual(names((await bob.run('return apps.shared()')).value), ['recipes']);
    assert.match(
      (await site.cli('app', 'list', '--shared', '--principal', 'bob')).stdout,
      /^ {2}runsdk app new recipes --from recipes --owner ada --principal bob$/m,
    );

    const page = await signIn(t, await launchFor(t), bob);
    await page.goto('/#/apps');
    for (const name of ['recipes', 'recipes-2']) {
      await press(page, 'Copy Recipes of ada');
      await see(page, `${name} · version 1`);
    }
    const [name, source] = [page.getByLabel('Name'), page.getByLabel('Start from')];
    const problemOf = async (field) =>
      page.locator(`#${await field.getAttribute('aria-describedby')}`);
    for (const [typed, problem] of [
      ['', 'Give the app a name'],
      ['Mes Dépenses', 'Try “mes-depenses”.'],
      ['recipes', 'You already have an app called “recipes”. Try “recipes-3”.'],
    ]) {
      await name.fill(typed);
      await press(page, 'Create');
      await see(await problemOf(name), problem);
      assert.equal(await name.inputValue(), typed);
    }
    await assertAccessible(page);

    await name.fill('soups');
    await source.selectOption({ label: 'A copy of recipes, by ada' });
    await push(ada, 'recipes', { 'app.json': '{}' });
    await press(page, 'Create');
    await see(await problemOf(source), 'no longer shared');
    await source.selectOption({ label: 'A copy of your recipes' });
    await press(page, 'Create');
    await see(page, 'soups · version 1');
    assert.equal((await bob.get('/v1/apps/soups/files'))['public/index.html'], 'soup');
  });
});

test('a push is checked against the functions of running servers, which never stop a rollback', async (t) => {
  const site = new Site(t);
  site.write({
    'post/app.json': '{"functions": ["mail.*"]}',
    'post/server.js': `const boxes = await mail.boxes();\n${serverOf('await mail.send(boxes)')}`,
  });
  const { value } = await site.json('app', 'push', 'post', '--principal', 'ada', '--yes');
  assert.match(value.warnings.join('\n'), /^app\.json: no server is running[^\n]*$/);

  const { command, args, env } = listing(['list-events']);
  site.write({ 'mcp.json': JSON.stringify({ mcpServers: { diary: { command, args, env } } }) });
  await site.serve('--config', 'mcp.json');
  const ada = await site.user('ada', OWNER);
  await push(ada, 'post', { 'app.json': '{}', 'server.js': SERVER });
  const rollback = await ada.post('/v1/apps/post/rollback', {});
  await ada.decide(rollback.requests[0]);
  assert.match((await ada.ended(rollback)).value.warnings[0], /no function "mail\.\*"/);

  const calling = (name) => ({
    'app.json': '{"functions": ["diary.*"]}',
    'server.js': serverOf(`return Response.json(await diary.${name}())`),
  });
  const typo = await ada.send('POST', '/v1/apps/post/versions', { files: calling('list_event') });
  assert.match(typo.body.error.message, /Did you mean diary\.list_events\?/);
  assert.deepEqual((await push(ada, 'post', calling('list_events'))).warnings, []);
});
