// An agent with one tool, which runs code over the tools of an MCP server. A write asks you.
//
//   make packages
//   ANTHROPIC_API_KEY=... node examples/mcp-agent/agent.js ["a task"]
//
// $MODEL names another model, and $NOTES another folder. Without a key, a stand-in plays the model.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { anthropic } from '@ai-sdk/anthropic';
import { generateText, stepCountIs } from 'ai';
import { Runtime } from 'runsdk';
import { codeTool } from 'runsdk/ai';

import { standIn } from './stand-in.js';

const model = process.env.ANTHROPIC_API_KEY
  ? anthropic(process.env.MODEL ?? 'claude-sonnet-5-5')
  : standIn;
const task = process.argv[2] ?? 'Collect the TODOs of my notes in todo.txt.';
const keyboard = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** What a model wrote must not steer the terminal. */
const show = (text) =>
  console.log(text.replace(/[^\P{C}\n]/gu, (char) => `\\u{${char.codePointAt(0).toString(16)}}`));

async function ask({ approvalId, reason }) {
  show(reason);
  console.log('Approve? [y/n]');
  const approved = (await keyboard.next()).value?.trim() === 'y';
  return { type: 'tool-approval-response', approvalId, approved };
}

const folder = mkdtempSync(join(tmpdir(), 'mcp-agent-'));
const runtime = new Runtime({ store: join(folder, 'runs.db') });
try {
  await runtime.connectMcp({ config: join(import.meta.dirname, 'runsdk.toml') });
  const tools = { code: codeTool(runtime, { principal: 'you' }) };
  const toolApproval = { code: tools.code.approval };
  const messages = [{ role: 'user', content: task }];
  for (let done = false; !done;) {
    const result = await generateText({
      model,
      tools,
      toolApproval,
      messages,
      stopWhen: stepCountIs(20),
    });
    const answers = [];
    for (const part of result.content)
      if (part.type === 'tool-approval-request') answers.push(await ask(part));
    messages.push(...result.responseMessages, { role: 'tool', content: answers });
    if (result.text) show(result.text);
    done = answers.length === 0;
  }
} finally {
  process.stdin.destroy();
  await runtime.close();
  rmSync(folder, { recursive: true });
}
