// An agent of the AI SDK whose model is scripted. Run by itself, it takes one turn of the
// conversation in FOLDER/messages.json: node shop.js FOLDER.

import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { generateText, simulateReadableStream, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { Runtime } from 'runsdk';
import { codeTool, fromTools } from 'runsdk/ai';
import { z } from 'zod';

const SCRIPT = `const paid = [];
for (const amount of [5, 500, 600])
  paid.push(await shop.refund({ amount }).catch((error) => error.code));
return paid;`;

/** It sends the script, goes on with a run while it is told to, and then repeats the last result. */
function reply({ prompt }, first) {
  const results = prompt
    .flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .filter(({ type }) => type === 'tool-result');
  const said = results.findLast(({ output }) => output.type !== 'execution-denied')?.output.value;
  const input = results.length === 0 ? JSON.stringify(first) : /\{"resume.*\}/.exec(said)?.[0];
  const isStuck = results.length > 6;
  const content =
    input && !isStuck
      ? { type: 'tool-call', toolCallId: `call-${results.length}`, toolName: 'code', input }
      : { type: 'text', text: said };
  const finishReason = { unified: content.type === 'text' ? 'stop' : 'tool-calls' };
  return {
    content: [content],
    finishReason,
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  };
}

export const scripted = (first = { code: SCRIPT }) =>
  new MockLanguageModelV3({
    doGenerate: async (call) => reply(call, first),
    async doStream(call) {
      const { content, finishReason, usage } = reply(call, first);
      const chunks = [
        ...content.filter(({ type }) => type === 'tool-call'),
        { type: 'finish', finishReason, usage },
      ];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });

export function openShop(folder) {
  const refund = tool({
    description: 'Refund an order',
    inputSchema: z.object({ amount: z.number() }),
    needsApproval: ({ amount }) => amount > 100,
    execute({ amount }) {
      appendFileSync(join(folder, 'refunds'), `${amount} `);
      return amount;
    },
  });
  return new Runtime({
    store: join(folder, 'runs.db'),
    functions: { shop: fromTools({ refund }) },
  });
}

if (import.meta.main) {
  const file = join(process.argv[2], 'messages.json');
  const messages = JSON.parse(readFileSync(file, 'utf8'));
  const runtime = openShop(process.argv[2]);
  const tools = { code: codeTool(runtime, { principal: 'user:17' }) };
  const result = await generateText({
    model: scripted(),
    tools,
    toolApproval: { code: tools.code.approval },
    messages,
    stopWhen: stepCountIs(10),
  });
  writeFileSync(file, JSON.stringify([...messages, ...result.responseMessages]));
  console.log(
    JSON.stringify({
      text: result.text,
      asked: result.content.filter(({ type }) => type === 'tool-approval-request'),
    }),
  );
  await runtime.close();
}
