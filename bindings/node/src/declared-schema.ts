// Makes the JSON Schema that declares a schema of zod or valibot, with the "x-runsdk" keywords of
// include/runsdk/function.h for what JSON Schema cannot say.

import { isDeepStrictEqual } from 'node:util';

import { toJsonSchema } from '@valibot/to-json-schema';

import { VIEW_NAMES } from '../../../src/isolate/guest/values/format.ts';

export type Side = 'input' | 'output';

type Json = Record<string, unknown>;

const CLASS_NAMES = [...VIEW_NAMES, 'ArrayBuffer', 'Date', 'RegExp', 'File', 'Blob', 'Map', 'Set'];

/** By the name that both libraries have for the schema. */
const SPECIAL_TYPES = new Map([
  ['bigint', 'bigint'],
  ['date', 'Date'],
  ['blob', 'Blob'],
  ['file', 'File'],
  ['map', 'Map'],
  ['set', 'Set'],
]);

/** The built-in class that a script sees for instances of `type`, as Uint8Array for Buffer. */
function builtInClassOf(type: unknown): string | undefined {
  if (typeof type !== 'function') return undefined;
  return CLASS_NAMES.find((name) => {
    const builtIn: unknown = Reflect.get(globalThis, name);
    return typeof builtIn === 'function' && (type === builtIn || type.prototype instanceof builtIn);
  });
}

function setSpecialType(json: Json, special: string | undefined): void {
  if (special === undefined) return;
  // zod declares a file as a binary string, and a BigInt literal as a number.
  for (const keyword of ['type', 'format', 'contentEncoding', 'const', 'enum', 'anyOf'])
    Reflect.deleteProperty(json, keyword);
  json['x-runsdk'] = special;
}

interface ZodPart {
  _zod: {
    def: {
      type: string;
      in?: ZodPart;
      out?: ZodPart;
      defaultValue?: unknown;
      coerce?: boolean;
      values?: unknown[];
    };
    bag?: { Class?: unknown };
    parent?: ZodPart;
  };
}

/** Whether the part's JSON Schema cannot tell which keys it takes, as after `z.preprocess`. */
function hidesKeys({ _zod: { def } }: ZodPart): boolean {
  if (def.type !== 'pipe') return def.type === 'map' || def.type === 'set';
  const takesAnything = ({ _zod: { def: first } }: ZodPart): boolean =>
    first.in === undefined
      ? /^(transform|any|unknown|custom)$/.test(first.type)
      : takesAnything(first.in);
  return def.out?._zod.def.type !== 'transform' && takesAnything(def.in as ZodPart);
}

/** A model might copy a declared default that was only one draw, such as an idempotency key. */
function hasVaryingDefault({ _zod: { def } }: ZodPart): boolean {
  const first = def.defaultValue;
  return first instanceof Date || !isDeepStrictEqual(first, def.defaultValue);
}

function specialTypeOfZod({ _zod: { def, bag, parent } }: ZodPart): string | undefined {
  if (def.type === 'custom')
    return builtInClassOf(bag?.Class) ?? (parent && specialTypeOfZod(parent));
  if (def.type === 'literal' && def.values?.every((one) => typeof one === 'bigint'))
    return 'bigint';
  return SPECIAL_TYPES.get(def.type);
}

/** Without these, one field that JSON lacks would leave the whole schema undeclared. */
export const zodOptions = (onPipe: () => void): object => ({
  unrepresentable: 'any',
  override(part: { zodSchema: ZodPart; jsonSchema: Json; path: unknown[] }): void {
    const { type, coerce } = part.zodSchema._zod.def;
    if (coerce === true || type === 'catch') part.jsonSchema['x-runsdk-takes'] = 'anything';
    if (/^(optional|default|prefault)$/.test(type) && part.path.length === 0)
      part.jsonSchema['x-runsdk-takes'] ??= 'undefined';
    if (hasVaryingDefault(part.zodSchema)) delete part.jsonSchema.default;
    if (hidesKeys(part.zodSchema)) part.jsonSchema['x-runsdk-keys'] = true;
    setSpecialType(part.jsonSchema, specialTypeOfZod(part.zodSchema));
    if (type === 'pipe') onPipe();
  },
});

interface ValibotPart {
  type: string;
  class?: unknown;
  literal?: unknown;
  default?: unknown;
  getter?: (input: unknown) => unknown;
  entries?: Record<string, ValibotPart>;
}

/** The transformations that may give a value of another type. */
const CONVERTS =
  /transform$|^parse_|^stringify_|^(find|map|reduce)_item|^to_(bigint|boolean|date|number|string)$/;

const MAY_BE_ABSENT = /^(optional|exact_optional|nullish|undefinedable)$/;

function isPlainJson(value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(JSON.stringify(value)), value);
  } catch {
    return false;
  }
}

function mendValibotPart(part: ValibotPart, json: Json, side: Side): Json {
  // A getter with a parameter chooses its schema by the value.
  if (part.type === 'lazy' && part.getter?.length !== 0) return {};
  if (typeof part.default === 'function' || !isPlainJson(json.default)) delete json.default;
  if (part.type === 'loose_object') json.additionalProperties = true;
  if (part.type === 'map' || part.type === 'set') json['x-runsdk-keys'] = true;
  if (part.type === 'void' || part.type === 'undefined') json['x-runsdk'] = 'undefined';
  if ('fallback' in part) json['x-runsdk-takes'] = 'anything';
  for (const [key, entry] of Object.entries(part.entries ?? {})) {
    if (side === 'input' && 'fallback' in entry)
      json.required = (json.required as string[]).filter((name) => name !== key);
  }
  const type = typeof part.literal === 'bigint' ? 'bigint' : part.type;
  setSpecialType(json, builtInClassOf(part.class) ?? SPECIAL_TYPES.get(type));
  return json;
}

/** valibot's schemas do not bring their own converter. */
export function declareValibot(schema: unknown, side: Side): object {
  const root = schema as ValibotPart;
  const json = toJsonSchema(schema as never, {
    target: 'draft-2020-12',
    typeMode: side,
    errorMode: 'ignore',
    definitions: {},
    overrideSchema: ({ valibotSchema, jsonSchema }) =>
      mendValibotPart(valibotSchema, jsonSchema as Json, side),
    overrideAction: ({ valibotAction }) =>
      side === 'output' && CONVERTS.test(valibotAction.type) ? {} : undefined,
  }) as Json;
  if (MAY_BE_ABSENT.test(root.type)) json['x-runsdk-takes'] ??= 'undefined';
  return json;
}
