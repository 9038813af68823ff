import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { test } from 'node:test';

import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { decodeJwt, UnsecuredJWT } from 'jose';

import { assertAccessible, launchFor, press, see } from './browser.js';
import { authorize, CLIENT_SECRET, newKey, TestProvider } from './provider.js';
import { Client, isDeployed, Site, until, WRITE } from './support.js';

const ORG = 'https://example.com/org';
const person = (name, groups, more) => ({
  email: `${name}@example.com`,
  email_verified: true,
  realm_access: { roles: groups },
  [ORG]: 'acme',
  ...more,
});

const ROLES = {
  runner: 'staff',
  approver: ['finance', 'legal'],
  payments: 'finance',
  admin: 'ops',
  mcp: 'bots',
};

/** Returns the flags of a server that uses the provider. A setting that is undefined is left out. */
function configure(site, provider, settings, roles = ROLES) {
  const lines = (table) =>
    Object.entries(table)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key} = ${JSON.stringify(value).replace('"env":', 'env=')}`);
  const oidc = lines({
    issuer: provider.issuer,
    ca_file: provider.caFile,
    client_id: 'inbox',
    client_secret: { env: 'OIDC_SECRET' },
    label: 'Example ID',
    groups_claim: 'realm_access.roles',
    scope_claim: ORG,
    all_scopes: 'everywhere',
    mcp_oauth_scopes: 'runsdk',
    ...settings,
  });
  site.write({
    'oidc.toml': ['[serve.oidc]', ...oidc, '[serve.oidc.roles]', ...lines(roles)].join('\n'),
  });
  site.options.env.OIDC_SECRET = CLIENT_SECRET;
  return ['--config', 'oidc.toml', '--write', 'work'];
}

const cookieOf = ({ headers }) => headers['set-cookie']?.[0].split(';')[0];
const problemOf = ({ body }) =>
  JSON.parse(decodeURIComponent(/data-sign-in="(.*?)"/.exec(body)[1])).problem;

/** Begins a sign-in, and stops just before the browser would return to the server. */
async function begin(url, account, to = '/', headers = {}) {
  const begun = await new Client(url, headers).send(
    'GET',
    `/signin/begin?${new URLSearchParams({ to })}`,
  );
  assert.equal(begun.status, 303, begun.body);
  const { pathname, search } = await authorize(begun.headers.location, account);
  return { path: pathname + search, cookie: cookieOf(begun) };
}

const finish = (url, { path, cookie }) => new Client(url, cookie && { cookie }).send('GET', path);

async function enter(url, account) {
  const reply = await finish(url, await begin(url, account));
  if (reply.status !== 303) assert.fail(problemOf(reply));
  return new Client(url, { cookie: cookieOf(reply), origin: url });
}

function assertRefused(reply, status, problem) {
  assert.deepEqual([reply.status, cookieOf(reply)], [status, undefined], String(problem));
  assert.match(problemOf(reply), problem);
}

const INITIALIZE = {
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  },
};

const askMcp = (url, token, headers) =>
  new Client(url, {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    ...(token && { authorization: `Bearer ${token}` }),
  }).send('POST', '/mcp', INITIALIZE, headers);

test('sign-in by OpenID Connect', async (t) => {
  const provider = await TestProvider.start(t);
  const site = new Site(t);
  site.isProxied = false;
  const serve = async (settings, ...flags) =>
    (await site.serve(...configure(site, provider, settings), ...flags)).url;
  const brief = await serve({
    session_ms: 1000,
    name_claim: 'nickname',
    trust_name: true,
    scope_claim: undefined,
  });
  const untrusting = await serve({ ca_file: undefined });
  const misspelt = await site.serve(
    ...configure(site, provider, { issuer: `${provider.issuer}/` }),
  );
  site.isProxied = isDeployed;
  const { url, log } = await site.serve(...configure(site, provider));
  const twin = await serve({}, '--url', url);
  site.url = url;

  const { accounts, changes } = provider;
  const refusal = async (account, at = url) => finish(at, await begin(at, account));
  const accessToken = (sub, claims, header, key) =>
    provider.sign(
      { sub, aud: `${url}/mcp`, ...accounts[sub], ...claims },
      { typ: 'at+jwt', ...header },
      key,
    );
  t.afterEach(() => Object.keys(changes).forEach((path) => delete changes[path]));
  accounts.ada = person('Ada', ['staff', 'finance', 'admin']);
  accounts.bob = person('bob', ['approver', 'admin']);

  await t.test(
    'the server works while the provider is down, and signs in once it is up',
    async () => {
      assertRefused(await new Client(url).send('GET', '/signin/begin'), 503, /cannot be reached/);
      assert.equal((await (await site.user('agent', 'runner')).run('return 1')).value, 1);
      await provider.open(url, brief);
      assert.deepEqual(await (await enter(url, 'ada')).get('/v1/session'), {
        name: 'ada@example.com',
        roles: ['approver', 'payments', 'runner'],
        scope: 'acme',
      });
    },
  );

  await t.test(
    'a provider counts only with a trusted certificate and the exact issuer',
    async () => {
      const assertUnusable = async (at) =>
        assertRefused(await new Client(at).send('GET', '/signin/begin'), 503, /log says why/);
      await assertUnusable(untrusting);
      await assertUnusable(misspelt.url);
      await until(() => misspelt.log().includes(`names the issuer "${provider.issuer}"`));
      changes['/.well-known/openid-configuration'] = (body) => ({
        ...body,
        issuer: `${provider.issuer}/`,
        token_endpoint: misspelt.url,
      });
      await assertUnusable(misspelt.url);
      await until(() => misspelt.log().includes('no https URL as its token_endpoint'));
    },
  );

  await t.test('in a browser', async (t) => {
    const browser = await launchFor(t);
    const page = await (
      await browser.newContext({ baseURL: url, ignoreHTTPSErrors: true })
    ).newPage();
    page.on('pageerror', assert.ifError);
    const logIn = async (account) => {
      await page.getByLabel('Account').fill(account);
      await page.keyboard.press('Enter');
    };
    const agent = await site.user('agent', 'runner', '--scope', 'acme');
    const [{ id }] = (await agent.run(WRITE, 'wanted.txt')).requests;
    const asked = `${url}/#/requests/${id}`;

    await page.goto(asked);
    await press(page, 'Sign in with Example ID');
    await logIn('bob');
    await see(page, 'The account "bob@example.com" has no role on this server');
    await assertAccessible(page);
    await press(page, 'Sign in again with Example ID');
    await logIn('ada');
    await see(page, 'wanted.txt');
    assert.equal(page.url(), asked);

    await press(page, 'Sign out');
    await see(page, 'You have signed out.');
    await press(page, 'Sign in with Example ID');
    await page.getByLabel('Account').waitFor();

    await page.goto(asked);
    await page.getByText('Use a token').click();
    await page.getByLabel('Token').fill(agent.token);
    await page.keyboard.press('Enter');
    await see(page, 'wanted.txt');
    assert.equal(page.url(), asked);

    const { link } = await site.json('token', 'create', 'lee', '--role', 'viewer', '--link');
    await page.goto(`${link}#/runs`);
    await see(page, 'This link signs you in as lee.');
    await press(page, 'Sign in');
    await see(page.locator('#account'), 'lee');
    assert.equal(page.url(), `${url}/#/runs`);
    await page.goto(link);
    await press(page, 'Sign out');
    await see(page, 'You have signed out.');
    await page.goto(link);
    await see(page, 'This link has been used already, or has expired.');
    await page.getByRole('button', { name: 'Sign in with Example ID' }).waitFor();
  });

  await t.test(
    'a sign-in ends only once, in the browser that began it, on any server',
    async () => {
      const first = await begin(url, 'ada', '/#/runs');
      const second = await begin(url, 'ada', '//other.example/', { cookie: first.cookie });
      const { cookie } = await begin(url, 'bob');
      for (const stolen of [{ path: first.path }, { path: first.path, cookie }])
        assertRefused(await finish(url, stolen), 401, /another browser/);
      const changed = (from, to) => finish(url, { ...first, path: first.path.replace(from, to) });
      assertRefused(await changed('state=', 'state=0'), 401, /another browser/);
      assertRefused(await changed('iss=', 'iss=x'), 401, /not from the issuer/);
      assertRefused(await changed('iss=', 'x='), 401, /not from the issuer/);
      assertRefused(await changed('code=', 'x='), 401, /no code/);
      const denied = await changed('code=', 'error=access_denied&error_description=%3Cb%3Eno&x=');
      assertRefused(denied, 403, /said "<b>no"/);
      assert.ok(!denied.body.includes('<b>'));
      assert.equal((await finish(url, second)).headers.location, `${url}/`);
      const begun = await begin(twin, 'ada', '/#/runs');
      // Only a server without --url has its port in the names of its cookies.
      const renamed = begun.cookie.replace(/^.*=/, first.cookie.split('=')[0] + '=');
      const ended = await finish(url, { ...begun, cookie: renamed });
      assert.equal(ended.headers.location, `${url}/#/runs`);
      assertRefused(await finish(twin, begun), 401, /used already/);
    },
  );

  await t.test('a sign-in returns only to a page of the inbox or of an app', async () => {
    const landing = async (to) => (await finish(url, await begin(url, 'ada', to))).headers.location;
    for (const to of ['/#/runs?text=a/b', '/apps/my-notes', '/apps/notes/#/a'])
      assert.equal(await landing(to), url + to);
    for (const to of [
      '/apps/notes/api/pay',
      '/apps/../v1/runs',
      '/apps/a\\api\\pay',
      '@other.example',
    ])
      assert.equal(await landing(to), `${url}/`, to);
  });

  await t.test('the log has refused accounts, but no error that a visitor made up', async () => {
    const begun = await begin(url, 'ada');
    const path = begun.path.replace('code=', 'error=made-up&x=');
    assertRefused(await finish(url, { ...begun, path }), 403, /made-up/);
    accounts.zed = person('zed', []);
    await refusal('zed');
    accounts.bot = person('bot', ['bots']);
    await refusal('bot');
    await until(() => log().includes('"zed@example.com" has no role'));
    assert.doesNotMatch(log(), /made-up/);
  });

  await t.test('a bad ID token signs nobody in', async () => {
    const stranger = { ...(await newKey('ES256')), kid: provider.key.kid };
    const hmac = { alg: 'HS256', privateKey: Buffer.from(CLIENT_SECRET) };
    const withClaims = (more) => (claims) => provider.sign({ ...claims, ...more });
    for (const [forge, problem] of [
      [withClaims({ nonce: 'other' }), /another sign-in/],
      [withClaims({ aud: 'other' }), /not meant for this server/],
      [withClaims({ aud: ['inbox', 'other'], azp: 'other' }), /not meant for this server/],
      [withClaims({ iss: 'https://other.example' }), /not from the issuer/],
      [withClaims({ exp: 1 }), /expired/],
      [withClaims({ exp: undefined }), /expired/],
      [withClaims({ sub: 'bob' }), /userinfo is about another user/],
      [(claims) => provider.sign(claims, { typ: 'at+jwt' }), /not meant for this server/],
      [(claims) => provider.sign(claims, {}, stranger), /not signed by/],
      [(claims) => provider.sign(claims, {}, hmac), /not signed by/],
      [(claims) => new UnsecuredJWT(claims).encode(), /not signed by/],
      [() => undefined, /not a signed JWT/],
    ]) {
      changes['/token'] = async (body) => ({
        ...body,
        id_token: await forge(decodeJwt(body.id_token)),
      });
      assertRefused(await refusal('ada'), 401, problem);
    }
  });

  await t.test('claims give only the roles and the scope that the settings say', async () => {
    for (const [claims, problem] of [
      [
        { realm_access: undefined },
        /no role .* did not send the claim "realm_access.roles".* groups_claim/,
      ],
      [{ realm_access: { roles: 'everywhere' } }, /no role/],
      [{ [ORG]: undefined }, /no scope/],
      [{ [ORG]: '' }, /no scope/],
      [{ [ORG]: ['acme', 'other'] }, /no scope/],
      [{ email_verified: false }, /verified e-mail/],
      [{ email_verified: undefined }, /verified e-mail.* name_claim/],
      [{ email: 'eve\u202e@example.com' }, /plain text/],
    ]) {
      accounts.eve = person('eve', ['ops'], claims);
      assertRefused(await refusal('eve'), 403, problem);
    }
    const scopeOf = async (account) => (await (await enter(url, account)).get('/v1/session')).scope;
    accounts.eve = person('eve', ['ops']);
    assert.equal(await scopeOf('eve'), 'acme');
    accounts.eve = person('eve', ['ops', 'everywhere'], { [ORG]: undefined });
    assert.equal(await scopeOf('eve'), null);
  });

  await t.test('an ID token with every claim needs no userinfo', async () => {
    changes['/token'] = async (body) => ({
      ...body,
      id_token: await provider.sign({ ...decodeJwt(body.id_token), ...person('ada', 'legal') }),
    });
    provider.asked.length = 0;
    assert.deepEqual((await (await enter(url, 'ada')).get('/v1/session')).roles, ['approver']);
    assert.ok(!provider.asked.includes('/me'));
  });

  await t.test(
    'an account has one name, and a name has one account until it is released',
    async () => {
      const nameOf = async (account) => (await (await enter(url, account)).get('/v1/session')).name;
      accounts.kim = accounts.heir = person('kim', ['legal']);
      assert.equal(await nameOf('kim'), 'kim@example.com');
      accounts.kim = person('someone-else', ['legal']);
      assert.equal(await nameOf('kim'), 'kim@example.com');
      await site.json('token', 'revoke', 'kim@example.com');
      assertRefused(await refusal('heir'), 403, /belongs to another account/);
      await site.json('token', 'revoke', 'kim@example.com', '--release-name');
      assert.equal(
        (await askMcp(url, await accessToken('kim', person('kim', ['staff'])))).status,
        403,
      );
      assert.equal(await nameOf('heir'), 'kim@example.com');
    },
  );

  await t.test('a session ends after session_ms', async () => {
    accounts.sam = person('sam', ['staff'], { nickname: 'Sam' });
    const sam = await enter(brief, 'sam');
    await until(async () => (await sam.status('GET', '/v1/session')) === 401);
    await site.json('token', 'revoke', 'Sam', '--scope', '', '--release-name');
  });

  await t.test('token list, token revoke and erase cover sessions and access tokens', async () => {
    accounts.joe = person('joe', ['staff']);
    const name = 'joe@example.com';
    const listed = async () =>
      (await site.json('token', 'list')).filter((one) => one.name === name);
    const mcpStatus = async (token) => (await askMcp(url, token)).status;
    const [old, refreshed] = [
      await accessToken('joe'),
      await accessToken('joe', { iat: Date.now() / 1000 + 500 }),
    ];
    assert.equal(await mcpStatus(old), 200);
    let joe = await enter(url, 'joe');
    const [{ kind, createdAt, expiresAt }] = await listed();
    assert.deepEqual(
      [kind, Math.round((Date.parse(expiresAt) - Date.parse(createdAt)) / 60_000)],
      ['browser', 60],
    );
    await site.json('token', 'revoke', name);
    assert.equal(await joe.status('GET', '/v1/session'), 401);
    assert.deepEqual([await mcpStatus(old), await mcpStatus(refreshed)], [401, 403]);
    const elsewhere = await accessToken('joe', { iat: Date.now() / 1000 + 500, [ORG]: 'other' });
    assert.equal(await mcpStatus(elsewhere), 403);
    joe = await enter(url, 'joe');
    assert.deepEqual([await mcpStatus(old), await mcpStatus(refreshed)], [401, 200]);

    await site.json('erase', '--scope', 'acme', '--principal', name, '--by', 'ops', '--yes');
    assert.deepEqual([await joe.status('GET', '/v1/session'), await listed()], [401, []]);
    assert.match((await site.cli('token', 'revoke', name, '--release-name')).stderr, /no account/);
  });

  await t.test(
    'the official MCP client logs in, and its token can only run as its user',
    async (t) => {
      accounts.max = person('max', ['ops', 'finance']);
      const kept = {};
      const login = {
        redirectUrl: 'http://127.0.0.1:9/callback',
        clientMetadata: {
          redirect_uris: ['http://127.0.0.1:9/callback'],
          token_endpoint_auth_method: 'none',
          grant_types: ['authorization_code'],
        },
        redirectToAuthorization: async (start) => (kept.answer = await authorize(start, 'max')),
      };
      for (const part of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
        login[part] = () => kept[part];
        login[`save${part[0].toUpperCase()}${part.slice(1)}`] = (value) => (kept[part] = value);
      }
      const transport = () =>
        new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { authProvider: login });
      const client = new McpClient({ name: 'test', version: '1' });
      const first = transport();
      await assert.rejects(client.connect(first), /Unauthorized/);
      await first.finishAuth(kept.answer.searchParams);
      await client.connect(transport());
      t.after(() => client.close());
      const calling = client.callTool({
        name: 'execute',
        arguments: { code: 'await files.write("by-max.txt", "x")' },
      });
      calling.catch(() => {});
      const ada = await enter(url, 'ada');
      let request;
      await until(
        async () =>
          (request = (await ada.get('/v1/requests')).find(
            ({ principal }) => principal === 'max@example.com',
          )),
      );

      const token = kept.tokens.access_token;
      const agent = new Client(url, { authorization: `Bearer ${token}` });
      for (const [method, path, body] of [
        ['POST', `/v1/requests/${request.id}/decision`, { action: 'approve' }],
        ['POST', '/v1/revocations', { everything: true }],
        ['POST', '/v1/runs', { source: '1' }],
        ['POST', '/v1/session', { token }],
        ['GET', '/v1/requests'],
        ['GET', `/signin?code=${token}`],
      ])
        assert.equal(await agent.status(method, path, body), 401, path);
      assert.deepEqual(request.roles, ['payments', 'runner']);
      await ada.decide(request);
      assert.ok(!(await calling).isError);
    },
  );

  await t.test('/mcp takes only access tokens that are meant for it', async () => {
    const { headers, status } = await askMcp(url, undefined, (await enter(url, 'ada')).headers);
    const metadata = '/.well-known/oauth-protected-resource';
    assert.deepEqual(
      [status, headers['www-authenticate']],
      [401, `Bearer resource_metadata="${url}${metadata}/mcp", scope="runsdk"`],
    );
    for (const path of ['', '/mcp']) {
      const { resource, authorization_servers: issuers } = await new Client(twin).get(
        metadata + path,
      );
      assert.deepEqual([resource, issuers], [url + path, [provider.issuer]]);
    }
    const plain = { typ: 'JWT' };
    for (const [claims, header, wanted] of [
      [{}, {}, 200],
      [{ aud: ['other', url] }, {}, 200],
      [{ scope: 'runsdk' }, plain, 200],
      [{ email: undefined }, {}, 200],
      [{ aud: 'inbox' }, {}, 401],
      [{ aud: `${url}/other` }, {}, 401],
      [{}, plain, 401],
      [{ scope: 'runsdk', nonce: 'n' }, plain, 401],
      [{ scope: 'runsdk', typ: 'ID' }, plain, 401],
      [{ exp: 1 }, {}, 401],
      [{ nbf: 1e11 }, {}, 401],
      [{ cnf: { jkt: 'x' } }, {}, 401],
      [{ realm_access: { roles: ['finance'] } }, {}, 403],
      [{ realm_access: { roles: ['bots'] } }, {}, 200],
      [{ [ORG]: undefined }, {}, 403],
      [{ sub: 'impostor' }, {}, 403],
    ]) {
      const reply = await askMcp(url, await accessToken('ada', claims, header));
      assert.equal(reply.status, wanted, JSON.stringify([claims, header, reply.body]));
      if (wanted === 401)
        assert.match(reply.headers['www-authenticate'], /resource_metadata=.*invalid_token/);
    }
  });

  await t.test(
    'new keys are fetched, withdrawn keys stop counting, and fetching is bounded',
    async () => {
      const keys = await Promise.all(['PS256', 'ES256', 'ES384', 'ES512', 'EdDSA'].map(newKey));
      const short = generateKeyPairSync('rsa', { modulusLength: 1024 });
      const damaged = [{ kty: 'EC', crv: 'P-256', x: 'AA', y: '!' }, { kty: 'RSA' }, 7];
      changes['/jwks'] = () => ({
        keys: [
          ...damaged,
          short.publicKey.export({ format: 'jwk' }),
          ...keys.map(({ jwk }) => jwk),
        ],
      });
      const statusOf = async (token) => (await askMcp(twin, token)).status;
      for (const key of keys) {
        const token = await accessToken('ada', {}, { kid: undefined }, key);
        assert.equal(await statusOf(token), 200, key.alg);
      }
      const withdrawn = await accessToken('ada');
      const text = `${Buffer.from('{"alg":"RS256","typ":"at+jwt"}').toString('base64url')}.${withdrawn.split('.')[1]}`;
      assert.equal(
        await statusOf(`${text}.${sign('sha256', text, short.privateKey).toString('base64url')}`),
        401,
      );
      provider.asked.length = 0;
      const start = Date.now();
      for (let i = 0; i < 30; i++) assert.equal(await statusOf(withdrawn), 401);
      const fetches = provider.asked.filter((path) => path === '/jwks').length;
      assert.ok(fetches <= 4 + (Date.now() - start) / 10_000, `${fetches} fetches`);
    },
  );

  await t.test('unsafe settings keep the server from starting', async () => {
    for (const [settings, problem, roles] of [
      [{ issuer: 'http://id.example' }, /oidc.toml, line 2: .*https URL/],
      [{ client_secret: 'plain' }, /environment variable/],
      [{ name_claim: 'preferred_username' }, /trust_name/],
      [{ mcp_audience: 'inbox' }, /audience of ID tokens/],
      [{ scope: 'acme' }, /either scope or scope_claim/],
      [{ proxy: 'proxy.example' }, /oidc.toml, line \d+: .*a proxy is a URL, or "env"/],
      [{ session_ms: 1e9 }, /a day/],
      [{ ca_file: 'missing.pem' }, /no file .*missing.pem/],
      [{}, /runner, approver, viewer or admin/, { payments: 'finance' }],
      [{}, /line \d+: .*write approver/, { runner: 'staff', aprover: 'finance' }],
      [{}, /write approver/, { runner: 'staff', Approver: 'finance' }],
      [{}, /write admin/, { runner: 'staff', admni: 'ops' }],
    ]) {
      const flags = configure(site, provider, settings, roles);
      assert.match((await site.cli('serve', '--port', '0', ...flags)).stderr, problem);
    }
  });

  await t.test('a person gets no second name from capitals in their address', async () => {
    const flags = configure(site, provider);
    appendFileSync(
      join(site.folder, 'oidc.toml'),
      `\n[serve.mail]\nurl = "smtp://127.0.0.1:1"\nfrom = "a@example.com"
      [[serve.people]]\nname = "Ada@Example.com"\nmail = "Ada@Example.com"`,
    );
    const { stderr } = await site.cli('serve', '--port', '0', ...flags);
    assert.match(stderr, /line \d+: .*write name = "ada@example.com"/);
    const token = await site.cli('token', 'create', 'Ada@Example.com', '--role', 'approver');
    assert.match(token.stderr, /signs in as ada@example.com/);
  });
});

