export type Inspect = (value: unknown, options: object) => string;

/** Has the console show the instances of a class by these members, in place of their own. */
export function showAs<Instance>(
  type: { name: string; prototype: Instance },
  membersOf: (instance: Instance) => object,
): void {
  const Shown = Object.defineProperty(class {}, 'name', { value: type.name });
  Object.defineProperty(type.prototype, Symbol.for('nodejs.util.inspect.custom'), {
    configurable: true,
    value(this: Instance): object {
      return Object.assign(new Shown(), membersOf(this));
    },
  });
}

/** Gives classes their names back, which the bundler changes to keep them apart from the globals. */
export function name(types: Record<string, object>): void {
  for (const [value, type] of Object.entries(types)) Object.defineProperty(type, 'name', { value });
}

/** Also gives them the tags of built-ins, so that no instance crosses to the host as an empty object. */
export function tag(types: Record<string, { prototype: unknown }>): void {
  name(types);
  for (const [value, { prototype }] of Object.entries(types)) {
    Object.defineProperty(prototype, Symbol.toStringTag, { configurable: true, value });
  }
}
