// `parseArgs` and `parseEnv` of Node's `util`.

import { coded } from '../bytes/errors.ts';
import { checkType } from './checks.ts';

interface Token {
  kind: string;
  name: string;
  value?: string;
}

interface Config {
  args?: string[];
  options?: Record<string, { type: string; multiple?: boolean }>;
  allowNegative?: boolean;
  tokens?: boolean;
}

interface Parsed {
  values: Record<string, unknown>;
  tokens?: Token[];
}

/** The bundler resolves this, and runs the package at the first call. */
declare function require(id: '@pkgjs/parseargs'): { parseArgs(config: Config): Parsed };

/** The package reads the built-ins from this variable, which each bundle declares for itself. */
declare let global: unknown;

function parse(config: Config): Parsed {
  global ??= globalThis;
  try {
    return require('@pkgjs/parseargs').parseArgs(config);
  } catch (error) {
    // Each of these is a TypeError in Node, but not in the package.
    const { code, message } = error as Error & { code?: string };
    throw code?.startsWith('ERR_PARSE_ARGS_') ? coded(TypeError, code, message) : error;
  }
}

/** The package lacks `allowNegative`, so each `--no-x` is parsed as an option of its own. */
function parseWithNegatives(config: Config): Parsed {
  const { options = {} } = config;
  const negatives = Object.entries(options)
    .filter(([, option]) => option?.type === 'boolean')
    .map(([key]) => [`no-${key}`, { type: 'boolean' }] as const);
  const { tokens = [], ...parsed } = parse({
    ...config,
    options: { ...Object.fromEntries(negatives), ...options },
    tokens: true,
  });
  const seen = new Map<string, (string | boolean)[]>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const isNegative = token.value === undefined && token.name.startsWith('no-');
    if (isNegative) {
      delete parsed.values[token.name];
      token.name = token.name.slice('no-'.length);
    }
    seen.set(token.name, [...(seen.get(token.name) ?? []), token.value ?? !isNegative]);
  }
  for (const [key, given] of seen)
    parsed.values[key] = options[key]?.multiple ? given : given.at(-1);
  return config.tokens ? { ...parsed, tokens } : parsed;
}

export function parseArgs(config: Config = {}): Parsed {
  if (!Object.hasOwn(config, 'args') || !config.args) {
    const message = 'A script has no command line. Give parseArgs the arguments to parse in `args`';
    throw coded(TypeError, 'ERR_MISSING_OPTION', message);
  }
  if (config.allowNegative) return parseWithNegatives(config);
  return parse(config);
}

/** A key, and a value that is either quoted, maybe over several lines, or ends at a comment. */
const ASSIGNMENT = /^[ \t]*(?:export )?([^=\n#\s][^=\n]*)=[ \t]*(?:(["'`])([^]*?)\2|([^#\n]*)).*/gm;

export function parseEnv(content: string): Record<string, string> {
  checkType(content, 'content', 'string');
  const variables = new Map<string, string>();
  for (const match of content.replaceAll('\r', '').matchAll(ASSIGNMENT)) {
    const [, key = '', quote, quoted = '', bare] = match;
    const value = bare?.trim() ?? (quote === '"' ? quoted.replaceAll('\\n', '\n') : quoted);
    variables.set(key.trim(), value);
  }
  // Node gives the keys in sorted order.
  const sorted = Object.fromEntries([...variables].sort(([a], [b]) => (a < b ? -1 : 1)));
  return Object.setPrototypeOf(sorted, null) as Record<string, string>;
}
