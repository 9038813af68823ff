// One face for Standard Schemas and plain JSON Schemas.

import {
  dereference,
  type Schema as Part,
  type SchemaDraft,
  validate,
} from '@cfworker/json-schema';

import { declareValibot, type Side, zodOptions } from './declared-schema.ts';
import { findDroppedKey } from './dropped-keys.ts';
import { RunsdkError } from './errors.ts';
import { findIgnoredKey, type Validate } from './ignored-keys.ts';
import { adviceOn } from './key-advice.ts';
import { hasStructure } from './schema-parts.ts';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** The part of Standard Schema that runsdk uses. zod, valibot and ArkType implement it. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export type JsonSchema = Readonly<Record<string, unknown>> & { readonly '~standard'?: never };

export type Schema = StandardSchema | JsonSchema;

type Checked = { value: unknown } | { problem: string };

export interface Checker {
  /** For the type declarations. Empty if the schema cannot give one. */
  json: object;
  /** Gives the value as the schema makes it, or what is wrong with the one called `name`. */
  check(value: unknown, name: string): Checked | Promise<Checked>;
  /** Its output may hold objects of the application's, which a copy cannot stand for. */
  hasOwnOutput?: boolean;
  /** Describes a key that `check` ignored when it made `output`. `given` is the arguments' text. */
  findIgnoredKey?: (given: string, output: unknown) => Promise<string | undefined>;
}

/** @internal */
export function pathText(name: string, steps: readonly unknown[]): string {
  return (
    name +
    steps
      .map((step) => (/^\d+$/.test(String(step)) ? `[${String(step)}]` : `.${String(step)}`))
      .join('')
  );
}

/** Nothing if the core, which goes by the JSON Schema, finds every unknown key by itself. */
function keyFinder(
  standard: StandardSchema['~standard'],
  source: unknown,
  json: object,
  hasPipe: boolean,
): Checker['findIgnoredKey'] {
  const declared = new Set<string>();
  const keywords = new Set<string>();
  JSON.stringify(json, (key, part: unknown) => {
    keywords.add(key);
    if (key === 'properties')
      for (const name of Object.keys(Object(part) as object)) declared.add(name);
    return part;
  });
  const mayRename = Object.keys(json).length === 0 || keywords.has('x-runsdk-keys');
  if (!mayRename && !hasPipe && !keywords.has('anyOf') && !keywords.has('oneOf')) return undefined;
  const tryValue: Validate = async (value) => {
    try {
      const result = await standard.validate(value);
      return result.issues === undefined ? result : undefined;
    } catch {
      return undefined;
    }
  };
  return async (given, output) => {
    const found = await (hasStructure(source)
      ? findDroppedKey(source, given, output)
      : findIgnoredKey(tryValue, given, output, { mayRename, declared: [...declared] }));
    if (found === undefined) return undefined;
    return `${pathText('input', [...found.path, found.key.slice(0, 100)])}: ${adviceOn(found)}`;
  };
}

function checkedOf(result: Validation<unknown>, name: string): Checked {
  if (result.issues === undefined) return { value: result.value };
  const problems = result.issues.slice(0, 10).map(({ message, path = [] }) => {
    const steps = path.map((step) => (typeof step === 'object' ? step.key : step));
    return `${pathText(name, steps)}: ${message}`;
  });
  return { problem: problems.join('; ') };
}

function standardChecker(schema: StandardSchema, side: Side): Checker {
  const standard = schema['~standard'];
  // `fromTools` wraps the schema of a tool, and gives that as the source.
  const { vendor, source = schema } = standard as { vendor?: string; source?: unknown };
  type Converters = Record<typeof side, (options: object) => object>;
  let hasPipe = false;
  const libraryOptions = vendor === 'zod' ? zodOptions(() => (hasPipe = true)) : undefined;
  let json = {};
  try {
    if (vendor === 'valibot' && hasStructure(source)) {
      json = declareValibot(source, side);
      // Its JSON Schema shows only one stage of a pipe.
      hasPipe = true;
    } else {
      const { jsonSchema } = standard as { jsonSchema?: Converters };
      json = jsonSchema?.[side]({ target: 'draft-2020-12', libraryOptions }) ?? {};
    }
  } catch {
    // It has a type that JSON Schema lacks. It is checked all the same, and declared as unknown.
  }
  return {
    json,
    hasOwnOutput: true,
    findIgnoredKey: side === 'input' ? keyFinder(standard, source, json, hasPipe) : undefined,
    check(value, name) {
      const result = standard.validate(value);
      return 'then' in result
        ? Promise.resolve(result).then((late) => checkedOf(late, name))
        : checkedOf(result, name);
    },
  };
}

/** A JSON Schema says nothing of NaN or a Map, and would let them slip under its bounds. */
function asJson(value: unknown): unknown {
  const text = JSON.stringify(value, (_, member: unknown) => {
    const kind = Object.prototype.toString.call(member).slice(8, -1);
    const fits =
      kind === 'Number'
        ? Number.isFinite(member)
        : /^(Object|Array|String|Boolean|Null|Undefined)$/.test(kind);
    if (!fits)
      throw new TypeError(`expected JSON data, got ${kind === 'Number' ? String(member) : kind}`);
    return member;
  }) as string | undefined;
  return JSON.parse(text ?? 'null');
}

function draftOf({ $schema }: JsonSchema): SchemaDraft {
  const name = typeof $schema === 'string' ? $schema : '';
  if (name.includes('draft-04')) return '4';
  if (/draft-0[67]/.test(name)) return '7';
  return name.includes('2019-09') ? '2019-09' : '2020-12';
}

/** The validator lacks OpenAPI's `nullable`, which the declarations honour. */
function allowNull(part: Part): void {
  // A resolved reference is not enumerable.
  const rest = Object.defineProperties<Part>({}, Object.getOwnPropertyDescriptors(part));
  for (const keyword of Object.keys(part)) Reflect.deleteProperty(part, keyword);
  Object.assign(part, { if: { type: 'null' }, else: rest });
}

function jsonChecker(schema: JsonSchema): Checker {
  // The validator writes on its schema.
  const root = structuredClone(schema) as Part;
  const parts = dereference(root);
  for (const part of new Set(Object.values(parts))) {
    if (typeof part === 'object' && part.nullable === true) allowNull(part);
  }
  const draft = draftOf(schema);
  const check = (given: unknown, name: string): Checked => {
    let value: unknown;
    try {
      // A function that needs no field is called with nothing.
      value = asJson(given === undefined && schema.type === 'object' ? {} : given);
    } catch (error) {
      return { problem: `${name}: ${(error as Error).message.split('\n')[0] ?? ''}` };
    }
    // The errors go from the whole to its parts.
    const error = validate(value, root, draft, parts).errors.findLast(
      ({ keyword }) => keyword !== 'false',
    );
    if (error === undefined) return { value };
    return {
      problem: `${pathText(name, error.instanceLocation.split('/').slice(1))}: ${error.error.replace(/\.$/, '')}`,
    };
  };
  return { json: schema, check };
}

export function checkerFor(schema: Schema, side: Side): Checker {
  const prototype: unknown = Object.getPrototypeOf(Object(schema));
  if (Object(schema) === schema && schema['~standard'] !== undefined)
    return standardChecker(schema, side);
  // An instance of some other schema class would be a JSON Schema that allows everything.
  if (prototype === null || Object.getPrototypeOf(prototype) === null)
    return jsonChecker(schema as JsonSchema);
  throw new RunsdkError(
    'INVALID_OPTION',
    `${side}Schema must be a Standard Schema or a plain JSON Schema`,
  );
}
