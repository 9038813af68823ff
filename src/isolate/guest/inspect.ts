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

const MAX_ITEMS = 100;

const entered = new Set<unknown>();

/** `describe` gives nothing for an object that the library may show by itself. */
function showBy(
  prototype: unknown,
  name: string,
  describe: (self: object, show: (inner: unknown) => string) => string | undefined,
): void {
  function custom(this: object, depth: number | null, options: object): unknown {
    if ((depth !== null && depth < 0) || entered.has(this)) return `[${name}]`;
    entered.add(this);
    try {
      return (
        describe(this, (inner) =>
          inspect(inner, { ...options, depth: depth === null ? null : depth - 1 }),
        ) ?? this
      );
    } finally {
      entered.delete(this);
    }
  }
  define(prototype as object, Symbol.for('nodejs.util.inspect.custom'), custom, false);
}

function enclosed(opening: string, parts: string[]): string {
  const line = parts.join(', ');
  if (line.length <= 64 && !line.includes('\n')) return `${opening} { ${line} }`;
  return `${opening} {\n  ${parts.join(',\n').replaceAll('\n', '\n  ')}\n}`;
}

/** The library cannot see into these. It would call each promise pending, and each iterator empty. */
export function showHiddenState(): void {
  showBy(Promise.prototype, 'Promise', (self, show) => {
    const state = host.promiseState(self as Promise<unknown>, true);
    if (state !== PromiseState.Fulfilled && state !== PromiseState.Rejected) return undefined;
    const result = show(host.promiseResult(self as Promise<unknown>));
    return enclosed('Promise', [state === PromiseState.Rejected ? `<rejected> ${result}` : result]);
  });
  for (const [kind, sample] of Object.entries({ Map: new Map().keys(), Set: new Set().keys() })) {
    showBy(Object.getPrototypeOf(sample), `${kind} Iterator`, (self, show) => {
      const [flat, paired] = host.previewEntries(self) ?? [];
      if (flat === undefined) return undefined;
      const count = paired === true ? flat.length / 2 : flat.length;
      const parts = Array.from({ length: Math.min(count, MAX_ITEMS) }, (_, i) =>
        show(paired === true ? flat.slice(2 * i, 2 * i + 2) : flat[i]),
      );
      if (count > MAX_ITEMS) parts.push(`... ${count - MAX_ITEMS} more items`);
      return enclosed(`[${kind} ${paired === true ? 'Entries' : 'Iterator'}]`, parts);
    });
  }
}

export function format(args: unknown[]): string {
  if (args.length === 1 && typeof args[0] === 'string') return args[0];
  return apply<undefined, unknown[], string>(util.format, undefined, args);
}
