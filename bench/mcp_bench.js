// What a model must read to use one of 300 tools, and what a call to an MCP server costs.
// docs/performance.md explains the rows. With the argument `serve`, it is that server.

import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Runtime } from 'runsdk';
import { z } from 'zod';

const THINGS =
  `invoice customer payment refund subscription coupon product shipment warehouse supplier
  ticket comment milestone repository branch release pipeline deployment alert dashboard calendar
  meeting contact campaign document folder channel employee timesheet contract`.split(/\s+/);

const id = (thing) => z.string().describe(`The id of the ${thing}`);
const fields = (thing) => ({
  title: z.string().describe(`What the ${thing} is called`),
  owner: z.string().optional().describe('The e-mail address of its owner'),
  status: z.enum(['draft', 'active', 'closed']).optional(),
  labels: z.array(z.string()).optional().describe('Words by which to find it'),
});
const page = {
  limit: z.number().int().max(100).optional().describe('How many to give'),
  cursor: z.string().optional().describe('From the page before'),
};
/** By verb: the description, the parameters, and how a model might ask for it. */
const actionsOn = (thing) => ({
  list: [`Lists each ${thing}, the newest first.`, page, `list all ${thing}s`],
  get: [`Gets the details of one ${thing}.`, { id: id(thing) }, `details of a ${thing}`],
  search: [
    `Finds any ${thing} whose text fits a query.`,
    { query: z.string(), ...page },
    `find ${thing}s by text`,
  ],
  create: [`Creates a new ${thing} and gives its id.`, fields(thing), `add a new ${thing}`],
  update: [
    `Changes the fields of a ${thing}.`,
    { id: id(thing), ...fields(thing) },
    `change the status of a ${thing}`,
  ],
  delete: [`Deletes a ${thing} for good.`, { id: id(thing) }, `delete ${thing}`],
  archive: [
    `Archives a ${thing}, which hides it from lists.`,
    { id: id(thing) },
    `hide an old ${thing}`,
  ],
  assign: [
    `Gives a ${thing} to another owner.`,
    { id: id(thing), owner: z.string() },
    `reassign ${thing} to another owner`,
  ],
  export: [
    `Exports a ${thing} as a file.`,
    { id: id(thing), format: z.enum(['csv', 'pdf']) },
    `download ${thing} as pdf`,
  ],
  history: [
    `Tells who changed a ${thing}, and when.`,
    { id: id(thing), ...page },
    `who changed this ${thing}`,
  ],
});
const TOOLS = THINGS.flatMap((thing) =>
  Object.entries(actionsOn(thing)).map(([verb, [description, shape, query]]) => ({
    name: `${verb}_${thing}`,
    description,
    shape,
    query,
  })),
);

function serve() {
  const server = new McpServer({ name: 'suite', version: '1' });
  for (const { name, description, shape } of TOOLS)
    server.registerTool(name, { description, inputSchema: z.object(shape) }, ({ id }) => ({
      content: [{ type: 'text', text: id }],
    }));
  return server;
}

const bytes = (data) => Buffer.byteLength(typeof data === 'string' ? data : JSON.stringify(data));
const at = (numbers, share) =>
  numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * share)];

async function connect(server) {
  const client = new Client(
    { name: 'bench', version: '1' },
    { versionNegotiation: { mode: 'auto' } },
  );
  await client.connect(new StdioClientTransport(server));
  return client;
}

async function millisOf(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

async function measure(folder) {
  const suite = { command: process.execPath, args: [import.meta.filename, 'serve'] };
  writeFileSync(join(folder, 'mcp.json'), JSON.stringify({ mcpServers: { suite } }));
  const cli = join(import.meta.dirname, '../dist/node/native/bin/runsdk');
  const direct = await connect(suite);
  const ours = await connect({
    command: cli,
    args: ['mcp', '--config', 'mcp.json', '--store', '.'],
    cwd: folder,
  });
  const runtime = new Runtime({ policy: { default: 'allow' } });
  await runtime.connectMcp({ servers: { suite } });

  const [answers, times] = [[], []];
  let found = 0;
  for (const { name, query } of TOOLS) {
    const { content } = await ours.callTool({ name: 'search', arguments: { query } });
    answers.push(bytes(content[0].text));
    found += content[0].text.includes(` ${name}(`);
    times.push(await millisOf(() => runtime.search(query)));
  }
  const all = bytes((await direct.listTools()).tools);
  const three = bytes((await ours.listTools()).tools);
  const row = (count) => ({ bytes: count, 'ratio to the first': Number((count / all).toFixed(3)) });
  console.table({
    [`the ${TOOLS.length} tools, as their server lists them`]: row(all),
    'all their declarations': row(bytes(runtime.types())),
    'the tools of runsdk mcp': row(three),
    'those and one search, the median': row(three + at(answers, 0.5)),
  });
  console.log(
    `search: median ${at(times, 0.5).toFixed(2)} ms, p95 ${at(times, 0.95).toFixed(2)} ms, the first ${times[0].toFixed(1)} ms; ${found} of ${TOOLS.length} found their tool`,
  );

  const calls = 500;
  const [theirs, scripted] = [[], []];
  for (let round = 0; round < 7; round++) {
    theirs.push(
      await millisOf(async () => {
        for (let i = 0; i < calls; i++) {
          const { content } = await direct.callTool({
            name: 'get_invoice',
            arguments: { id: `${i}` },
          });
          assert.equal(content[0].text, `${i}`);
        }
      }),
    );
    scripted.push(
      await millisOf(async () => {
        const source = `let right = 0; for (let i = 0; i < ${calls}; i++) right += (await suite.get_invoice({ id: '' + i })) === '' + i;\nreturn right`;
        assert.equal((await runtime.run(source)).value, calls);
      }),
    );
  }
  const [a, b] = [at(scripted, 0.5) / calls, at(theirs, 0.5) / calls];
  console.log(
    `a call: ${a.toFixed(2)} ms from a script, ${b.toFixed(2)} ms by the official client; ratio ${(a / b).toFixed(2)}`,
  );
  await Promise.all([direct.close(), ours.close(), runtime.close()]);
}

if (process.argv[2] === 'serve') {
  serveStdio(serve);
} else {
  const folder = mkdtempSync(join(tmpdir(), 'runsdk-bench-'));
  await measure(folder).finally(() => rmSync(folder, { recursive: true }));
}
