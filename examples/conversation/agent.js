// node agent.js FOLDER MESSAGE...: takes a turn for each message, in the conversation that FOLDER
// holds. The code tool finds the conversation's session in the earlier messages.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { generateText, stepCountIs } from 'ai';
import { Runtime } from 'runsdk';
import { codeTool } from 'runsdk/ai';

import { shop } from './shop.js';
import { standIn } from './stand-in.js';

const [folder, ...turns] = process.argv.slice(2);
const file = join(folder, 'messages.json');
const messages = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];

const runtime = new Runtime({ store: join(folder, 'runs.db'), functions: { shop } });
const tools = { code: codeTool(runtime, { principal: 'you' }) };
let keyboard;

async function ask({ approvalId, reason }) {
  console.log(`Approve ${reason}? [y/n]`);
  keyboard ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const approved = (await keyboard.next()).value?.trim() === 'y';
  return { type: 'tool-approval-response', approvalId, approved };
}

async function reply() {
  const result = await generateText({
    model: standIn,
    tools,
    toolApproval: { code: tools.code.approval },
    messages,
    stopWhen: stepCountIs(10),
  });
  messages.push(...result.responseMessages);
  const answers = [];
  for (const part of result.content)
    if (part.type === 'tool-approval-request') answers.push(await ask(part));
  if (answers.length === 0) return result.text;
  messages.push({ role: 'tool', content: answers });
  return reply();
}

try {
  for (const content of turns) {
    console.log(`You: ${content}`);
    messages.push({ role: 'user', content });
    console.log(`Agent: ${await reply()}`);
    writeFileSync(file, JSON.stringify(messages));
  }
} finally {
  if (keyboard) process.stdin.destroy();
  await runtime.close();
}
