import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { openBank } from './mcp/bank.js';
import { cli, freePort, heard, quirky, until } from './mcp/support.js';
import { open, scratch } from './support.js';

const TWO_WRITES = `console.log('first');
await files.write('a', 'A');
await files.write('b', 'B').catch((error) => console.log(error.code));
return 'done';`;
const yes = { action: 'accept', content: { approve: true } };

function desk(t, servers = { q: (folder) => quirky(folder, 'handshake', { trusted: true }) }) {
  const folder = scratch(t);
  mkdirSync(join(folder, 'work'));
  const mcpServers = Object.fromEntries(
    Object.entries(servers).map(([name, make]) => [name, make(folder)]),
  );
  writeFileSync(join(folder, 'mcp.json'), JSON.stringify({ mcpServers }));
  const store = ['--store', join(folder, 'runs.db')];
  const runsdk = async (...args) =>
    (await promisify(execFile)(cli, [...args, ...store]).catch((error) => error)).stdout;
  return { folder, store, runsdk, wrote: (name) => existsSync(join(folder, 'work', name)) };
}

async function connect(t, { folder, store }, mode, elicit, flags = ['--config', 'mcp.json']) {
  const capabilities = elicit ? { elicitation: { form: {}, url: {} } } : {};
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities, versionNegotiation: { mode } },
  );
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params));
  await client.connect(
    new StdioClientTransport({
      command: cli,
      args: ['mcp', '--write', 'work', ...flags, ...store],
      cwd: folder,
    }),
  );
  t.after(() => client.close());
  const call = async (name, given, options) => {
    const { content, isError } = await client.callTool({ name, arguments: given }, options);
    return (isError ? 'ERROR ' : '') + content[0].text;
  };
  return { client, call };
}

const READ = 'files.read("customers/list")';
const SEND = 'await files.write("sent", "Ada Lovelace")';

/** Gives a desk with a private mount, and the flags under which nothing is sent after it was read. */
function withPrivateData(t) {
  const at = desk(t, {});
  mkdirSync(join(at.folder, 'customers'));
  for (const [name, content] of Object.entries({
    'customers/list': 'Ada Lovelace',
    'runsdk.toml':
      'files.approval = false\n[files.mounts.customers]\npath = "customers"\nlabels = ["private"]',
    'policy.toml': `default = "allow"
      rule = [
        { verdict = "ask", function = "files.write", args.path = "ask" },
        { verdict = "deny", function = "files.write", args.path = "sent", label = "private" },
      ]`,
  }))
    writeFileSync(join(at.folder, name), content);
  return [at, ['--config', 'runsdk.toml', '--policy', 'policy.toml']];
}

const idIn = (kind, said) => new RegExp(`${kind}_\\w+`).exec(said)[0];

