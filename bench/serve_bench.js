// `runsdk serve`: requests to an app, and the inbox with many pending. See docs/performance.md.
// With the argument `apps`, it leaves out the inbox.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

import { hostFunction } from 'runsdk';

import { launch, press, see, signIn } from '../tests/server/browser.js';
import { push, serverOf, Site } from '../tests/server/support.js';

const CLIENTS = 16;
const SECONDS = 5;
const PENDING = 10_000;

const ends = [];
const scope = { after: (end) => ends.unshift(end) };
const agent = new Agent({ keepAlive: true });
const at = (times, share) =>
  times.toSorted((a, b) => a - b)[Math.floor(times.length * share)].toFixed(1);

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function send({ url, headers }, path, method = 'GET') {
  return new Promise((resolve, reject) => {
    request(url + path, { method, headers, agent }, (response) => resolve(text(response)))
      .on('error', reject)
      .end();
  });
}

async function load(ada, app, method, seconds) {
  const times = [];
  const start = performance.now();
  let sent = 0;
  const client = async () => {
    while (performance.now() < start + seconds * 1000) {
      const n = sent++;
      times.push(
        await timed(async () =>
          assert.equal(
            await send(ada, `/apps/${app}/api/?n=${n}`, method),
            `{"n":${n},"word":"hello"}`,
          ),
        ),
      );
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return `${Math.round((times.length * 1000) / (performance.now() - start))} a second, median ${at(times, 0.5)} ms, p99 ${at(times, 0.99)} ms`;
}

const TABLE = 'await db.exec("CREATE TABLE IF NOT EXISTS words (n, word)")';
const APPS = [
  ['computes', 'GET', '"hello"'],
  ['reads kv', 'GET', 'await kv.get("word") ?? (await kv.set("word", "hello"), "hello")'],
  ['writes kv', 'POST', '(await kv.set("last", n), "hello")'],
  ['counts in one key', 'POST', '(await kv.set("n", (await kv.get("n") ?? 0) + 1), "hello")'],
  [
    'reads db',
    'GET',
    `(${TABLE}, (await db.get("SELECT max(word) AS w FROM words")).w ?? "hello")`,
  ],
  [
    'writes db',
    'POST',
    `(${TABLE}, await db.run("INSERT INTO words VALUES (?, 'a')", n), "hello")`,
  ],
];

async function apps(ada) {
  console.log(`Requests to an app, from ${CLIENTS} clients`);
  for (const [does, method, word] of APPS) {
    const app = does.replaceAll(' ', '-');
    await push(ada, app, {
      'server.js': serverOf(
        `const n = Number(new URL(request.url).searchParams.get("n"));\nreturn Response.json({ n, word: ${word} });`,
      ),
    });
    await load(ada, app, method, 2);
    console.log(`  it ${does}: ${await load(ada, app, method, SECONDS)}`);
  }
}

async function inbox(site, ada) {
  const shop = site.runtime({
    functions: { pay: hostFunction({ approval: true, parameters: ['order'], run: () => {} }) },
  });
  const browser = await launch();
  scope.after(() => browser.close());
  const page = await signIn(scope, browser, ada);
  for (const total of [100, PENDING]) {
    await page.goto('about:blank');
    while ((await shop.countPending()).requests < total) {
      await Promise.all(
        Array.from({ length: 10 }, () => shop.run('await pay(input)', { input: randomUUID() })),
      );
    }
    const { requests } = await shop.countPending();
    const [lists, loads, decisions] = [[], [], []];
    for (let i = 0; i < 50; i++)
      lists.push(
        await timed(async () =>
          assert.equal(JSON.parse(await send(ada, '/v1/requests')).length, 100),
        ),
      );
    const searches = [];
    for (const path of ['requests?q=nowhere', 'runs?function=nowhere', 'runs?q=nowhere']) {
      const times = [];
      for (let i = 0; i < 5; i++)
        times.push(await timed(async () => assert.equal(await send(ada, `/v1/${path}`), '[]\n')));
      searches.push(`${path} ${at(times, 0.5)} ms`);
    }
    console.log(`With ${requests} paused runs, medians: ${searches.join(', ')}`);
    for (let i = 0; i < 7; i++) {
      await page.goto('about:blank');
      loads.push(
        await timed(() => page.goto('/').then(() => page.locator('mark').first().waitFor())),
      );
      const left = `${(requests - i - 1).toLocaleString('en')} requests wait`;
      decisions.push(
        await timed(() =>
          press(page.getByRole('article').first(), 'Approve').then(() => see(page, left)),
        ),
      );
    }
    console.log(
      `With ${requests} pending, medians: a page of 100 ${at(lists, 0.5)} ms, the inbox shown ${at(loads, 0.5)} ms, an approval shown ${at(decisions, 0.5)} ms`,
    );
  }
}

try {
  const site = new Site(scope);
  await site.serve('--rate', '1000000');
  const ada = await site.user('ada', 'admin');
  await apps(ada);
  if (process.argv[2] !== 'apps') await inbox(site, ada);
} finally {
  agent.destroy();
  for (const end of ends) await end();
}
