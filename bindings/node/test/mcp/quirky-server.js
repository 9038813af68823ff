// An MCP server on stdio that misbehaves on request: node quirky-server.js FOLDER MANNER.
// It notes what it hears in FOLDER/heard, and takes the description of `pay` from FOLDER/pay.

import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';

const [folder, manner] = process.argv.slice(2);
const stateless = manner === 'stateless';
const note = (line) => appendFileSync(join(folder, 'heard'), `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
const readOnly = { readOnlyHint: true };

const answers = new Map();
const form = (message) => ({
  message,
  requestedSchema: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
});

let releaseFirst;

/** Holds a call until a second has arrived. */
function bothHaveCome() {
  return releaseFirst ? releaseFirst() : new Promise((resolve) => (releaseFirst = resolve));
}

/** Each step is noted, and then asks, in the way of either revision. */
async function interview(steps, params) {
  const [issuer, done = 0, ...names] = params.requestState?.split(' ') ?? [];
  if (params.arguments.forgetful && issuer && issuer !== String(process.pid))
    throw Object.assign(new Error('Invalid or expired requestState'), { code: -32602 });
  if (params.inputResponses) names.push(params.inputResponses.q.content?.name ?? 'declined');
  for (let step = Number(done); step < steps; step++) {
    note(`step ${step}`);
    if (stateless) {
      const inputRequests = { q: { method: 'elicitation/create', params: form('Who?') } };
      const requestState = [process.pid, step + 1, ...names].join(' ');
      return { resultType: 'input_required', inputRequests, requestState };
    }
    const id = `q${answers.size}`;
    const reply = await new Promise((resolve) => {
      answers.set(id, resolve);
      send({ id, method: 'elicitation/create', params: form('Who?') });
    });
    if (reply.error) throw new Error(reply.error.message);
    names.push(reply.result.content?.name ?? 'declined');
  }
  return text(names.join());
}

const tools = {
  echo: [readOnly, ({ arguments: given }) => ({ content: [], structuredContent: given })],
  pay: [{}, ({ arguments: { amount } }) => text(`paid ${amount}`)],
  fail: [readOnly, () => ({ ...text('no such order'), isError: true })],
  picture: [
    readOnly,
    () => ({ content: [{ type: 'image', data: 'AA==', mimeType: 'image/png' }] }),
  ],
  cut: [readOnly, () => text('a😀'.slice(0, 2))],
  env: [readOnly, () => ({ content: [], structuredContent: process.env })],
  pid: [readOnly, () => text(process.pid)],
  die: [{}, () => process.exit(1)],
  'die-once': [readOnly, () => (heard('die-once') === 1 ? process.exit(1) : text('alive'))],
  hang: [{}, () => new Promise(() => {})],
  'hang.reading': [readOnly, () => new Promise(() => {})],
  then: [readOnly, () => text('then')],
  slow: [
    readOnly,
    async ({ _meta: { progressToken } }) => {
      for (let progress = 1; progress <= 8; progress++) {
        await setTimeout(200);
        send({ method: 'notifications/progress', params: { progressToken, progress, total: 8 } });
      }
      return text('done');
    },
  ],
  grow: [
    readOnly,
    () => {
      tools.grown = [readOnly, () => text('new')];
      delete tools.picture;
      send({ method: 'notifications/tools/list_changed' });
      return text('grew');
    },
  ],
  ask: [
    {},
    async (params) => {
      const { steps, after = 0, patience, paired } = params.arguments;
      if (paired) await bothHaveCome();
      await setTimeout(after);
      const asking = interview(steps, params);
      return patience ? Promise.race([asking, setTimeout(patience, text('went on'))]) : asking;
    },
  ],
};

const heard = (line) =>
  readFileSync(join(folder, 'heard'), 'utf8')
    .split('\n')
    .filter((one) => one === line).length;

function list(cursor = '0') {
  const all = Object.entries(tools).map(([name, [annotations]]) => ({
    name,
    annotations,
    inputSchema: { type: 'object' },
  }));
  Object.assign(all[1], {
    description: existsSync(join(folder, 'pay'))
      ? readFileSync(join(folder, 'pay'), 'utf8')
      : 'Pays',
    inputSchema: {
      type: 'object',
      properties: { amount: { type: 'number' } },
      required: ['amount'],
    },
  });
  const next = Number(cursor) + 4;
  return {
    tools: all.slice(Number(cursor), next),
    nextCursor: next < all.length ? String(next) : undefined,
  };
}

async function serve({ method, params }) {
  const capabilities = { tools: { listChanged: true } };
  if (method === 'server/discover' && stateless)
    return { supportedVersions: ['2026-07-28'], capabilities };
  if (method === 'server/discover' && manner === 'exits at') process.exit(1);
  if (method === 'server/discover' && manner === 'ignores') return new Promise(() => {});
  if (method === 'subscriptions/listen') return new Promise(() => {});
  if (method === 'initialize' && !stateless) return { protocolVersion: '2025-06-18', capabilities };
  if (method === 'tools/list') return list(params.cursor);
  if (method !== 'tools/call') throw Object.assign(new Error('Method not found'), { code: -32601 });
  note(params.name);
  return tools[params.name][1](params);
}

console.log('Listening on stdio {like this}\n{"level":"info"}\n\n[1, 2');
createInterface({ input: process.stdin })
  .on('close', () => manner === 'stubborn' || process.exit())
  .on('line', (line) => {
    const message = JSON.parse(line);
    if (message.method === undefined) return answers.get(message.id)(message);
    if (message.id === undefined) return note(message.method);
    serve(message).then(
      (result) => {
        process.stdout.write('working... ');
        send({ id: message.id, result });
      },
      (error) =>
        send({ id: message.id, error: { code: error.code ?? -32603, message: error.message } }),
    );
  });
if (manner === 'stubborn') {
  process.on('SIGTERM', () => {});
  await setTimeout(30_000);
}
