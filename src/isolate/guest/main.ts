// What worker/engine.cc calls. This module is loaded when the snapshot is built.

import { bootCodec } from './codec.ts';
import { installGlobals } from './globals.ts';
import { Frame, type Setup } from './host.ts';
import { setKit } from './library.ts';
import { kit, receive } from './turn.ts';

export { formatStack } from './stack.ts';
export { importDynamically, receive, refuse, tellPlace } from './turn.ts';

/** By this many runs V8 has compiled the guest's usual path, and every task inherits that. */
const REHEARSALS = 12;

/** Takes a small script down the path of a real run, and leaves no trace of it. */
function rehearse(source: string, calls: boolean): void {
  const nothing = '{"$runsdk":"undefined"}';
  const setup: Setup = {
    functions: calls ? ['rehearsal.echo'] : [],
    synchronous: [],
    modules: [],
    seed: '1f'.repeat(48),
    maxDepth: 8,
    allowEval: false,
    dialect: 'standard',
    purpose: 'run',
    ample: false,
  };
  receive(Frame.Source, 0, source);
  receive(Frame.Setup, 0, JSON.stringify(setup));
  receive(Frame.Start, 0, `[${nothing},${nothing}]`);
  if (calls) receive(Frame.Result, 0, '{"rows":[1]}');
  Reflect.deleteProperty(globalThis, 'rehearsal');
}

/** `variant` keeps V8 from finding the script in its cache. */
function rehearseUsual(variant: number): void {
  const n = String(variant);
  rehearse(
    `const { rows } = await rehearsal.echo({ id: ${n} }, "a");\nreturn rows.map((n) => n + 1);`,
    true,
  );
  rehearse(`return ${n};`, false);
}

/** Once, in the zygote. */
export function boot(): void {
  setKit(kit);
  installGlobals();
  bootCodec();
  // First, so that what V8 notes of the usual path lies close together, and a task copies few pages.
  for (let i = 0; i < REHEARSALS; i++) rehearseUsual(i);
  // The first use of each of these loads data, which takes longer than a whole run.
  rehearse(
    `const first: string[] = [new Date().toLocaleString(), (1).toLocaleString(), String(new Date())];
     console.log(first.sort((a, b) => a.localeCompare(b)), await rehearsal.echo(1));`,
    true,
  );
}

/** In the build, which keeps what this makes V8 compile of the libraries. */
export function exerciseLibraries(): void {
  rehearse(
    `import type { Row } from 'rows';
     interface Shape<T extends object = {}> { readonly kind: 'a' | \`b\${string}\`; size?(): Promise<T[]> }
     const logged = (method: Function, context: unknown): any => method;
     enum Level { Low = 1, High = Low << 1 }
     namespace Outer.Inner {
       export const limit: number = Level.High;
       export class Box<T> implements Shape {
         static #count = 0;
         accessor kind = 'a' as const;
         constructor(private readonly item: T) {}
         @logged async size(...rest: [n?: number]) { for (const { a = 1 } of []) if (a) return await \`\${a!}\`; }
       }
       export function twice<T>(f: (x: T) => T, x: T): T { try { return f(f(x)); } catch { throw new Error('no'); } }
     }
     const url = new URL('../b?x=1#y', 'https://user@b\u00fccher.example:8080/a/');
     url.searchParams.set('q', new URLSearchParams({ a: 'b c' }).toString() + url.searchParams.get('x'));
     const bytes = new TextEncoder().encode(url.href + url.origin + atob(btoa(crypto.randomUUID())));
     await crypto.subtle.digest('SHA-256', structuredClone(bytes));
     const request = new Request('https://example.com/', { method: 'POST', headers: { a: 'b' }, body: '1' });
     await Response.json([await request.clone().json(), ...request.headers]).text();
     await new Response(new Blob([bytes]).stream()).body.getReader().read();
     new AbortController().abort(new TextDecoder().decode(bytes) satisfies string);`,
    false,
  );
}

/** In each task, while it waits for its run. */
export function warmUp(): void {
  rehearseUsual(REHEARSALS);
}
