// An agent on a REST API: ANTHROPIC_API_KEY=... SHOP_URL=... node agent.js "Refund order A-17"
import { anthropic } from '@ai-sdk/anthropic';
import { generateText, stepCountIs } from 'ai';
import { openapi, Runtime } from 'runsdk';
import { codeTool } from 'runsdk/ai';

const shop = openapi({ spec: new URL('shop.yaml', import.meta.url), url: process.env.SHOP_URL });
const rule = [
  { verdict: 'allow', effect: 'read' },
  { verdict: 'allow', function: 'shop.createRefund', args: { 'body.amount': { max: 100 } } },
];
const policy = { default: 'ask', rule };
const runtime = new Runtime({ store: 'runs.db', functions: { shop }, policy });
const [model, tools] = [anthropic('claude-sonnet-5-5'), { code: codeTool(runtime) }];
const prompt = process.argv[2];
console.log((await generateText({ model, tools, prompt, stopWhen: stepCountIs(20) })).text);
for (const { id, summary } of await runtime.pending()) console.log(`${id} waits: ${summary}`);
await runtime.close();
