// Writes a value as text. It is first copied into plain JSON data, reading each property once, and
// then left to the engine's own JSON.stringify.

import { type Base64, TAG, type Tagged } from './format.ts';
import {
  apply,
  define,
  getPrototypeOf,
  getter,
  hasOwn,
  isArray,
  keys,
  list,
  type List,
  Number,
  SafeMap,
  slice,
  String,
  stringify,
  uncurry,
} from './primordials.ts';

/** V8's fast JSON.stringify reserves eight times a string's size. With a replacer it does not. */
const LONG_TEXT = 2 ** 18;

const ArrayPrototype = Array.prototype;
const ObjectPrototype = Object.prototype;
const TypedArrayPrototype = getPrototypeOf(Uint8Array.prototype) as object;
const Bytes = Uint8Array;
const { isView } = ArrayBuffer;
const { getOwnPropertySymbols } = Object;

const objectToString = uncurry(Object.prototype.toString);
const toSpliced = uncurry<unknown[], [number, number], unknown[]>(Array.prototype.toSpliced);
const isWellFormed = uncurry(String.prototype.isWellFormed);
const toWellFormed = uncurry(String.prototype.toWellFormed);
const codePointAt = uncurry(String.prototype.codePointAt);
const exec = uncurry(RegExp.prototype.exec);
const timeOf = uncurry(Date.prototype.getTime);
const sourceOf = getter<string>(RegExp.prototype, 'source');
const flagsOf = getter<string>(RegExp.prototype, 'flags');
const forEachInMap = uncurry(Map.prototype.forEach);
const forEachInSet = uncurry(Set.prototype.forEach);
const viewName = getter<string | undefined>(TypedArrayPrototype, Symbol.toStringTag);

function viewReader(prototype: object): (view: object) => Uint8Array {
  const buffer = getter<ArrayBuffer>(prototype, 'buffer');
  const offset = getter<number>(prototype, 'byteOffset');
  const length = getter<number>(prototype, 'byteLength');
  return (view) => new Bytes(buffer(view), offset(view), length(view));
}
const bytesOfTypedArray = viewReader(TypedArrayPrototype);
const bytesOfDataView = viewReader(DataView.prototype);

const unboxers: Record<string, ((boxed: object) => unknown) | undefined> = {
  __proto__: null as never,
  Number: uncurry(Number.prototype.valueOf),
  String: uncurry(String.prototype.valueOf),
  Boolean: uncurry(Boolean.prototype.valueOf),
  BigInt: uncurry(BigInt.prototype.valueOf),
};

/** Why a value cannot cross. */
export interface Refusal {
  code: 'NOT_SERIALIZABLE' | 'SIZE_LIMIT';
  message: string;
}

export interface EncodeOptions {
  base64: Base64;
  maxDepth: number;
  /** Refuses an instance of a class without `toJSON`, whose state may be out of sight. */
  wholly?: boolean;
  /** Honours no `toJSON`, refuses every instance of a class, and leaves out an error's own fields. */
  plain?: boolean;
  /** Gives the bytes of a Blob or a File in base64, or nothing if it cannot. */
  base64OfBlob: (blob: object) => string | undefined;
  /** Makes the error to throw. */
  refuse: (refusal: Refusal) => Error;
}

type Members = Record<string, unknown>;

function tag<Payload>(name: string, value: Payload): Tagged<Payload> {
  return { $runsdk: name, value };
}

function lowerString(text: string): unknown {
  if (isWellFormed(text)) return text;
  const parts = list<string | number>();
  let start = 0;
  for (let at = 0; at < text.length; at++) {
    const point = codePointAt(text, at) ?? 0;
    if (point > 0xffff) at++;
    if (point < 0xd800 || point > 0xdfff) continue;
    if (at > start) parts[parts.length] = slice(text, start, at);
    parts[parts.length] = point;
    start = at + 1;
  }
  if (start < text.length) parts[parts.length] = slice(text, start);
  return tag('string', parts);
}

function lowerNumber(number: number): unknown {
  if (number === 0) return 1 / number < 0 ? tag('number', '-0') : 0;
  return number - number === 0 ? number : tag('number', String(number));
}

function hasOddKey(names: string[]): boolean {
  for (let i = 0; i < names.length; i++) {
    if (names[i] === TAG || !isWellFormed(names[i])) return true;
  }
  return false;
}

class Lowering {
  /** From each object met to its copy. */
  private readonly copies = new SafeMap<object, object>();
  /** The copies of the objects that were met twice. */
  readonly shared = new SafeMap<unknown, true>();
  hasLongText = false;
  /** The key at each depth, on the way to the value in hand. */
  private readonly path = list<string | number>();

