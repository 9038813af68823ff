// Each engine as its own docs would have it used. `run` gives the result of a script. `pause` runs
// one up to `tools.gate`, and gives a function that resumes it.

import assert from 'node:assert/strict';

const ROWS = Array.from({ length: 5000 }, (_, id) => ({
  id,
  name: `Customer ${id}`,
  status: id % 5 ? 'closed' : 'open',
  total: id % 100,
}));
const tools = { next: async (number) => number + 1, rows: async () => ROWS };
const SECRET = 'a secret of at least thirty-two bytes';

async function runsdk() {
  const { hostFunction, Runtime } = await import('runsdk');
  const functions = { tools: { ...tools, gate: hostFunction({ approval: true, run: () => {} }) } };
  const open = (pool) => new Runtime({ functions, keys: [new Uint8Array(32).fill(1)], pool });
  const runtime = open();
  let unparked;
  const pauseIn = async (one, source) => {
    const { continuation, requests } = await one.run(source);
    assert.equal((await one.stats()).tasksParked > 0, one === runtime);
    const decision = { requestId: requests[0].id, action: 'approve', by: 'bench' };
    return async () => (await one.resume({ continuation }, [decision])).value;
  };
  return {
    hasTypes: true,
    run: async (source) => (await runtime.run(source)).value,
    pause: (source) => pauseIn((unparked ??= open({ maxParked: 0 })), source),
    park: (source) => pauseIn(runtime, source),
  };
}

async function likeRun(name) {
  const { createRunner, getHostFunctionContext } = await import(name);
  const gate = () => getHostFunctionContext().resume ?? getHostFunctionContext().interrupt({});
  const runner = createRunner({ continuationSecret: SECRET });
  const hostFunctions = { tools: { ...tools, gate } };
  return {
    hasTypes: true,
    run: async (source) => (await runner.run({ source, hostFunctions })).value,
    async pause(source) {
      const { continuation, interruptions } = await runner.run({ source, hostFunctions });
      const resolutions = [{ interruptionId: interruptions[0].id, value: true }];
      return async () =>
        (await runner.run({ source, hostFunctions, continuation, resolutions })).value;
    },
  };
}

async function isolatedVm() {
  const { default: ivm } = await import('isolated-vm');
  const copied = '{ arguments: { copy: true }, result: { promise: true, copy: true } }';
  const members = Object.keys(tools).map(
    (name, i) => `${name}: (...args) => $${i}.apply(undefined, args, ${copied})`,
  );
  const references = Object.values(tools).map((tool) => new ivm.Reference(tool));
  return {
    async run(source) {
      const isolate = new ivm.Isolate({ memoryLimit: 128 });
      try {
        const context = await isolate.createContext();
        const code = `const tools = { ${members} };\nreturn (async () => {\n${source}\n})();`;
        return await context.evalClosure(code, references, {
          timeout: 10_000,
          result: { promise: true, copy: true },
        });
      } finally {
        isolate.dispose();
      }
    },
  };
}

export const ENGINES = {
  runsdk,
  'runsdk/compat': () => likeRun('runsdk/compat'),
  run: () => likeRun('run'),
  'isolated-vm': isolatedVm,
};
