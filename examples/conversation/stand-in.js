// Takes the place of a model. It knows only the five messages of demo.js.

import { MockLanguageModelV3 } from 'ai/test';

const creditAll = (name) => `
  const credits = [];
  for (const order of late) {
    const note = 'Sorry, ' + ${name};
    credits.push(await shop.credit({ order: order.id, amount: creditFor(order), note }));
  }
  return credits.length;`;

const SCRIPTS = {
  'Which orders are late?': `
    const orders = await shop.orders();
    const late = orders.filter((order) => order.late);
    return late.map((order) => order.id);`,
  'What would a credit of 10% come to?': `
    const creditFor = (order) => order.total / 10;
    return late.map(creditFor);`,
  // This script throws at the third order, which has no customer.
  'Credit them.': creditAll('order.customer.name'),
  'Refund the largest one too.': `
    const [largest] = late.toSorted((a, b) => b.total - a.total);
    const refund = await shop.refund({ order: largest.id, amount: largest.total - creditFor(largest) })
      .catch(() => ({ paid: 0 }));
    return refund;`,
  'What have we paid in all?': `
    return [...credits, refund].reduce((sum, { paid }) => sum + paid, 0);`,
};

const REPAIR = { code: creditAll("(order.customer?.name ?? 'dear guest')"), onRepeat: 'reuse' };

/** Does what the last result tells a model to do, and otherwise reports that result. */
function next(prompt) {
  const turn = prompt.slice(prompt.findLastIndex(({ role }) => role === 'user'));
  const last = turn
    .flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .findLast(({ output }) => output?.type === 'text')?.output.value;
  if (last === undefined) return { input: { code: SCRIPTS[turn[0].content[0].text] } };
  if (last.includes('send it with onRepeat "reuse"')) return { input: REPAIR };
  const resume = /\{"resume.*\}/.exec(last);
  return resume ? { input: JSON.parse(resume[0]) } : { text: last.split('\n')[0] };
}

export const standIn = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const { input, text } = next(prompt);
    if (input === REPAIR) console.log('  model: the script failed, so I send it again, fixed');
    const call = {
      type: 'tool-call',
      toolCallId: `call-${prompt.length}`,
      toolName: 'code',
      input: JSON.stringify(input),
    };
    return {
      content: [input ? call : { type: 'text', text }],
      finishReason: { unified: input ? 'tool-calls' : 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});