  constructor(
    private readonly name: string,
    private readonly options: EncodeOptions,
  ) {}

  lower(value: unknown, depth: number, mayConvert = true): unknown {
    switch (typeof value) {
      case 'string':
        return lowerString(this.measure(value));
      case 'number':
        return lowerNumber(value);
      case 'boolean':
        return value;
      case 'undefined':
        return { $runsdk: 'undefined' };
      case 'bigint':
        return tag('bigint', String(value));
      case 'object':
        return value === null ? null : this.object(value, depth, mayConvert);
      default:
        throw this.refusal(depth, `is a ${typeof value}, and only data can cross`);
    }
  }

  private measure(text: string): string {
    if (text.length > LONG_TEXT) this.hasLongText = true;
    return text;
  }

  private child(value: unknown, key: string | number, depth: number): unknown {
    this.path[depth] = key;
    return this.lower(value, depth + 1);
  }

  private object(value: object, depth: number, mayConvert: boolean): unknown {
    const known = this.copies.get(value);
    if (known !== undefined) {
      this.shared.set(known, true);
      return known;
    }
    if (isArray(value)) return this.array(value, depth);

    const prototype: unknown = getPrototypeOf(value);
    const kind =
      prototype === ObjectPrototype || prototype === null
        ? 'Object'
        : slice(objectToString(value), 8, -1);
    if (kind !== 'Object') {
      const leaf = this.leaf(value, kind);
      if (leaf !== undefined) return this.remember(value, leaf);
      const unbox = unboxers[kind];
      if (unbox !== undefined) return this.lower(unbox(value), depth);
    }

    const { plain = false, wholly = false } = this.options;
    const toJSON = mayConvert && !plain ? (value as Members).toJSON : undefined;
    if (typeof toJSON === 'function') return this.lower(apply(toJSON, value, ['']), depth, false);

    if (kind === 'Map') return this.map(value as Map<unknown, unknown>, depth);
    if (kind === 'Set') return this.set(value as Set<unknown>, depth);
    if (kind === 'Error') return this.error(value as Error, depth);
    if (kind === 'Promise') throw this.refusal(depth, 'is a Promise; is an await missing?');
    // Such a built-in keeps its state out of sight, and would arrive as {}.
    if (kind !== 'Object' && keys(value).length === 0) {
      throw this.refusal(depth, `is of type ${kind}, and only data can cross`);
    }
    if ((plain || wholly) && prototype !== null && getPrototypeOf(prototype) !== null) {
      const advice = plain
        ? ', and only plain data can cross'
        : '; give it a toJSON that shows all of it';
      throw this.refusal(depth, `is an instance of a class${advice}`);
    }
    return this.members(value, depth);
  }

  private leaf(value: object, kind: string): Tagged | undefined {
    const { base64 } = this.options;
    if (isView(value)) {
      const name = viewName(value);
      const bytes = name === undefined ? bytesOfDataView(value) : bytesOfTypedArray(value);
      return tag(name ?? 'DataView', this.measure(base64.encode(bytes)));
    }
    if (kind === 'ArrayBuffer')
      return tag(kind, this.measure(base64.encode(new Bytes(value as ArrayBuffer))));
    if ((kind === 'Blob' || kind === 'File') && this.options.plain !== true)
      return this.blob(value, kind);
    if (kind === 'Date') return tag('date', timeOf(value));
    if (kind === 'RegExp') return tag('regexp', [lowerString(sourceOf(value)), flagsOf(value)]);
    return undefined;
  }

  private blob(value: object, kind: 'Blob' | 'File'): Tagged | undefined {
    const text = this.options.base64OfBlob(value);
    if (text === undefined) return undefined;
    const { type, name } = value as Members;
    return tag('blob', {
      type: toWellFormed(String(type)),
      name: kind === 'File' ? toWellFormed(String(name)) : undefined,
      bytes: tag('Uint8Array', this.measure(text)),
    });
  }

  private remember<Copy extends object>(value: object, copy: Copy): Copy {
    this.copies.set(value, copy);
    return copy;
  }

  private enter<Copy extends object>(value: object, copy: Copy, depth: number): Copy {
    const { maxDepth, refuse } = this.options;
    if (depth < maxDepth) return this.remember(value, copy);
    const message = `${this.name} is nested too deeply: the limit value_depth is ${String(maxDepth)}`;
    throw refuse({ code: 'SIZE_LIMIT', message });
  }

  private array(value: unknown[], depth: number): unknown {
    for (let i = 0; i < value.length; i++) {
      if (!hasOwn(value, i)) return this.sparse(value, depth);
    }
    const copy = this.enter(value, toSpliced(value, 0, 0), depth);
    for (let i = 0; i < copy.length; i++) copy[i] = this.child(copy[i], i, depth);
    return copy;
  }