/** Starts a provider, and a server that uses it. `prepare` may change the site and add settings. */
async function serveWith(t, settings, roles, prepare) {
  const provider = await TestProvider.start(t);
  const site = new Site(t);
  const more = await prepare?.(site, provider);
  const { url } = await site.serve(...configure(site, provider, { ...settings, ...more }, roles));
  await provider.open(url);
  const sessionOf = async (account) => (await enter(url, account)).get('/v1/session');
  return { provider, url, sessionOf };
}

test('a client without a secret signs people in', async (t) => {
  const { provider, sessionOf } = await serveWith(t, {
    client_id: 'public',
    client_secret: undefined,
  });
  provider.accounts.ada = person('ada', ['staff']);
  assert.equal((await sessionOf('ada')).name, 'ada@example.com');
});

for (const way of ['its URL', 'the environment']) {
  test(`the server reaches the provider through a proxy, given by ${way}`, async (t) => {
    let tunnels = 0;
    const { provider, sessionOf } = await serveWith(t, {}, ROLES, async (site, { issuer }) => {
      const proxy = createServer().on('connect', (_, socket) => {
        tunnels++;
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        pipeline(socket, connect(new URL(issuer).port, '127.0.0.1'), socket, () => {});
      });
      await once(proxy.listen(0, '127.0.0.1'), 'listening');
      t.after(() => void proxy.close());
      const address = `http://127.0.0.1:${proxy.address().port}`;
      if (way === 'its URL') return { proxy: address };
      Object.assign(site.options.env, { https_proxy: address, no_proxy: '' });
      return { proxy: 'env' };
    });
    provider.accounts.ada = person('ada', ['staff']);
    assert.equal((await sessionOf('ada')).name, 'ada@example.com');
    assert.ok(tunnels > 0);
  });
}

