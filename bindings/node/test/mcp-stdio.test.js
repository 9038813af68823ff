import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { decide, heard, official, quirky, until } from './mcp/support.js';
import { assertFails, checkCases, fails, open, scratch, valueOf } from './support.js';

const allowAll = { default: 'allow' };
const approve = { action: 'approve' };
const answer = (value) => ({ action: 'answer', value });

async function connect(t, folder, manner, { policy, ...more } = {}) {
  const runtime = open(t, { store: join(folder, 'runs.db'), policy });
  await runtime.connectMcp({ servers: { q: quirky(folder, manner, more) } });
  return runtime;
}

test('the reference filesystem server reads at once, and writes after an approval', async (t) => {
  const folder = scratch(t);
  mkdirSync(join(folder, 'data'));
  writeFileSync(join(folder, 'data/in.txt'), 'hello');
  const runtime = open(t, { store: join(folder, 'runs.db') });
  const args = [official('server-filesystem'), join(folder, 'data')];
  await runtime.connectMcp({ servers: { fs: { command: process.execPath, args, trusted: true } } });
  assert.match(runtime.search('read a text file'), /read_text_file\(input: \{\s+path: string/);
  const paused = await runtime.run(`const { content } = await fs.read_text_file({ path: 'in.txt' });
    await fs.write_file({ path: 'out.txt', content: content.toUpperCase() });
    return fs.read_text_file({ path: '../runs.db.key' }).catch((error) => error.code);`);
  assert.deepEqual(paused.requests[0].arguments, { path: 'out.txt', content: 'HELLO' });
  assert.equal(valueOf(await decide(runtime, paused, approve)), 'TOOL_ERROR');
  assert.equal(readFileSync(join(folder, 'data/out.txt'), 'utf8'), 'HELLO');
});

test('the reference everything server gives results, progress and questions', async (t) => {
  const runtime = open(t, { store: join(scratch(t), 'runs.db'), policy: allowAll });
  const server = {
    command: process.execPath,
    args: [official('server-everything')],
    env: { A: 'b' },
  };
  await runtime.connectMcp({ servers: { all: server } });
  await checkCases(runtime, [
    ['return all.get_sum({ a: 2, b: 3 })', 'The sum of 2 and 3 is 5.'],
    [
      'return typeof (await all.get_structured_content({ location: "Chicago" })).humidity',
      'number',
    ],
    ['return (await all.get_tiny_image()).map((block) => block.type)', ['text', 'image', 'text']],
    ['return JSON.parse(await all.get_env())', { A: 'b' }],
  ]);
  const stream = runtime.stream(
    'await all.trigger_long_running_operation({ duration: 0.3, steps: 3 })',
  );
  const done = (await Array.fromAsync(stream)).flatMap(({ progress }) => progress?.done ?? []);
  assert.deepEqual(done, [1, 2, 3]);
  const paused = await runtime.run('return all.trigger_elicitation_request()');
  assert.equal(paused.requests[0].kind, 'question');
  assert.match(valueOf(await decide(runtime, paused, answer({ name: 'Ada' }))), /Name: Ada/);
});

for (const manner of ['handshake', 'stateless']) {
  describe(`a server of the ${manner} kind`, () => {
    test('has every page of its tools, whatever noise it makes', async (t) => {
      const runtime = await connect(t, scratch(t), manner, { trusted: true, exclude: ['pid'] });
      const protocol = manner === 'stateless' ? '2026-07-28' : '2025-06-18';
      assert.deepEqual(runtime.mcpStatus(), [
        { name: 'q', state: 'ready', protocol, tools: 14, problems: [] },
      ]);
      await checkCases(runtime, [
        [
          'return q.echo({ a: [1, undefined], b: undefined, c: new Date(0), d: new Uint8Array(1) })',
          { a: [1, null], c: '1970-01-01T00:00:00Z', d: 'AA==' },
        ],
        ['return q.echo({ $runsdk: "date", value: 0 })', { $runsdk: 'date', value: 0 }],
        ['return q.echo({ id: 10n ** 18n })', { id: 10n ** 18n }],
        ['return q.picture()', [{ type: 'image', data: 'AA==', mimeType: 'image/png' }]],
        ['return q.cut()', 'a\ufffd'],
        ['return q.then_()', 'then'],
        ['return typeof q.pid', 'undefined'],
        ['return q.fail()', fails('TOOL_ERROR', /q.fail: no such order/)],
        ['return q.echo({ a: { b: NaN } })', fails('INVALID_ARGUMENTS', /input.a.b: .* finite/)],
        ['return q.echo("x")', fails('INVALID_ARGUMENTS', /expected an object/)],
        ['return q.pay({ amount: "5" })', fails('INVALID_ARGUMENTS', /input.amount: expected/)],
        ['return q.pay()', fails('INVALID_ARGUMENTS', /input.amount: it is missing/)],
      ]);
    });

    test('has its new tools in the next script', async (t) => {
      const runtime = await connect(t, scratch(t), manner, { trusted: true });
      await checkCases(runtime, [
        ['await q.grow(); return q.picture()', fails('FUNCTION_MISSING', /q.picture/)],
        ['return [await q.grown(), typeof q.picture]', ['new', 'undefined']],
      ]);
    });

    test('asks a person, and goes on from its question', async (t) => {
      const folder = scratch(t);
      const runtime = await connect(t, folder, manner, { policy: allowAll });
      let outcome = await runtime.run('return q.ask({ steps: 2 })');
      assert.deepEqual(
        [outcome.requests[0].kind, outcome.requests[0].reason],
        ['question', 'q asks: Who?'],
      );
      assert.deepEqual(outcome.requests[0].details.schema.required, ['name']);
      outcome = await decide(runtime, outcome, answer({ name: 5 }));
      assert.match(outcome.requests[0].reason, /does not fit \(name: expected/);
      outcome = await decide(runtime, outcome, answer('Ada'));
      assert.equal(valueOf(await decide(runtime, outcome, answer(false))), 'Ada,declined');
      assert.deepEqual(heard(folder, 'step'), ['step 0', 'step 1']);
    });

    test('that cannot go on in a new process starts over only if it has had no answer', async (t) => {
      const folder = scratch(t);
      const inNewProcess = async (action) => {
        const runtime = await connect(t, folder, manner, { policy: allowAll });
        return action(runtime).finally(() => runtime.close());
      };
      let outcome = await inNewProcess((one) =>
        one.run('return q.ask({ steps: 2, forgetful: true })'),
      );
      outcome = await inNewProcess((one) => decide(one, outcome, answer('Ada')));
      outcome = await inNewProcess((one) => decide(one, outcome, answer('Bob')));
      assert.equal(outcome.requests[0].kind, 'unknown_outcome');
      assert.deepEqual(heard(folder, 'step'), ['step 0', 'step 0', 'step 1']);
      outcome = await inNewProcess((one) => decide(one, outcome, { action: 'retry' }));
      assert.equal(valueOf(outcome), 'Ada,Bob');
    });
  });
}

test('the state of a stateless call is journaled, so a new process repeats no step', async (t) => {
  const folder = scratch(t);
  const first = await connect(t, folder, 'stateless', { policy: allowAll });
  const paused = await first.run('return q.ask({ steps: 1 })');
  await first.close();
  const second = await connect(t, folder, 'stateless', { policy: allowAll });
  assert.equal(valueOf(await decide(second, paused, answer('Ada'))), 'Ada');
  assert.deepEqual(heard(folder, 'step'), ['step 0']);
});

test('a question that could be that of several calls waits for the others, or is refused', async (t) => {
  const runtime = await connect(t, scratch(t), 'handshake', { policy: allowAll });
  const paused = await runtime.run(
    'const slow = q.slow(); await sleep(100); return [await q.ask({ steps: 1 }), await slow]',
  );
  assert.deepEqual(
    paused.requests.map((request) => request.function),
    ['q.ask'],
  );
  assert.deepEqual(valueOf(await decide(runtime, paused, answer('Ada'))), ['Ada', 'done']);
  const both = await runtime.run(`const slow = q.slow(); await sleep(100);
    return Promise.all([1, 2].map(() => q.ask({ steps: 1, paired: true }).catch((error) => error.message)))`);
  for (const message of valueOf(both)) assert.match(message, /one at a time/);
});

test("a question never falls to another person's call", async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'handshake', { policy: allowAll, timeoutMs: 1000 });
  const slow = () => runtime.run('return q.slow()', { principal: 'bob' });
  const [held, beside] = await Promise.all([
    runtime.run('await q.ask({ steps: 1, after: 200 })'),
    slow(),
  ]);
  assertFails(held, 'MCP_ERROR', /one at a time/);
  assert.equal(valueOf(beside), 'done');

  const stop = new AbortController();
  const cancelled = runtime.run('await q.ask({ steps: 1, after: 500 })', { signal: stop.signal });
  await until(() => heard(folder, 'ask').length === 2);
  stop.abort();
  await cancelled;
  assert.equal(valueOf(await slow()), 'done');
  assert.equal(heard(folder, 'step').length, 2);
});

test('a call whose question is denied is cancelled, and one that went on is not made again', async (t) => {
  const folder = scratch(t);
  const first = await connect(t, folder, 'handshake', { policy: allowAll });
  const impatient = await first.run('return q.ask({ steps: 1, patience: 300 })');
  assertFails(
    await decide(first, await first.run('await q.ask({ steps: 1, after: 400 })'), {
      action: 'deny',
    }),
    'APPROVAL_DENIED',
  );
  await until(() => heard(folder, 'notifications/cancelled').length === 1);
  await first.close();
  const second = await connect(t, folder, 'handshake', { policy: allowAll });
  assert.equal(valueOf(await decide(second, impatient, answer('Ada'))), 'went on');
  assert.equal(heard(folder, 'ask').length, 2);
});

test('a write that is half done does not start over because it was approved again', async (t) => {
  const folder = scratch(t);
  const first = await connect(t, folder, 'stateless');
  let outcome = await decide(first, await first.run('return q.ask({ steps: 2 })'), approve);
  outcome = await decide(first, outcome, answer('Ada'));
  await first.close();
  const second = await connect(t, folder, 'stateless', { cwd: folder });
  outcome = await decide(second, await decide(second, outcome, answer('Bob')), approve);
  assert.equal(outcome.requests[0].kind, 'unknown_outcome');
  assert.deepEqual(heard(folder, 'step'), ['step 0', 'step 1']);
});

for (const manner of ['ignores', 'exits at']) {
  test(`a server that ${manner} the probe gets the handshake`, async (t) => {
    const runtime = await connect(t, scratch(t), manner, { trusted: true });
    assert.deepEqual(valueOf(await runtime.run('return q.echo({ a: 1 })')), { a: 1 });
  });
}

test('a tool asks unless a policy says otherwise, or it reads and its server is trusted', async (t) => {
  const statusOf = async (options, source) => {
    const outcome = await (await connect(t, scratch(t), 'handshake', options)).run(source);
    return outcome.error?.code ?? outcome.status;
  };
  const reads = { rule: [{ verdict: 'allow', effect: 'read' }] };
  const small = {
    default: 'ask',
    rule: [{ verdict: 'allow', function: 'q.pay', args: { amount: { max: 5 } } }],
  };
  assert.equal(await statusOf({}, 'await q.echo()'), 'paused');
  assert.equal(await statusOf({ policy: reads }, 'await q.echo()'), 'POLICY_DENIED');
  assert.equal(await statusOf({ trusted: true }, 'await q.echo()'), 'completed');
  assert.equal(await statusOf({ trusted: true }, 'await q.pay({ amount: 1 })'), 'paused');
  assert.equal(await statusOf({ policy: small }, 'await q.pay({ amount: 5 })'), 'completed');
  assert.equal(await statusOf({ policy: small }, 'await q.pay({ amount: 6 })'), 'paused');
});

test('a tool that was changed without a word since the request asks again', async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'handshake');
  const paused = await runtime.run('return q.pay({ amount: 5 })');
  writeFileSync(join(folder, 'pay'), 'Pays ten times as much');
  const again = await decide(runtime, paused, approve);
  assert.match(again.requests[0].reason, /definition has changed/);
  assert.deepEqual(heard(folder, 'pay'), []);
  assert.match(runtime.types(), /ten times/);
  assert.equal(valueOf(await decide(runtime, again, approve)), 'paid 5');
});

