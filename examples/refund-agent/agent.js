// An agent refunds forty late orders. At first each refund asks a person. With a policy and a
// preview, the same script asks once.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { hostFunction, Runtime } from 'runsdk';
import { z } from 'zod';

// What the model wrote.
const script = `
  const late = await orders.late();
  await Promise.all(late.map(({ id, total }) => payments.refund({ order: id, amount: total })));
`;

const late = Array.from({ length: 40 }, (_, i) => ({ id: `A-${i + 1}`, total: 15 + i }));
let refunded = 0;

const folder = mkdtempSync(join(tmpdir(), 'refund-agent-'));
const runtime = new Runtime({
  store: join(folder, 'runs.db'),
  functions: {
    orders: { late: hostFunction({ effect: 'read', run: () => late }) },
    payments: {
      refund: hostFunction({
        inputSchema: z.object({ order: z.string(), amount: z.number() }),
        run: ({ amount }) => void (refunded += amount),
      }),
    },
  },
});

/** Runs the script, and plays the person who says yes. */
async function work(title, options) {
  refunded = 0;
  let prompts = 0;
  let outcome = await runtime.run(script, { principal: 'agent:refunds', ...options });
  while (outcome.status === 'paused') {
    const decisions = outcome.requests.map(({ id, summary, plan }) => {
      prompts += 1;
      if (plan) console.log(summary);
      for (const step of plan?.steps ?? []) if (step.reason) console.log(`  ${step.summary}`);
      return { requestId: id, action: 'approve', by: 'user:4' };
    });
    outcome = await runtime.resume({ runId: outcome.runId }, decisions);
  }
  console.log(`${title}: ${outcome.status}, refunded ${refunded}, prompts: ${prompts}`);
  return outcome;
}

runtime.setPolicy({ default: 'ask', rule: [{ verdict: 'allow', effect: 'read' }] });
await work('Every write asks');

runtime.setPolicy(new URL('policy.toml', import.meta.url));
const { runId } = await work('With a policy and a preview', { preview: true });

const audit = await runtime.verifyAudit();
const replay = await runtime.replay(runId);
console.log(
  `Receipts: ${audit.receipts}, verified: ${audit.ok}, replay matches: ${replay.matches}`,
);

await runtime.close();
rmSync(folder, { recursive: true });
