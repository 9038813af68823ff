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

/** By this many runs V8 has compiled the guest's usual path, and every task inherits that. */
const REHEARSALS = 12;

/** Takes a small script down the path of a real run, and leaves no trace of it. */
function rehearse(source: string, calls: boolean): void {
  const nothing = '{"$runsdk":"undefined"}';
  const names = calls ? '"rehearsal.echo"' : '';
  receive(Frame.Source, 0, 0, source, false);
  receive(
    Frame.Start,
    0,
    Date.UTC(2000),
    `[[${names}],"${'1f'.repeat(32)}",8,${nothing},${nothing}]`,
    false,
  );
  if (calls) receive(Frame.Result, 0, Date.UTC(2000), '{"rows":[1]}', false);
  Reflect.deleteProperty(globalThis, 'rehearsal');
}

/** `variant` keeps V8 from finding the script in its cache. */
function rehearseUsual(variant: number): void {
  const n = String(variant);
  rehearse(
    `const { rows } = await rehearsal.echo({ id: ${n} }, "a"); return rows.map((n) => n + 1);`,
    true,
  );
  rehearse(`return ${n};`, false);
}

/** Once, in the zygote. */
export function boot(): void {
  for (const name of REMOVED) Reflect.deleteProperty(globalThis, name);
  const globals = { ...timerGlobals, queueMicrotask, console: createConsole() };
  for (const [name, value] of Object.entries(globals)) define(globalThis, name, value, false);
  define(Math, 'random', random, false);
  bootCodec();
  // The first use of each of these loads data, which takes longer than a whole run.
  rehearse(
    `const first: string[] = [new Date().toLocaleString(), (1).toLocaleString(), String(new Date())];
     console.log(first.sort((a, b) => a.localeCompare(b)), await rehearsal.echo(1));`,
    true,
  );
  for (let i = 0; i < REHEARSALS; i++) rehearseUsual(i);
}

/** In each task, while it waits for its run. */
export function warmUp(): void {
  rehearseUsual(REHEARSALS);
}