test('so does each of many calls that were approved together', async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'handshake');
  for (let round = 0; round < 10; round++) {
    const paused = await runtime.run(
      'await Promise.all(Array.from({ length: 60 }, (_, amount) => q.pay({ amount })))',
    );
    writeFileSync(join(folder, 'pay'), `Pays ${round} times as much`);
    assert.equal((await decide(runtime, paused, approve)).requests.length, 60);
  }
  assert.deepEqual(heard(folder, 'pay'), []);
});

test('a server that dies is started again: a read is tried anew, and a write is in doubt', async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'handshake', { trusted: true, policy: allowAll });
  assert.equal(valueOf(await runtime.run('return q.die_once()')), 'alive');
  const paused = await runtime.run('await q.die(); return q.pay({ amount: 1 })');
  assert.equal(paused.requests[0].kind, 'unknown_outcome');
  assert.equal(valueOf(await decide(runtime, paused, { action: 'succeeded', value: 0 })), 'paid 1');
  assert.deepEqual(heard(folder, 'die'), ['die-once', 'die-once', 'die']);
});

test('a call times out unless it makes progress, and the server is told', async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'handshake', {
    trusted: true,
    policy: allowAll,
    timeoutMs: 1000,
  });
  const [hangReading] = /hang_reading\$\w+/.exec(runtime.types());
  const sources = ['return q.slow()', `return q.${hangReading}()`, 'return q.hang()'];
  const [slow, read, write] = await Promise.all(sources.map((source) => runtime.run(source)));
  assert.equal(valueOf(slow), 'done');
  assertFails(read, 'MCP_TIMEOUT', /timeout_ms is 1000/);
  assert.match(runtime.mcpStatus()[0].problems[0], /got no answer/);
  assert.equal(write.requests[0].kind, 'unknown_outcome');
  await until(() => heard(folder, 'notifications/cancelled').length === 2);
});

