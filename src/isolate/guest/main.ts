// What worker/engine.cc calls. This module is loaded when the snapshot is built.

import { bootCodec } from './codec.ts';
import { createConsole } from './console.ts';
import { Frame } from './host.ts';
import { random } from './random.ts';
import { timerGlobals } from './timers.ts';
import { queueMicrotask, receive } from './turn.ts';
import { define } from './values/primordials.ts';

export { formatStack } from './stack.ts';
export { receive, refuse } from './turn.ts';

/** These would show a script the garbage collector or a fine clock, or let it make code. */
const REMOVED = ['WeakRef', 'FinalizationRegistry', 'SharedArrayBuffer', 'Atomics', 'WebAssembly'];

/** Takes a small script down the path of a real run, and leaves no trace of it. */
function rehearse(source: string): void {
  const seed = '1'.repeat(64);
  receive(Frame.Source, 0, 0, source, false);
  receive(Frame.Start, 0, 0, `[["rehearsal.echo"],"${seed}",8,{"$runsdk":"undefined"}]`, false);
  receive(Frame.Result, 0, 0, '{"rows":[1]}', false);
  Reflect.deleteProperty(globalThis, 'rehearsal');
}

/** Once, in the zygote. */
export function boot(): void {
  for (const name of REMOVED) Reflect.deleteProperty(globalThis, name);
  const globals = { ...timerGlobals, queueMicrotask, console: createConsole() };
  for (const [name, value] of Object.entries(globals)) define(globalThis, name, value, false);
  define(Math, 'random', random, false);
  bootCodec();
  // The first use of each of these loads data, which takes longer than a whole run.
  rehearse(`const first: string[] = [new Date().toLocaleString(), (1).toLocaleString(), String(new Date())];
    console.log(first.sort((a, b) => a.localeCompare(b)), await rehearsal.echo(1));`);
}

/** In each task, while it waits for its run. */
export function warmUp(): void {
  rehearse('const { rows } = await rehearsal.echo({ id: 1 }, "a"); return rows.map((n) => n + 1);');
}
