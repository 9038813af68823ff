// Scripts that are run for what they make V8 compile and load. None leaves a trace that a script sees.

import { Frame, host, type Setup } from './host.ts';
import { forgetLibraries, type Libraries, library } from './library.ts';
import { GLOBAL_LIBRARIES } from './node/globals.ts';
import { MODULE_LIBRARIES } from './node/module-names.ts';
import { PROFILES, type Rehearsal } from './profiles.ts';
import { receive } from './turn.ts';

const NOTHING = '{"$runsdk":"undefined"}';

/** Takes a small script down the path of a real run, and leaves no trace of it. */
function rehearse(source: string, calls: number, input = NOTHING, own: Partial<Setup> = {}): void {
  const setup: Setup = {
    functions: calls > 0 ? ['rehearsal.echo'] : [],
    synchronous: [],
    modules: [],
    seed: '1f'.repeat(48),
    maxDepth: 8,
    allowEval: false,
    profile: 'standard',
    purpose: 'run',
    ample: false,
    ...own,
  };
  receive(Frame.Source, 0, source);
  receive(Frame.Setup, 0, JSON.stringify(setup));
  receive(Frame.Start, 0, `[${input},${NOTHING}]`);
  for (let call = 0; call < calls; call++) receive(Frame.Result, call, '{"rows":[1]}');
  Reflect.deleteProperty(globalThis, 'rehearsal');
  Reflect.deleteProperty(globalThis, 'input');
  forgetLibraries();
  // For RegExp.lastMatch.
  /^/.exec('');
}

/** The zygote's profile, if that has a rehearsal of its own. */
let ownProfile: string | undefined;

function rehearseProfile(profile: string): void {
  const { source, functions, input } = PROFILES[profile]?.rehearsal?.() as Rehearsal;
  rehearse(source, 0, JSON.stringify(input), { profile, functions });
}

/** Once, in the zygote. Gives whether the profile has a rehearsal of its own, which has then run. */
export function startRehearsals(profile: string): boolean {
  if (PROFILES[profile]?.rehearsal === undefined) return false;
  rehearseProfile((ownProfile = profile));
  return true;
}

/** In each task, while it waits for its run. */
export function warmUp(): void {
  // A profile's own rehearsal takes so long that a request would often have to wait for it.
  if (ownProfile !== undefined) return;
  rehearse(
    'const { rows } = await rehearsal.echo({ id: 1 }, "a");\nreturn rows.map((n) => n + 1);',
    1,
  );
  rehearse('return 1;', 0);
}

const USUAL = `const seen = new Map();
for (let i = 0; i < 8; i++) {
  const { rows = [], ...rest } = await rehearsal.echo({ id: i, tags: ['a', null], at: 1.5 }, \`n\${i}\`);
  try { if (!rows?.length || typeof rest !== 'object') throw new Error('none'); } catch (error) { continue; }
  for (const row of rows) seen.set(row, (seen.get(row) ?? 0) + 1);
}
function total(items) { return items.reduce((sum, [, n]) => sum + n * 2, 0); }
`;
const TYPES = `interface Row<T = string> { readonly id: number; tags?: T[] }
type Kind = 'a' | 'b';
const first = <T,>(items: T[], kind: Kind = 'a'): T | undefined => items[0] as T;
async function load(id: number, of: (row: Row) => void): Promise<Record<string, number>> { return { id }; }
const rows: Row[] = [{ id: 1 }];
`;
const SERVER = `export default { async fetch(request) {
  const url = new URL(request.url);
  return Response.json([url.pathname, url.searchParams.get('a'), await request.json(), await rehearsal.echo(1)]);
} };`;
const REQUEST =
  '{"url":"http://app/api/b?a=1","method":"POST","headers":{"content-type":"text/plain"},"body":"1"}';

/** By this many rounds V8 has compiled most of what reads a source and makes a call. */
const ROUNDS = 60;
/** The checker's memory grows with each round, and later rounds gain little. */
const OWN_ROUNDS = 3;
let round = 0;

/** One step of what a zygote does so that its tasks need not. Gives whether there are more. */
export function optimize(): boolean {
  if (ownProfile !== undefined) {
    rehearseProfile(ownProfile);
    return ++round < OWN_ROUNDS;
  }
  warmUp();
  rehearse(`${TYPES}${USUAL}return total([...seen]) as number;`, 8);
  rehearse(`${USUAL}console.log('done', seen.size);\n({ total: total([...seen]) })`, 8);
  // A zygote with frozen built-ins has no URL.
  if ('URL' in globalThis) rehearse(SERVER, 1, REQUEST);
  // The first use of each of these loads data, which takes longer than a whole run.
  if (round === 0)
    rehearse(
      'return [new Date().toLocaleString(), (1).toLocaleString(), String(new Date())].sort((a, b) => a.localeCompare(b));',
      0,
    );
  return ++round < ROUNDS;
}

/** In the build, which keeps what this makes V8 compile of the libraries. */
export function exerciseLibraries(): void {
  rehearseProfile('check');
  rehearse('return 1;', 0);
  for (const name of [...Object.values(MODULE_LIBRARIES), ...Object.keys(GLOBAL_LIBRARIES)])
    (library(name as keyof Libraries) as { exercise?: () => unknown }).exercise?.();
  host.drain();
  const formula = {
    fields: ['qty', 'price', 'tax'],
    helpers: 'function half(n) { return n / 2; }',
    input_as_globals: false,
  };
  // Only a run: each task that loads the library pays for all that is in its cache.
  rehearse('ROUND(half(qty * price) + (tax ?? 0), 2)', 0, '{"qty":2,"price":1.5}', { formula });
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
    0,
  );
}