test('spaces at the ends of a setting are dropped, and a policy may have similar roles', async (t) => {
  const { provider, sessionOf } = await serveWith(
    t,
    { client_id: ' inbox ' },
    { runner: 'staff ', reviewer: ' staff', gcp: 'staff' },
    (_, { issuer }) => ({ issuer: `${issuer} ` }),
  );
  provider.accounts.ada = person('ada', ['staff']);
  assert.deepEqual((await sessionOf('ada')).roles, ['gcp', 'reviewer', 'runner']);
});

test('roles may list verified addresses, in any case', async (t) => {
  const { provider, url, sessionOf } = await serveWith(
    t,
    { groups_claim: 'email', name_claim: 'sub' },
    { runner: 'ada@example.com', approver: 'ADA@example.com' },
  );
  provider.accounts.ada = person('Ada');
  assert.deepEqual((await sessionOf('ada')).roles, ['approver', 'runner']);
  provider.accounts.eve = person('ada', [], { email_verified: false });
  assertRefused(await finish(url, await begin(url, 'eve')), 403, /verified e-mail.* groups_claim/);
});

test('a provider may verify no address, and give each application its own sub', async (t) => {
  const { provider, url, sessionOf } = await serveWith(t, {
    trust_name: true,
    subject_claim: 'nickname',
    mcp_audience: 'the-api',
  });
  const claims = person('ada', ['staff'], { email_verified: undefined, nickname: 'id-1' });
  provider.accounts.ada = claims;
  assert.equal((await sessionOf('ada')).name, 'ada@example.com');
  const ask = async (more) =>
    askMcp(
      url,
      await provider.sign({ ...claims, sub: 'other', aud: 'the-api', scp: 'run', ...more }),
    );
  assert.equal((await ask()).status, 200);
  for (const [more, status, setting] of [
    [{ aud: `${url}/mcp` }, 401, /mcp_audience/],
    [{ nickname: 'id-2' }, 403, /subject_claim/],
  ]) {
    const reply = await ask(more);
    assert.equal(reply.status, status);
    assert.match(JSON.stringify(reply.body), setting);
  }
});