for (const mode of ['legacy', { pin: '2026-07-28' }]) {
  describe(`the official client, ${mode.pin ?? 'with a handshake'}`, () => {
    test('finds functions, and has a pause put to its person', async (t) => {
      const [at, asked] = [desk(t), []];
      const { client, call } = await connect(t, at, mode, ({ message }) =>
        asked.push(message) === 1 ? yes : { action: 'decline' },
      );
      const { tools } = await client.listTools();
      assert.deepEqual(
        tools.map(({ name }) => name),
        ['search', 'execute', 'resume'],
      );
      assert.match(await call('search', { query: 'pay' }), /pay\(input: \{ amount: number/);
      assert.equal(
        await call('execute', { code: TWO_WRITES }),
        'Completed. Result: "done"\nCalls not to repeat:\n  files.write at line 3 was denied\nLogs:\n  first\n  APPROVAL_DENIED',
      );
      assert.match(asked[0], /files.write\(path: "a", data: "A"\)/);
      assert.deepEqual([at.wrote('a'), at.wrote('b')], [true, false]);
      assert.match(await call('execute', { code: 'null.x' }), /^ERROR Failed with SCRIPT_ERROR/);
      assert.match(await call('execute', {}), /^ERROR .*it takes `code`/);
      await assert.rejects(call('approve', {}), /no such tool/);
    });

    test('without elicitation is told how a person decides, and resumes in a new server', async (t) => {
      const at = desk(t);
      const first = await connect(t, at, mode);
      const paused = await first.call('execute', { code: 'return q.pay({ amount: 5 })' });
      const [runId, request] = [idIn('run', paused), idIn('req', paused)];
      assert.ok(paused.includes(`runsdk approve ${request} --store '${at.store[1]}'`), paused);
      assert.match(
        await first.call('resume', { runId, approve: true, requestId: request }),
        /^Paused/,
      );
      await first.client.close();
      assert.match(await at.runsdk('approve', request), /Tell the agent to resume/);
      const other = await connect(t, at, mode, undefined, []);
      assert.match(await other.call('resume', { runId }), /^ERROR WRONG_APPLICATION/);
      const second = await connect(t, at, mode);
      for (let i = 0; i < 2; i++)
        assert.equal(await second.call('resume', { runId }), 'Completed. Result: "paid 5"');
      assert.deepEqual(heard(at.folder, 'pay'), ['pay']);
    });

    test('approves nothing by a dialog that is closed or left empty, or that is for others', async (t) => {
      const at = desk(t, {});
      for (const result of [{ action: 'cancel' }, { action: 'accept', content: {} }]) {
        const { call } = await connect(t, at, mode, () => result);
        assert.match(await call('execute', { code: TWO_WRITES }), /^Paused/);
      }
      writeFileSync(
        join(at.folder, 'policy.toml'),
        '[[rule]]\nverdict = "ask"\napprovers = { not_self = true }',
      );
      const { call } = await connect(t, at, mode, () => yes, ['--policy', 'policy.toml']);
      assert.match(await call('execute', { code: TWO_WRITES }), /^Paused/);
      assert.equal(at.wrote('a'), false);
    });

    test('is named in the receipt of a dialog that no person is known to have seen', async (t) => {
      const [at, answers] = [desk(t, {}), [yes, { action: 'decline' }]];
      const { call } = await connect(t, at, mode, () => answers.shift());
      await call('execute', { code: TWO_WRITES });
      const receipts = await open(t, { store: at.store[1] }).receipts();
      const [approval, denial] = receipts.filter(({ kind }) => kind === 'decision');
      assert.equal(approval.details.by, userInfo().username);
      assert.match(approval.details.reason, /dialog of the MCP client test/);
      assert.deepEqual([denial.result, denial.details.by], ['deny', 'mcp-client:test']);
    });

    test('gets no dialog with --no-dialogs', async (t) => {
      const at = desk(t, {});
      const { call } = await connect(t, at, mode, () => ({ action: 'decline' }), ['--no-dialogs']);
      const paused = await call('execute', { code: 'await files.write("a", "A")' });
      assert.match(paused, /^Paused/);
      await at.runsdk('approve', idIn('req', paused));
      assert.match(await call('resume', { runId: idIn('run', paused) }), /^Completed/);
      assert.equal(at.wrote('a'), true);
    });

    for (const [ending, rest] of [
      ['completed', 'return data'],
      ['failed', 'throw new Error(data)'],
      ['paused', 'console.log(data); await files.write("ask", "")'],
    ]) {
      test(`keeps the labels of a script that ${ending} for the next ones`, async (t) => {
        const [at, flags] = withPrivateData(t);
        const { call } = await connect(t, at, mode, undefined, flags);
        assert.match(await call('execute', { code: SEND }), /^Completed/);
        const said = await call('execute', { code: `const data = await ${READ}; ${rest}` });
        assert.match(said, /Ada Lovelace/);
        assert.match(await call('execute', { code: SEND }), /POLICY_DENIED/);

        const next = await connect(t, at, mode, undefined, flags);
        assert.match(await next.call('execute', { code: SEND }), /^Completed/);
        const { runId } = JSON.parse(await at.runsdk('runs', '--json'))[1];
        assert.match(await next.call('resume', { runId }), /Ada Lovelace|^Paused/);
        assert.match(await next.call('execute', { code: SEND }), /POLICY_DENIED/);
      });
    }

    test('sees no data of a script whose labels are not yet known', async (t) => {
      const [at, flags] = withPrivateData(t);
      const { call } = await connect(t, at, mode, undefined, flags);
      const told = [];
      const onprogress = ({ message }) => told.push(message);
      const code = `console.log(await ${READ}); await sleep(500)`;
      const [read] = await Promise.all([
        call('execute', { code }, { onprogress }),
        call('execute', { code: 'await sleep(1000)' }),
      ]);
      assert.match(read, /Ada Lovelace/);
      assert.notEqual(told.length, 0);
      assert.doesNotMatch(told.join(), /Ada/);
      assert.match(await call('execute', { code: SEND }), /POLICY_DENIED/);
    });

    test('gets through more pauses than it takes rounds', async (t) => {
      const { call } = await connect(t, desk(t, {}), mode, () => yes);
      let said = await call('execute', {
        code: 'for (let i = 0; i < 12; i++) await files.write("f" + i, ""); return 12',
      });
      if (mode.pin) said = await call('resume', { runId: idIn('run', said) });
      assert.equal(said, 'Completed. Result: 12');
    });

    test('gets the questions and the progress of other servers, and can cancel', async (t) => {
      const at = desk(t);
      const { call } = await connect(t, at, mode, ({ requestedSchema }) =>
        requestedSchema.properties.name ? { action: 'accept', content: { name: 'Ada' } } : yes,
      );
      assert.equal(
        await call('execute', { code: 'return q.ask({ steps: 1 })' }),
        'Completed. Result: "Ada"',
      );
      const stop = new AbortController();
      const onprogress = ({ message }) => message.startsWith('q.slow') && stop.abort();
      await assert.rejects(
        call(
          'execute',
          { code: 'await q.slow(); await q.pay({ amount: 1 })' },
          { onprogress, signal: stop.signal },
        ),
      );
      await until(
        async () => JSON.parse(await at.runsdk('runs', '--json')).at(-1).state === 'failed',
      );
    });

    test('is led through a login', async (t) => {
      const [bank, at] = [await openBank(t, { guarded: true }), desk(t, {})];
      writeFileSync(join(at.folder, 'runsdk.toml'), await bankConfig(bank));
      let pages = 0;
      const browse = async ({ url }) => {
        pages++;
        assert.match(await (await fetch(`${url}&user=ada`)).text(), /You are logged in/);
        return { action: 'accept' };
      };
      const { call } = await connect(t, at, mode, browse, ['--config', 'runsdk.toml']);
      assert.match(await call('search', { query: 'bank' }), /\$login/);
      assert.match(
        await call('execute', { code: 'await Promise.all([bank.$login(), bank.$login()])' }),
        /^Completed/,
      );
      assert.equal(pages, 1);
      assert.equal(
        await call('execute', { code: 'return bank.whoami()' }),
        'Completed. Result: "ada [secret]"',
      );
    });
  });
}

test('each connection has a session, in which scripts are checked and can be repaired', async (t) => {
  const at = desk(t);
  const { client, call } = await connect(t, at, 'legacy', () => yes);
  const { inputSchema } = (await client.listTools()).tools[1];
  assert.deepEqual(Object.keys(inputSchema.properties), ['code', 'onRepeat', 'check', 'reset']);
  const execute = (code, choices) => call('execute', { code, ...choices });

  const pay = 'const paid = await q.pay({ amount: 5 });';
  assert.match(await execute(`${pay} missing()`), /^ERROR Failed with TYPE_ERROR/);
  assert.match(await execute(`${pay} missing()`, { check: false }), /gave "paid 5"/);
  assert.match(await execute(pay), /^ERROR Failed with ALREADY_DONE/);
  assert.match(await execute(pay, { onRepeat: 'reuse' }), /^Completed/);
  assert.deepEqual(heard(at.folder, 'pay'), ['pay']);

  const peek = { code: 'return typeof paid' };
  assert.match(await call('execute', peek), /"string"/);
  const other = await connect(t, at, 'legacy');
  assert.match(await other.call('execute', peek), /"undefined"/);
  assert.match(await call('execute', { ...peek, reset: true }), /"undefined"/);
});

const bankConfig = async ({ url }) =>
  `[mcp.bank]\nurl = "${url}"\ntrusted = true\noauth.redirect_url = "http://127.0.0.1:${await freePort()}/back"`;

test('a script that is sent again after its client gave up on a dialog goes on where it was', async (t) => {
  const [at, stop] = [desk(t), new AbortController()];
  let dialogs = 0;
  const { call } = await connect(t, at, 'legacy', () =>
    ++dialogs === 2 ? new Promise(() => stop.abort()) : yes,
  );
  const code = 'await q.pay({ amount: 1 }); return q.pay({ amount: 2 })';
  await assert.rejects(call('execute', { code }, { signal: stop.signal }));
  await until(async () => JSON.parse(await at.runsdk('pending', '--json')).length === 1);
  assert.equal(await call('execute', { code }), 'Completed. Result: "paid 2"');
  assert.deepEqual(heard(at.folder, 'pay'), ['pay', 'pay']);
});

test('without a handshake, a script that is sent again does not repeat its writes unasked', async (t) => {
  const at = desk(t);
  let dialogs = 0;
  const { call } = await connect(t, at, { pin: '2026-07-28' }, () =>
    ++dialogs === 2 ? Promise.reject(new Error('the client gave up')) : yes,
  );
  const code = 'await q.pay({ amount: 1 }); return q.pay({ amount: 2 })';
  await assert.rejects(call('execute', { code }));
  const said = await call('execute', { code });
  assert.match(said, /^ERROR Nothing was run/);
  assert.equal(await call('resume', { runId: idIn('run', said) }), 'Completed. Result: "paid 2"');
  assert.deepEqual(heard(at.folder, 'pay'), ['pay', 'pay']);
  for (let again = 0; again < 2; again++)
    assert.match(await call('execute', { code }), /^Completed/);
  assert.equal(heard(at.folder, 'pay').length, 6);
});

test('a list of servers that has runsdk itself in it starts no chain of them', async (t) => {
  const at = desk(t, {
    self: (folder) => ({
      command: cli,
      args: ['mcp', '--config', 'inner.json', '--store', folder],
    }),
  });
  writeFileSync(
    join(at.folder, 'inner.json'),
    JSON.stringify({ mcpServers: { inner: { command: 'touch', args: ['work/started'] } } }),
  );
  const { call } = await connect(t, at, 'legacy');
  assert.match(await call('search', { query: 'self' }), /The server self is unavailable/);
  assert.equal(at.wrote('started'), false);
});

test('no script can read or change the configuration', async (t) => {
  const at = desk(t, {});
  const config = join(at.folder, 'work/mcp.json');
  writeFileSync(config, '{"mcpServers": {}}');
  const { call } = await connect(t, at, 'legacy', () => yes, ['--config', config]);
  assert.match(
    await call('execute', { code: 'await files.write("mcp.json", "{}")' }),
    /PATH_DENIED/,
  );
  assert.equal(readFileSync(config, 'utf8'), '{"mcpServers": {}}');
});

test('what is no request gets an error, and the server goes on', async (t) => {
  const server = spawn(cli, ['mcp', ...desk(t, {}).store]);
  const request = (id, method) => JSON.stringify({ jsonrpc: '2.0', id, method });
  server.stdin.end(
    ['{', '[]', '', request({}, 'ping'), request(1, 'tools/list'), request(2, 'ping')].join('\r\n'),
  );
  const answers = (await text(server.stdout)).trim().split('\n').map(JSON.parse);
  assert.deepEqual(
    answers.map(({ error, result }) => error?.code ?? result),
    [-32700, -32600, -32600, -32602, {}],
  );
});

test('a signal ends the server while its input is open, and leaves the run resumable', async (t) => {
  const at = desk(t, {});
  const server = spawn(cli, ['mcp', ...at.store]);
  const send = (id, method, params) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  send(1, 'initialize', { capabilities: {} });
  await once(server.stdout, 'data');
  const given = { code: 'console.log("begun"); for (;;) await sleep(100)' };
  send(2, 'tools/call', { name: 'execute', arguments: given, _meta: { progressToken: 1 } });
  await once(server.stdout, 'data');
  const [said, exit] = [text(server.stdout), once(server, 'exit')];
  server.kill('SIGTERM');
  assert.match(await said, /RUNTIME_CLOSED.*call `resume`/);
  assert.deepEqual(await exit, [0, null]);
});

for (const way of ['the browser', 'a pasted address']) {
  test(`runsdk login takes ${way}, and resumes the run`, async (t) => {
    const [bank, at] = [await openBank(t, { guarded: true }), desk(t, {})];
    const [config, script] = ['runsdk.toml', 'script.js'].map((name) => join(at.folder, name));
    writeFileSync(config, await bankConfig(bank));
    writeFileSync(script, 'await bank.$login(); return "in"');
    const [, request] = /runsdk login (\w+)/.exec(
      await at.runsdk('run', script, '--config', config),
    );
    const login = spawn(cli, ['login', request, ...at.store]);
    const [url] = /http\S+/.exec(await once(login.stderr, 'data'));
    const page = await fetch(`${url}&user=ada`, {
      redirect: way === 'the browser' ? 'follow' : 'manual',
    });
    login.stdin.end(page.headers.get('location') ?? '');
    assert.equal(await text(login.stdout), 'in\n');
    assert.match(await at.runsdk('types', '--config', config), /whoami/);
  });
}
