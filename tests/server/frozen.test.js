import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Client, root, Site } from './support.js';

test('the tokens, apps, data and paused runs of version 1 open whole', async (t) => {
  const { token, tokenExpiresAt, runId, app, files } = JSON.parse(
    readFileSync(join(root, 'tests/frozen/server-1.json'), 'utf8'),
  );
  const site = new Site(t);
  copyFileSync(join(root, 'tests/frozen/server-1.sqlite'), site.store);
  await site.serve('--write', 'work');
  const old = new Client(site.url, { authorization: `Bearer ${token}` });
  assert.equal(
    await old.status('GET', '/v1/session'),
    Date.now() < Date.parse(tokenExpiresAt) ? 200 : 401,
  );
  const ada = await site.user('ada', 'admin');
  assert.deepEqual(
    [await ada.get('/v1/apps/notes'), await ada.get('/v1/apps/notes/files')],
    [app, files],
  );
  await ada.decide((await ada.get('/v1/requests'))[0]);
  await ada.ended({ runId });
  assert.deepEqual(await ada.get(`/apps/notes/runs/${runId}`), { count: 1 });
  assert.equal(readFileSync(join(site.folder, 'work/note'), 'utf8'), 'kept');
  await ada.post('/v1/apps/notes/rollback', {});
  assert.deepEqual(await ada.post('/apps/notes/api/count'), { count: 2 });
});
