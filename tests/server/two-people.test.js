// Two people at work at once, as the server is deployed: behind a TLS proxy, and on PostgreSQL.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertAccessible, launchFor, press, see, signIn } from './browser.js';
import { startPostgres } from './database.js';
import { Site, WRITE } from './support.js';

const postgres = await startPostgres();

for (const name of ['chromium', 'firefox']) {
  test(`two people decide, follow and stop the same agent in ${name}`, async (t) => {
    const site = Object.assign(new Site(t, postgres.database()), { isProxied: true });
    const [browser] = await Promise.all([launchFor(t, name), site.serve('--write', 'work')]);
    const admin = await site.user('ada', 'admin');
    const ada = await signIn(t, browser, admin);
    const bob = await signIn(t, browser, await site.user('bob', 'admin'));
    const both = (step) => Promise.all([ada, bob].map(step));
    const agent = await site.user('agent', 'runner');

    const first = await agent.run(WRITE, 'a');
    await both((page) => see(page, '1 request waits'));
    await assertAccessible(ada);
    await press(bob, 'Deny');
    await bob.getByLabel('Reason').fill('not this one');
    await press(ada, 'Approve');
    assert.equal((await agent.ended(first)).value, 'written');
    await see(bob, 'Nothing waits');
    assert.equal(await bob.getByLabel('Reason').inputValue(), 'not this one');

    await ada.getByRole('link', { name: 'Runs', exact: true }).click();
    const second = await agent.run(WRITE, 'b');
    const row = ada.locator(`a.run[href$="${second.runId}"]`);
    await see(row, 'paused');
    await bob.goto(`/#/runs/${second.runId}`);
    bob.on('dialog', (dialog) => dialog.accept());
    await press(bob, 'Cancel the run');
    await see(row, 'cancelled');

    await both(async (page) => {
      await page.getByRole('link', { name: 'Controls' }).click();
      await see(page, 'Kill switch');
      await page.getByLabel('Principal').fill('agent');
    });
    await both((page) => press(page, 'Stop these calls'));
    const answers = await both((page) => page.locator('.answer > div').innerText());
    assert.match(answers.sort().join(' '), /^Stopped all calls by agent\..*already stopped\.$/);
    assert.equal((await admin.get('/v1/revocations')).length, 1);
    assert.equal((await agent.run(WRITE, 'c')).status, 'failed');
    await press(bob, 'Lift the stop of all calls by agent');
    await see(ada, 'Nothing is stopped');
  });
}
