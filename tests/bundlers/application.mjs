// A small application that uses each way across the native boundary.

import { callFunction, currentCall, hostFunction, ManualClock, Runtime, ScriptError } from 'runsdk';
import { run } from 'runsdk/compat';

const functions = {
  refund: hostFunction({
    approval: (amount) => amount > 100,
    run: async (amount) => `${await amount} for ${currentCall().principal}`,
  }),
  *pages() {
    yield* [1, 2];
    throw new ScriptError('GONE', 'no third page');
  },
};

const SCRIPT = `
  const seen = [];
  try { for await (const page of pages()) seen.push(page); } catch (error) { seen.push(error.code); }
  await sleep(1000);
  return [...seen, await refund(250)].join();`;

async function useRuntime() {
  const clock = new ManualClock();
  const runtime = new Runtime({ functions, clock, store: ':memory:' });
  try {
    const running = runtime.run(SCRIPT, { principal: 'ada' });
    await clock.advance(1000);
    const { runId, requests } = await running;
    const decision = { requestId: requests[0].id, action: 'approve', by: 'bob' };
    const outcome = await runtime.resume({ runId }, [decision]);
    const endless = await runtime.run('for (;;);', { limits: { cpuMs: 20 } });
    return {
      value: outcome.value,
      hasModelText: outcome.toModelText().includes(outcome.value),
      firstCall: outcome.calls[0].function,
      limit: endless.error.code,
      seccomp: (await runtime.inspectSandbox()).layers.some(
        ({ name, active }) => name === 'seccomp' && active,
      ),
      compat: await run({ source: 'return 6 * 7' }),
    };
  } finally {
    await runtime.close();
  }
}

/** @returns {Promise<{ alone: unknown, used?: object, code?: string, message?: string }>} */
export async function report() {
  const { value: alone } = await callFunction(functions.refund, [5], { principal: 'ada' });
  try {
    return { alone, used: await useRuntime() };
  } catch ({ code, message }) {
    return { alone, code, message };
  }
}
