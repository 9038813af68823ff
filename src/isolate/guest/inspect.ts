// Values as text for people, in Node's manner.

import util from 'node-inspect-extracted';

import { host, PromiseState } from './host.ts';
import { apply, define } from './values/primordials.ts';

export function inspect(value: unknown, options: object = { breakLength: Infinity }): string {
  return util.inspect(value, options);
}

/** How many columns of a terminal it takes. */
export const widthOf = (util as unknown as { getStringWidth: (text: string) => number })
  .getStringWidth;

/** The library cannot see into a promise, and would call each one pending. */
export function showPromises(): void {
  const entered = new Set<unknown>();
  function show(this: Promise<unknown>, depth: number | null, options: object): unknown {
    const state = host.promiseState(this, true);
    if (state !== PromiseState.Fulfilled && state !== PromiseState.Rejected) return this;
    if ((depth !== null && depth < 0) || entered.has(this)) return '[Promise]';
    entered.add(this);
    try {
      const inner = inspect(host.promiseResult(this), {
        ...options,
        depth: depth === null ? null : depth - 1,
      });
      const text = state === PromiseState.Rejected ? `<rejected> ${inner}` : inner;
      return text.includes('\n')
        ? `Promise {\n  ${text.replaceAll('\n', '\n  ')}\n}`
        : `Promise { ${text} }`;
    } finally {
      entered.delete(this);
    }
  }
  define(Promise.prototype, Symbol.for('nodejs.util.inspect.custom'), show, false);
}

export function format(args: unknown[]): string {
  if (args.length === 1 && typeof args[0] === 'string') return args[0];
  return apply<undefined, unknown[], string>(util.format, undefined, args);
}
