import type { Inspect } from '../web/show.ts';

/** Has the console show instances as Node shows its streams and keys: the name, then these fields. */
export function showFields<Instance>(
  type: { name: string; prototype: Instance },
  fieldsOf: (instance: Instance) => object,
): void {
  Object.defineProperty(type.prototype, Symbol.for('nodejs.util.inspect.custom'), {
    configurable: true,
    value(
      this: Instance,
      left: number | null,
      options: { depth: number | null },
      inspect: Inspect,
    ) {
      if (left !== null && left < 0) return `[${type.name}]`;
      const depth = options.depth === null ? null : options.depth - 1;
      return `${type.name} ${inspect(fieldsOf(this), { ...options, depth })}`;
    },
  });
}