  private sparse(value: unknown[], depth: number): unknown {
    const copy = this.enter(value, tag('sparse', list<unknown>()), depth);
    const { length } = value;
    const items = copy.value;
    items[0] = length;
    const names = keys(value);
    for (let i = 0; i < names.length; i++) {
      const index = Number(names[i]) >>> 0;
      if (String(index) !== names[i] || index >= length) break;
      items[items.length] = index;
      items[items.length] = this.child(value[index], index, depth);
    }
    return copy;
  }

  private members(value: object, depth: number): unknown {
    const members: Members = { ...value };
    if (this.options.plain === true && getOwnPropertySymbols(members).length > 0)
      throw this.refusal(depth, 'has a symbol as a key');
    const names = keys(members);
    if (!hasOddKey(names)) return this.lowerEach(this.enter(value, members, depth), names, depth);

    const copy = this.enter(value, tag('object', list<unknown>()), depth);
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as string;
      copy.value[i] = [lowerString(name), this.child(members[name], name, depth)];
    }
    return copy;
  }

  private lowerEach(members: Members, names: string[], depth: number): Members {
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as string;
      const member = members[name];
      const lowered = this.child(member, name, depth);
      if (lowered !== member) members[name] = lowered;
    }
    return members;
  }

  private map(value: Map<unknown, unknown>, depth: number): unknown {
    const copy = this.enter(value, tag('map', list<unknown>()), depth);
    forEachInMap(value, (member: unknown, key: unknown) => {
      const at = copy.value.length;
      const step = typeof key === 'string' ? key : at;
      copy.value[at] = [this.child(key, at, depth), this.child(member, step, depth)];
    });
    return copy;
  }

  private set(value: Set<unknown>, depth: number): unknown {
    const copy = this.enter(value, tag('set', list<unknown>()), depth);
    forEachInSet(value, (member: unknown) => {
      const at = copy.value.length;
      copy.value[at] = this.child(member, at, depth);
    });
    return copy;
  }

  private error(value: Error, depth: number): unknown {
    const members: Members = {
      name: '',
      message: '',
      ...(this.options.plain === true ? {} : (value as object)),
    };
    members.name = String(value.name);
    members.message = String(value.message);
    if (hasOwn(value, 'cause')) define(members, 'cause', value.cause);
    if (members.name === 'AggregateError' && hasOwn(value, 'errors'))
      define(members, 'errors', (value as AggregateError).errors);
    const names = keys(members);
    if (hasOddKey(names)) throw this.refusal(depth, 'is an Error with a key that cannot cross');
    const copy = this.enter(value, tag('error', members), depth);
    this.lowerEach(members, names, depth);
    return copy;
  }

  private refusal(depth: number, problem: string): Error {
    let where = this.name;
    for (let i = 0; i < depth; i++) {
      const key = this.path[i];
      const plain = typeof key === 'string' && exec(/^[A-Za-z_$][\w$]*$/, key) !== null;
      where += plain ? `.${key}` : `[${stringify(key)}]`;
    }
    return this.options.refuse({ code: 'NOT_SERIALIZABLE', message: `${where} ${problem}` });
  }
}

/** Writes each shared copy once, in a table. It also gets past a toJSON on the prototypes. */
function stringifyGraph(root: unknown, shared: SafeMap<unknown, true>): string {
  const entries: List<unknown> = list();
  entries[0] = root;
  const places = new SafeMap<unknown, number>().set(root, 0);
  let atEntry = true;

  function replace(this: Members, key: string): unknown {
    const copy = this[key];
    if (atEntry || !shared.has(copy)) {
      atEntry = false;
      return copy;
    }
    if (!places.has(copy)) {
      places.set(copy, entries.length);
      entries[entries.length] = copy;
    }
    return tag('ref', places.get(copy));
  }

  let table = stringify(root, replace);
  if (shared.size === 0) return table;
  for (let i = 1; i < entries.length; i++) {
    atEntry = true;
    table += `,${stringify(entries[i], replace)}`;
  }
  return `{"$runsdk":"graph","value":[${table}]}`;
}

/** `name` is what an error calls the value, as in `result.rows[3].callback`. */
export function encode(value: unknown, name: string, options: EncodeOptions): string {
  if (typeof value === 'number' && value !== 0 && value - value === 0) return String(value);
  const lowering = new Lowering(name, options);
  const copy = lowering.lower(value, 0);
  const plain =
    lowering.shared.size === 0 && !lowering.hasLongText && !('toJSON' in ArrayPrototype);
  return plain ? stringify(copy) : stringifyGraph(copy, lowering.shared);
}
