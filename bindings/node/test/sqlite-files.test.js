// A SQLite store, while the application does things of its own with the store's files.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { cli } from './mcp/support.js';
import { node, open, scratch, valueOf } from './support.js';

const meddlings = {
  copies: `for (const end of ['', '-wal', '-shm']) fs.copyFileSync(store + end, store + '.copy' + end);`,
  reads: `const database = new (require('node:sqlite').DatabaseSync)(store);
    database.prepare('SELECT * FROM runs').all();
    database.close();`,
};

for (const [name, meddling] of Object.entries(meddlings)) {
  // Under gVisor, another SQLite library cannot share a store.
  const skip = name === 'reads' && 'RUNSDK_TEST_GVISOR' in process.env;
  test(
    `a refund outlasts a crash of an application that ${name} the store`,
    { skip },
    async (t) => {
      const store = join(scratch(t), 'runs.db');
      const source = `(async () => {
      const [, store, cli] = process.argv;
      const runtime = new (require('runsdk').Runtime)({ store, functions: { refund: () => 'first' } });
      await runtime.run('return 1');
      ${meddling}
      child_process.execFileSync(cli, ['pending', '--store', store]);
      fs.writeSync(1, (await runtime.run('return refund()', { idempotencyKey: 'A-1' })).value);
      process.kill(process.pid, 'SIGKILL');
    })()`;
      await assert.rejects(node('--input-type=commonjs', '-e', source, store, cli), {
        signal: 'SIGKILL',
        stdout: 'first',
      });
      const runtime = open(t, { store, functions: { refund: () => 'second' } });
      assert.equal(
        valueOf(await runtime.run('return refund()', { idempotencyKey: 'A-1' })),
        'first',
      );
    },
  );
}
