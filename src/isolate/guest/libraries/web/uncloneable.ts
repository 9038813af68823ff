// The classes that keep their state out of V8's sight, and that it would therefore clone as `{}`.

const classes: (abstract new (...args: never[]) => object)[] = [];

export function markUncloneable(type: (typeof classes)[number]): void {
  classes.push(type);
}

/** Finds an instance of such a class anywhere in `root`. It runs no getter. */
export function findUncloneable(root: unknown): object | undefined {
  if (classes.length === 0) return undefined;
  const reached = new Set<object>();
  const reach = (value: unknown): void => {
    if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value))
      reached.add(value);
  };
  reach(root);
  for (const object of reached) {
    if (classes.some((type) => object instanceof type)) return object;
    if (object instanceof Map || object instanceof Set) {
      for (const entry of object.entries()) entry.forEach(reach);
    }
    for (const key of Object.keys(object))
      reach(Object.getOwnPropertyDescriptor(object, key)?.value);
  }
  return undefined;
}
