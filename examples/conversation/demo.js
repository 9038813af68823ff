// A conversation of five turns, in two processes. The second process finds the variables of the
// first, repairs a script that failed after two credits, and asks you before a refund.
//
//   make packages
//   node examples/conversation/demo.js

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folder = mkdtempSync(join(tmpdir(), 'conversation-'));

function chat(...turns) {
  const agent = join(import.meta.dirname, 'agent.js');
  execFileSync(process.execPath, [agent, folder, ...turns], { stdio: 'inherit' });
}

try {
  chat('Which orders are late?', 'What would a credit of 10% come to?');
  console.log('--- The process has ended, and a new one goes on. ---');
  chat('Credit them.', 'Refund the largest one too.', 'What have we paid in all?');
} finally {
  rmSync(folder, { recursive: true });
}
