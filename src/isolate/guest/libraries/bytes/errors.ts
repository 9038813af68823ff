// Errors with Node's codes and wording, and the checks of arguments that throw them.

export function coded(type: new (message: string) => Error, code: string, message: string): Error {
  return Object.assign(new type(message), { code });
}

export const shown = (value: unknown): string => kit.inspector.inspect(value, { depth: 0 });

function described(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') return `an instance of ${value.constructor?.name ?? 'Object'}`;
  const short = typeof value === 'string' && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${shown(short)})`;
}

/** `expected` completes "must be", as in "of type string". */
export function wrongType(name: string, expected: string, value: unknown): Error {
  const subject = `"${name}" ${name.includes('.') ? 'property' : 'argument'}`;
  const message = `The ${subject} must be ${expected}. Received ${described(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export function wrongValue(name: string, value: unknown, problem = 'is invalid'): Error {
  const subject = `${name.includes('.') ? 'property' : 'argument'} '${name}'`;
  const message = `The ${subject} ${problem}. Received ${shown(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

export function outOfRange(name: string, range: string, value: unknown): Error {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${shown(value)}`;
  return coded(RangeError, 'ERR_OUT_OF_RANGE', message);
}

export function checkInteger(value: unknown, name: string, min = 0, max = 2 ** 53 - 1): number {
  if (typeof value !== 'number') throw wrongType(name, 'of type number', value);
  if (!Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  if (value < min || value > max) throw outOfRange(name, `>= ${min} && <= ${max}`, value);
  return value;
}

export function checkString(value: unknown, name: string): string {
  if (typeof value !== 'string') throw wrongType(name, 'of type string', value);
  return value;
}

/**
 * Stand-ins for functions and classes of a module that the sandbox lacks. A script can import them,
 * and learns from `advice` what to use when it calls one.
 */
export function unavailable(module: string, names: string, advice: string): object {
  const standIn = (name: string): unknown =>
    function (): never {
      const message = `${module}.${name} is not available in this sandbox. ${advice}`;
      throw coded(Error, 'ERR_FEATURE_UNAVAILABLE_ON_PLATFORM', message);
    };
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, standIn(name)]));
}