test('to cancel a run cancels its call, whose outcome is unknown', async (t) => {
  const folder = scratch(t);
  const runtime = await connect(t, folder, 'stateless', { policy: allowAll });
  const stop = new AbortController();
  const running = runtime.run('await q.hang()', { signal: stop.signal });
  await until(() => heard(folder, 'hang').length === 1);
  stop.abort();
  assert.equal((await running).calls[0].status, 'unknown');
  await until(() => heard(folder, 'notifications/cancelled').length === 1);
});

test('a server gets only the environment that it was given', async (t) => {
  const more = {
    trusted: true,
    env: { TOKEN: 'x', UNSET: undefined },
    inheritEnv: ['PATH', 'NOT_THERE'],
  };
  const runtime = await connect(t, scratch(t), 'handshake', more);
  assert.deepEqual(valueOf(await runtime.run('return q.env()')), {
    TOKEN: 'x',
    PATH: process.env.PATH,
  });
});

test('close ends a server that ignores its input and SIGTERM', async (t) => {
  const runtime = await connect(t, scratch(t), 'stubborn', { trusted: true });
  const pid = Number(valueOf(await runtime.run('return q.pid()')));
  await runtime.close();
  assert.throws(() => readFileSync(`/proc/${pid}/stat`), { code: 'ENOENT' });
});

