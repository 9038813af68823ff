import assert from 'node:assert/strict';
import { Console } from 'node:console';
import { createRequire } from 'node:module';
import { Writable } from 'node:stream';

import { open, valueOf } from './support.js';

const require = createRequire(import.meta.url);
const AsyncFunction = (async () => {}).constructor;

/** `t(f)` gives what `f` gives, or the name of its error. */
const PRELUDE = `const t = (f) => { try { return f() } catch (e) { return 'threw ' + e.name } };
const bytes = (...b) => new Uint8Array(b), wait = (ms) => new Promise((r) => setTimeout(r, ms));\n`;

/** Runs each source in the sandbox and in this Node. Their results and their logs must be equal. */
export async function agree(t, sources) {
  const runtime = open(t);
  for (const source of sources) {
    let printed = '';
    const write = (chunk, _, done) => done(void (printed += chunk));
    const console = new Console({ stdout: new Writable({ write }), colorMode: false });
    const expected = await new AsyncFunction('console', 'require', PRELUDE + source)(
      console,
      require,
    );
    const outcome = await runtime.run(PRELUDE + source);
    assert.deepEqual(valueOf(outcome), expected, source);
    assert.equal(outcome.logs.map(({ text }) => `${text}\n`).join(''), printed, source);
  }
}
