// One face for Standard Schemas and plain JSON Schemas.

import { type SchemaDraft, Validator } from '@cfworker/json-schema';

import { RunsdkError } from './errors.ts';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** The part of Standard Schema that we use. zod, valibot and ArkType have it. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export type JsonSchema = Readonly<Record<string, unknown>> & { readonly '~standard'?: never };

export type Schema = StandardSchema | JsonSchema;

export interface Checker {
  /** For the type declarations. Empty if the schema cannot give one. */
  json: object;
  /** Gives the value as the schema makes it, or what is wrong with the one called `name`. */
  check(value: unknown, name: string): Promise<{ value: unknown } | { problem: string }>;
}

function pathText(name: string, steps: readonly PropertyKey[]): string {
  return (
    name +
    steps
      .map((step) => (/^\d+$/.test(String(step)) ? `[${String(step)}]` : `.${String(step)}`))
      .join('')
  );
}

/** Without these, one field that JSON lacks would leave the whole schema undeclared. */
const ZOD_OPTIONS = {
  unrepresentable: 'any',
  override(part: {
    zodSchema: { _zod: { def: { type: string } } };
    jsonSchema: Record<string, unknown>;
  }): void {
    if (part.zodSchema._zod.def.type === 'date') part.jsonSchema['x-runsdk'] = 'Date';
  },
};

function standardChecker(
  { '~standard': standard }: StandardSchema,
  side: 'input' | 'output',
): Checker {
  type Converters = Record<typeof side, (options: object) => object>;
  const libraryOptions =
    (standard as { vendor?: string }).vendor === 'zod' ? ZOD_OPTIONS : undefined;
  let json = {};
  try {
    json =
      (standard as { jsonSchema?: Converters }).jsonSchema?.[side]({
        target: 'draft-2020-12',
        libraryOptions,
      }) ?? {};
  } catch {
    // It has a type that JSON Schema lacks. It is checked all the same, and declared as unknown.
  }
  return {
    json,
    async check(value, name) {
      const result = await standard.validate(value);
      if (result.issues === undefined) return { value: result.value };
      const problems = result.issues.slice(0, 10).map(({ message, path = [] }) => {
        const steps = path.map((step) => (typeof step === 'object' ? step.key : step));
        return `${pathText(name, steps)}: ${message}`;
      });
      return { problem: problems.join('; ') };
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

function jsonChecker(schema: JsonSchema): Checker {
  // The validator writes on its schema.
  const validator = new Validator(structuredClone(schema), draftOf(schema));
  const check = (given: unknown, name: string): { value: unknown } | { problem: string } => {
    let value: unknown;
    try {
      // A function that needs no field is called with nothing.
      value = asJson(given === undefined && schema.type === 'object' ? {} : given);
    } catch (error) {
      return { problem: `${name}: ${(error as Error).message.split('\n')[0] ?? ''}` };
    }
    // The errors go from the whole to its parts.
    const error = validator.validate(value).errors.findLast(({ keyword }) => keyword !== 'false');
    if (error === undefined) return { value };
    return {
      problem: `${pathText(name, error.instanceLocation.split('/').slice(1))}: ${error.error.replace(/\.$/, '')}`,
    };
  };
  return { json: schema, check: (value, name) => Promise.resolve(check(value, name)) };
}

export function checkerFor(schema: Schema, side: 'input' | 'output'): Checker {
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