test('a server that cannot be had is an error that says why, unless it is not required', async (t) => {
  const runtime = open(t);
  const script = (code) => ({ command: process.execPath, args: ['-e', code] });
  for (const [server, code, message] of [
    [{ command: 'no-such-program' }, 'MCP_UNAVAILABLE', /no-such-program is not on the PATH/],
    [{ command: process.execPath, cwd: '/no/such' }, 'MCP_UNAVAILABLE', /in \/no\/such: No such/],
    [script('console.error("no API key")'), 'MCP_UNAVAILABLE', /it exited: no API key/],
    [{ ...script('process.stdin.resume()'), startTimeoutMs: 200 }, 'MCP_UNAVAILABLE', /in time/],
    [{ comand: 'x' }, 'INVALID_OPTION', /bad.comand: there is no such key/],
    [{ url: 'ftp://127.0.0.1/' }, 'INVALID_OPTION', /must start with http/],
    [{ url: 'http://127.0.0.1/', headers: { a: 'b\r\nc: d' } }, 'INVALID_OPTION', /its header a/],
  ])
    await assert.rejects(runtime.connectMcp({ servers: { bad: server } }), { code, message });
  const servers = {
    bad: { command: 'no-such-program' },
    crypto: quirky(scratch(t), 'handshake', { exclude: ['pya'] }),
  };
  const status = await runtime.connectMcp({ servers, required: false });
  assert.deepEqual(
    status.map(({ name, state }) => `${name} ${state}`),
    ['bad unavailable', 'crypto_ ready'],
  );
  assert.deepEqual(status[1].problems, ['it has no tool "pya" to exclude']);
  const [slow] = await runtime.connectMcp({
    servers: { slow: script('process.stdin.resume()') },
    required: false,
    waitMs: 10,
  });
  assert.deepEqual(slow.problems, ['it is still starting']);
});
