// What to add to an error so that the model can mend its script. It may throw, if the script has
// broken a built-in, and then there is no hint.

import leven from 'leven';

import { MODULE_LIBRARIES, nodeModuleName } from './node/module-names.ts';

const MAX_LISTED = 12;
/** No name is longer, and comparing takes the product of the lengths. */
const MAX_NAME = 300;

export interface World {
  /** As a script writes them. */
  functions: string[];
  modules: string[];
  source: string;
}

let describeWorld: () => World;

export function setWorld(describe: () => World): void {
  describeWorld = describe;
}

const NETWORK = 'There is no network here.';
const INSTEAD: [names: RegExp, advice: string, reachesOut: boolean][] = [
  [/^(module|exports)$/, 'End the script with `return`.', false],
  [
    /^(process|Deno|Bun|os|child_process|worker_threads|cluster)$/,
    'There is no process or environment here; the input is in `input`.',
    true,
  ],
  [/^(fs|__dirname|__filename)$/, 'There is no file system here.', true],
  [/^(fetch|XMLHttpRequest|WebSocket|axios|https?|http2|net|tls|dns|dgram)$/, NETWORK, true],
  [
    /^(window|document|navigator|localStorage|sessionStorage|alert|prompt)$/,
    'This is not a browser.',
    true,
  ],
  [/^stream$/, 'There are only web streams, such as ReadableStream and TransformStream.', false],
  [/^perf_hooks$/, 'Use the global `performance`.', false],
  [/^(print|println|puts)$/, 'Use console.log.', false],
  [
    /^(WeakRef|FinalizationRegistry|SharedArrayBuffer|Atomics|WebAssembly)$/,
    'The sandbox leaves it out.',
    false,
  ],
];

