// Reads the text of a value, which the core has checked.

import { type Base64, type BlobParts, TAG, type Tagged, VIEW_NAMES } from './format.ts';
import {
  BigInt,
  Date,
  define,
  Error,
  getPrototypeOf,
  getter,
  hasOwn,
  indexOf,
  isArray,
  keys,
  list,
  type List,
  Map,
  Number,
  parse,
  RegExp,
  SafeMap,
  Set,
  String,
  uncurry,
} from './primordials.ts';

const { fromCharCode } = String;
const mapSet = uncurry(Map.prototype.set);
const setAdd = uncurry(Set.prototype.add);
const bufferOf = getter<ArrayBuffer>(getPrototypeOf(Uint8Array.prototype) as object, 'buffer');

const { AggregateError } = globalThis;
const NO_ERRORS = {
  [Symbol.iterator]: () => ({ next: () => ({ done: true }) }),
} as Iterable<never>;

const errorTypes = new SafeMap<unknown, ErrorConstructor>();
for (const type of [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError]) {
  errorTypes.set(type.name, type);
}

type View = new (buffer: ArrayBuffer) => object;
type Members = Record<string, unknown>;
type Pairs = [unknown, unknown][];

export class Decoder {
  private readonly views = new SafeMap<string, View | undefined>();
  /** The entries of the graph that is being read. */
  private entries: List<unknown> = list();

  constructor(
    private readonly base64: Base64,
    private readonly makeBlob: (parts: BlobParts<Uint8Array<ArrayBuffer>>) => object,
  ) {
    const globals = globalThis as unknown as Record<string, View | undefined>;
    for (const name of VIEW_NAMES) this.views.set(name, globals[name]);
  }

  decode(text: string): unknown {
    const data: unknown = parse(text);
    return indexOf(text, '"$runsdk"') < 0 ? data : this.revive(data);
  }

  private revive(node: unknown): unknown {
    if (typeof node !== 'object' || node === null) return node;
    return this.fill(this.create(node), node);
  }

  /** The value, or if it is a container, the container still to be filled. */
  private create(node: unknown): unknown {
    if (typeof node !== 'object' || node === null || !hasOwn(node, TAG)) return node;
    const { $runsdk: name, value } = node as Tagged;
    switch (name) {
      case 'undefined':
        return undefined;
      case 'number':
        return Number(value);
      case 'bigint':
        return BigInt(value as string);
      case 'date':
        return new Date((value as number | null) ?? NaN);
      case 'string':
        return joinParts(value as (string | number)[]);
      case 'regexp':
        return regExpOf(this.revive((value as unknown[])[0]) as string, (value as string[])[1]);
      case 'map':
        return new Map();
      case 'set':
        return new Set();
      case 'object':
        return {};
      case 'sparse':
        return [];
      case 'error':
        if ((value as Members).name === 'AggregateError') return new AggregateError(NO_ERRORS);
        return new (errorTypes.get((value as Members).name) ?? Error)();
      case 'blob':
        return this.blob(value as BlobParts<Tagged<string>>);
      case 'graph':
        return this.graph(value as unknown[]);
      case 'ref':
        return this.entries[value as number];
      default:
        return this.bytes(name, value as string);
    }
  }

  private fill(target: unknown, node: unknown): unknown {
    if (typeof node !== 'object' || node === null) return target;
    if (isArray(node)) {
      for (let i = 0; i < node.length; i++) node[i] = this.revive(node[i]);
    } else if (hasOwn(node, TAG)) {
      this.fillTagged(target as object, node as Tagged);
    } else {
      const members = node as Members;
      const names = keys(members);
      for (let i = 0; i < names.length; i++) {
        const name = names[i] as string;
        if (typeof members[name] === 'object') members[name] = this.revive(members[name]);
      }
    }
    return target;
  }

  private fillTagged(target: object, { $runsdk: name, value }: Tagged): void {
    if (name === 'map' || name === 'object') {
      const pairs = value as Pairs;
      for (let i = 0; i < pairs.length; i++) {
        const key = this.revive(pairs[i]?.[0]);
        const member = this.revive(pairs[i]?.[1]);
        if (name === 'map') mapSet(target, key, member);
        else define(target, key as string, member);
      }
    } else if (name === 'set') {
      const members = value as unknown[];
      for (let i = 0; i < members.length; i++) setAdd(target, this.revive(members[i]));
    } else if (name === 'sparse') {
      const items = value as number[];
      (target as unknown[]).length = items[0] as number;
      for (let i = 1; i < items.length; i += 2) {
        define(target, items[i] as number, this.revive(items[i + 1]));
      }
    } else if (name === 'error') {
      const names = keys(value as Members);
      for (let i = 0; i < names.length; i++) {
        const key = names[i] as string;
        const hidden =
          key === 'name' || key === 'message' || key === 'cause' || hasOwn(target, key);
        define(target, key, this.revive((value as Members)[key]), !hidden);
      }
    }
  }

  private graph(table: unknown[]): unknown {
    const entries = (this.entries = list());
    for (let i = 0; i < table.length; i++) entries[i] = this.create(table[i]);
    for (let i = 0; i < table.length; i++) this.fill(entries[i], table[i]);
    this.entries = list();
    return entries[0];
  }

  private blob(parts: BlobParts<Tagged<string>>): object {
    const name = hasOwn(parts, 'name') ? parts.name : undefined;
    return this.makeBlob({ type: parts.type, name, bytes: this.base64.decode(parts.bytes.value) });
  }

  private bytes(name: string, text: string): unknown {
    const bytes = this.base64.decode(text);
    if (name === 'ArrayBuffer') return bufferOf(bytes);
    const Type = this.views.get(name);
    return Type === undefined || name === 'Uint8Array' ? bytes : new Type(bufferOf(bytes));
  }
}

function joinParts(parts: (string | number)[]): string {
  let text = '';
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i] as string | number;
    text += typeof part === 'string' ? part : fromCharCode(part);
  }
  return text;
}

/** One that this engine cannot compile must not cost the whole outcome that it is part of. */
function regExpOf(source: string, flags: string | undefined): object {
  try {
    return new RegExp(source, flags);
  } catch {
    return { source, flags };
  }
}
