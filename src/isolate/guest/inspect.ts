// Values as text for people, in Node's manner.

import util from 'node-inspect-extracted';

import { apply } from './values/primordials.ts';

export function inspect(value: unknown): string {
  return util.inspect(value, { breakLength: Infinity });
}

export function format(args: unknown[]): string {
  if (args.length === 1 && typeof args[0] === 'string') return args[0];
  return apply<undefined, unknown[], string>(util.format, undefined, args);
}