export function listed(names: string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

const rootOf = (name: string): string => name.split('.', 1)[0] as string;
const lastOf = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

/** getUser, get_user and get-user are no distance apart. */
function distance(a: string, b: string): number {
  const bare = (name: string): string => name.slice(0, MAX_NAME).toLowerCase().replace(/[-_]/g, '');
  return leven(bare(a), bare(b));
}

/** The nearest of the names by their `part`, if it is near enough to be what was meant. */
export function nearest(
  wanted: string,
  names: string[],
  part = (name: string): string => name,
): string | undefined {
  let best: string | undefined;
  let least = Math.min(lastOf(wanted).length / 2, Math.max(2, wanted.length / 3)) + 0.1;
  for (const name of names) {
    const apart = distance(wanted, part(name));
    if (apart < least) [best, least] = [name, apart];
  }
  return best;
}

/** All that a script has in place of what it asked for. */
export function whatThereIs({ functions, modules }: World): string {
  const roots = [...new Set(functions.map(rootOf))];
  const calls =
    functions.length === 0
      ? 'There are no host functions.'
      : functions.length <= MAX_LISTED
        ? `Use the host functions, which are globals: ${listed(functions)}.`
        : `Use the host functions, which are in these globals: ${listed(roots)}.`;
  return modules.length === 0 ? calls : `${calls} You can import: ${listed(modules)}.`;
}

/** A script can catch this error, so a run without Node's built-ins must get the words that it got. */
export function missingModuleText(name: string, hasNode: boolean, world = describeWorld()): string {
  const missing = `There is no module "${name.slice(0, MAX_NAME)}".`;
  const builtIn = hasNode ? Object.keys(MODULE_LIBRARIES) : [];
  const bare = name.replace(/^node:/, '');
  const instead = hasNode ? insteadOf(bare.replace(/\/promises$/, ''), world) : undefined;
  if (hasNode && bare === 'module') return `${missing} Use the global \`require\`.`;
  if (instead !== undefined) return `${missing} ${instead}`;
  const owner = hasNode ? world.modules.find((one) => name.startsWith(`${one}/`)) : undefined;
  if (owner !== undefined) return `${missing} "${owner}" has no such part.`;
  const meant = nearest(name, world.modules) ?? builtIn.find((one) => distance(bare, one) <= 1);
  if (meant !== undefined) return `${missing} Did you mean "${meant}"?`;
  const main = builtIn.filter((one) => !one.includes('/'));
  return `${missing} ${whatThereIs(world)}${hasNode ? ` Node's ${listed(main)} are built in.` : ''}`;
}

function insteadOf(name: string, world: World): string | undefined {
  const instead = INSTEAD.find(([names]) => names.test(name));
  if (instead?.[1] === NETWORK && world.functions.includes('fetch')) return 'Use fetch.';
  return instead && (instead[2] ? `${instead[1]} ${whatThereIs(world)}` : instead[1]);
}

/** What to use in place of a global of another runtime, or of a module that was not imported. */
export function onAbsentGlobal(name: string, world: World): string | undefined {
  const meant = name === '_' ? 'lodash' : name;
  // A variable is more likely to be meant by these.
  const isVague = /^(url|events|timers|buffer|stream)$/.test(name);
  const module =
    world.modules.find((offered) => distance(meant, offered) === 0) ??
    (isVague ? undefined : nodeModuleName(name)?.replace(/^/, 'node:'));
  if (module !== undefined) return `Import it first, from "${module}".`;
  return isVague ? undefined : insteadOf(name, world);
}

function onMissingGlobal(name: string, world: World): string | undefined {
  const instead = onAbsentGlobal(name, world);
  if (instead !== undefined) return instead;
  // A plain variable is the script's own affair.
  const uses = (opening: string): boolean =>
    ['.', '(', '['].some((next) => world.source.includes(opening + name + next));
  if (!uses('')) return undefined;
  const meant =
    nearest(name, [...new Set(world.functions.map(rootOf))]) ??
    nearest(name, world.functions) ??
    nearest(name, world.functions, lastOf);
  if (meant !== undefined) return `Did you mean ${meant}?`;
  return uses('await ') ? whatThereIs(world) : undefined;
}

export function onMissingFunction(callee: string, { functions }: World): string | undefined {
  const path = callee.replace(/^globalThis\./, '').replaceAll('?.', '.');
  const root = /^[\w$]*/.exec(path)?.[0];
  const siblings = functions.filter((name) => rootOf(name) === root);
  if (siblings.length === 0 && path.includes('.')) return undefined;
  const members = siblings.filter((name) => name.startsWith(`${path}.`));
  if (members.length > 0) return `It is a namespace, with: ${listed(members)}.`;
  const meant = nearest(path, siblings) ?? nearest(lastOf(path), functions, lastOf);
  if (meant !== undefined) return `Did you mean ${meant}?`;
  if (siblings.length === 0) return undefined;
  return `There are: ${listed(siblings.sort((a, b) => distance(path, a) - distance(path, b)))}.`;
}

/** V8 does not say what was undefined, so the line must: `api.ordrs.list()`. */
function onMissingNamespace(member: string, line: string, world: World): string | undefined {
  const path = line
    .match(/[\w$]+(?:\.[\w$]+)*/g)
    ?.find(
      (words) =>
        `${words}.`.includes(`.${member}.`) &&
        world.functions.some((name) => rootOf(name) === rootOf(words)),
    );
  return path === undefined ? undefined : onMissingFunction(path, world);
}

/** `const rows = orders.list(); rows.map(...)` */
function onMissingAwait(callee: string, { functions, source }: World): string | undefined {
  const variable = /^[\w$]+/.exec(callee)?.[0] ?? '';
  const made = new RegExp(
    `(?<![\\w$.])${variable.replaceAll('$', '\\$')}\\s*(?::[^=\\n]{1,80})?=\\s*([\\w$.]+)\\s*[(<]`,
  ).exec(source)?.[1];
  const call = [made, /^([\w$.]+)\(\.\.\.\)/.exec(callee)?.[1]].find((name) =>
    functions.includes(name ?? ''),
  );
  return call === undefined ? undefined : `${call} gives a promise; is an await missing?`;
}

function onNodeMethod(callee: string): string | undefined {
  if (/^crypto\.\w+$/.test(callee))
    return 'There are hashes, HMAC, AES, key derivation and random values, but no public keys.';
  return /\.(?:un)?ref$/.test(callee)
    ? 'A timer is a number here, and `return` drops those that are left.'
    : undefined;
}

/** Empty, or a sentence to put after the message. */
export function hintFor(message: string, line: number | undefined): string {
  if (message.startsWith('EvalError: ') && !/\b(?:eval|Function)\b/.test(describeWorld().source))
    return '. A module needs them for this, and only the application can allow them, with allow_eval';
  const found =
    /^ReferenceError: (?<global>\S+) is not defined$|^TypeError: (?<callee>\S+) is not (?:a function|a constructor|(?:async )?iterable)|^TypeError: Cannot read properties of undefined \(reading '(?<member>\S+)'\)$/.exec(
      message.slice(0, 2 * MAX_NAME),
    )?.groups;
  if (found === undefined) return '';
  const world = describeWorld();
  let hint: string | undefined;
  if (found.member !== undefined) {
    const text = world.source.split('\n', line)[(line ?? 0) - 1] ?? '';
    hint = onMissingNamespace(found.member, text.slice(0, 2000), world);
  } else if (found.callee !== undefined && !/^globalThis\.[\w$]+$/.test(found.callee)) {
    hint =
      onMissingAwait(found.callee, world) ??
      onNodeMethod(found.callee) ??
      onMissingFunction(found.callee, world);
  } else {
    hint = onMissingGlobal(found.global ?? lastOf(found.callee ?? ''), world);
  }
  return hint === undefined ? '' : `. ${hint}`;
}
