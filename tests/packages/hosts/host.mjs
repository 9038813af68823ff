// node host.mjs STORE (start SOURCE | resume CHECKPOINT REQUEST). See test_packages.py.

import { hostFunction, Runtime } from 'runsdk';

const [store, command, first, requestId] = process.argv.slice(2);
const runtime = new Runtime({
  store,
  keys: ['01'.repeat(32)],
  functions: { echo: (x) => x, gate: hostFunction({ approval: true, run: (x) => x }) },
});
const outcome =
  command === 'start'
    ? await runtime.run(first)
    : await runtime.resume(store ? { runId: first } : { continuation: first }, [
        { requestId, action: 'approve' },
      ]);
const { continuation, runId, requests, value, error } = outcome;
console.log(requests ? `${continuation ?? runId} ${requests[0].id}` : (value ?? error.message));
