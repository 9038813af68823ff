// Not run: the packages' test compiles it against the installed declarations.

import { currentCall, files, hostFunction, type Outcome, Runtime } from 'runsdk';
import * as compat from 'runsdk/compat';
import type * as original from 'run';
import { z } from 'zod';

await using runtime = new Runtime({
  store: 'runs.db',
  functions: {
    ...files({ read: '.' }),
    orders: { list: hostFunction({ effect: 'read', run: (customer: string) => [customer] }) },
    payments: {
      refund: hostFunction({
        inputSchema: z.object({ orderId: z.string(), amount: z.number() }),
        outputSchema: z.string(),
        unknownKeys: 'drop',
        timeoutMs: 30_000,
        approval: ({ amount }) => amount > 100,
        run: (order) => order.orderId + currentCall<{ user: string }>().context.user,
      }),
      // @ts-expect-error The schema has no such field.
      wrong: hostFunction({ inputSchema: z.object({ a: z.number() }), run: (input) => input.b }),
      plain: hostFunction({ inputSchema: { type: 'number' }, run: (n: number) => n + 1 }),
    },
    tools: { echo: (x) => x },
  },
});

let outcome: Outcome = await runtime.run('', { principal: 'user:17', limits: { cpuMs: 2000 } });
// @ts-expect-error Only a completed run has a value.
void outcome.value;
if (outcome.status === 'paused') {
  const decision = { requestId: outcome.requests[0].id, action: 'approve', by: 'user:4' } as const;
  outcome = await runtime.resume({ runId: outcome.runId }, [decision]);
  // @ts-expect-error An answer needs a value.
  await runtime.decide({ requestId: outcome.runId, action: 'answer' });
}

const script = await runtime.compile('qty * price', { inputAsGlobals: true, reuse: true });
(await script.map([{ qty: 1 }], { scope: 'acme' })).map((one) => one.toModelText({ maxChars: 99 }));
const formula = await runtime.compile('half(qty)', { fields: ['qty'], helpers: 'let half;' });
const mapped = await formula.mapValues([{ qty: 1 }], { maxFailures: formula.fields?.length });
void [mapped.values[0], mapped.errors[0].error.code, mapped.paused[0].outcome.runId];

const { problems } = await runtime.check('rows.length', { session: 'chat', scope: 'acme' });
outcome = await runtime.run('', { session: 'chat', onRepeat: 'reuse', check: problems.length > 0 });
// @ts-expect-error Only a run in a session has one.
void outcome.session.change;
void (await runtime.describeSession('chat', { scope: 'acme' })).variables[0].type;

declare global {
  /** The declarations of the `run` package use this name, and lack it. */
  type SerializableError = { name: string; message: string; code?: string };
}

// What is written against the types of the `run` package compiles against ours. The error classes
// have a private member there, which no other class can match.
const functions: Omit<typeof original, `Run${string}Error` | 'RunError'> = compat;
declare const codec: original.ContinuationCodec<number>;
const runner: original.Runner<number> = compat.createRunner({ continuationCodec: codec });
void [functions, runner];
