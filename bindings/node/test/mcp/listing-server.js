// An MCP server on stdio with the tools that the variable TOOLS lists as JSON: names, or whole
// definitions. Each tool gives its own name and its arguments, and the server's surroundings,
// unless its definition has a `result`.

import { createInterface } from 'node:readline';

const tools = JSON.parse(process.env.TOOLS).map((tool) =>
  typeof tool === 'string' ? { name: tool, inputSchema: { type: 'object' } } : tool,
);

const methods = {
  initialize: () => ({ protocolVersion: '2025-06-18', capabilities: { tools: {} } }),
  'tools/list': () => ({ tools }),
  'tools/call': ({ name, arguments: given }) =>
    tools.find((tool) => tool.name === name).result ?? {
      content: [],
      structuredContent: { name, given, env: process.env, args: process.argv.slice(1) },
    },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = methods[method]?.(params);
  const error = result ? undefined : { code: -32601, message: 'Method not found' };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, result, error }));
});
