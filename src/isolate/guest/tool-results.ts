// Gives the result of an MCP tool the shape that a script sees. HostFunction in
// include/runsdk/function.h describes `returns_json_text` and `returns_content`.

import type { Setup } from './host.ts';
import {
  BigInt,
  define,
  hasOwn,
  isArray,
  Number,
  parse,
  RegExp,
  SafeMap,
  slice,
  uncurry,
} from './values/primordials.ts';

const CONTENT = '$content';

const { toPrimitive } = Symbol;
const { isSafeInteger } = Number;
const exec = uncurry(RegExp.prototype.exec);

let jsonTexts = new SafeMap<number, true>();
let contents = new SafeMap<number, true>();

export function setUpToolResults(setup: Setup): void {
  jsonTexts = new SafeMap();
  contents = new SafeMap();
  setup.jsonTexts?.forEach((index) => jsonTexts.set(index, true));
  setup.contents?.forEach((index) => contents.set(index, true));
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** An id that lost its last digits would be the wrong id. */
function keepDigits(_: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  const losesDigits = typeof value === 'number' && !isSafeInteger(value);
  return losesDigits && exec(/^-?\d+$/, source) !== null ? BigInt(source) : value;
}

function fromJsonText(given: string): unknown {
  const text = given[0] === '\ufeff' ? slice(given, 1, undefined) : given;
  if (exec(/^\s*[[{]/, text) === null) return given;
  let value: object;
  try {
    value = parse(text, exec(/\d{16}/, text) === null ? undefined : keepDigits) as object;
  } catch {
    return given;
  }
  define(value, toPrimitive, () => text, false);
  return value;
}

/** Text mostly repeats the value. Any other block is enumerable, so that a copy does not lose it. */
function withContent(result: Record<string, unknown>): unknown {
  const { $value: value, [CONTENT]: blocks } = result;
  if (!isArray(blocks)) return result;
  let isOnlyText = true;
  for (let i = 0; i < blocks.length; i++)
    isOnlyText &&= (blocks[i] as { type?: unknown } | null)?.type === 'text';
  if (!isObject(value) || hasOwn(value, CONTENT)) return isOnlyText ? value : result;
  define(value, CONTENT, blocks, !isOnlyText && !isArray(value));
  return value;
}

/** `index` is the place of the function that gave the result. */
export function resultOf(index: number, result: unknown): unknown {
  if (typeof result === 'string') return jsonTexts.has(index) ? fromJsonText(result) : result;
  const isWrapped =
    contents.has(index) && isObject(result) && hasOwn(result, '$value') && hasOwn(result, CONTENT);
  return isWrapped ? withContent(result) : result;
}
