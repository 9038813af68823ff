// Host functions, as the application writes them and as the core is told of them.

import { Capability } from './capabilities.ts';
import { RunsdkError } from './errors.ts';
import { isGeneratorFunction } from './iterators.ts';
import {
  type Checker,
  checkerFor,
  type JsonSchema,
  type Schema,
  type StandardSchema,
} from './schema.ts';
import { nameTools } from './tool-names.ts';
import type { Effect, Verdict } from './types.ts';

/** A function's result, or the items that a script reads with `for await`. */
type Produced<Result> = Result | AsyncIterable<Result> | IterableIterator<Result>;

export interface FunctionOptions<Args extends unknown[], Result = unknown> {
  description?: string;
  /** What the function does to the world, which policies can match. The default is `write`. */
  effect?: Effect;
  /**
   * Declares that a second call with the same idempotency key is harmless, so a call whose outcome
   * is unknown is retried.
   */
  idempotent?: boolean;
  /**
   * Declares that the same call in a later script is harmless, as when it sets a value, so a session
   * does not remember the call and `onRepeat` does not apply.
   */
  repeatable?: boolean;
  /**
   * Labels for everything that the function returns or throws, such as `private`. Policies can
   * match them in the run's later calls.
   */
  labels?: readonly string[];
  /**
   * Change the version when the function's behavior changes. An approval, a plan or a grant is
   * valid for one version only.
   */
  version?: string;
  /** Functions of the same group run one call at a time, so they can share a connection. */
  group?: string;
  /** The script gets the result instead of a promise, and is blocked until the result arrives. */
  synchronous?: boolean;
  /**
   * The most values that the argument may hold for `inputSchema` to check it. The default is
   * 50,000, and 0 means no limit.
   */
  maxValues?: number;
  /** With `drop`, a key that `inputSchema` does not list is left out. By default the call is refused. */
  unknownKeys?: 'refuse' | 'drop';
  /**
   * How long one call may take before its `signal` is aborted. A read then fails with CALL_TIMEOUT,
   * and a write has an unknown outcome. The default is 10 minutes.
   */
  timeoutMs?: number;
  /** Whether a call needs approval: a boolean, or a rule that receives the checked arguments. */
  approval?: boolean | ((...args: NoInfer<Args>) => Verdict | Promise<Verdict>);
  /** Names for the parameters, in declarations, requests and policies. */
  parameters?: readonly string[];
  /** Paths to keep out of receipts and logs: `card.number` in the arguments, or `result.token`. */
  secret?: readonly string[];
  /** Called instead of `run` in a preview. It returns what `run` would, and must have no effect. */
  simulate?: (...args: NoInfer<Args>) => Produced<NoInfer<Result>> | Promise<NoInfer<Result>>;
  /**
   * Declares that `run` returns something iterable, which scripts read with `for await`. A
   * generator function needs no such declaration.
   */
  iterates?: boolean;
  /** The most items of an iterator that a read fetches ahead of the script. The default is 1,000. */
  batchSize?: number;
  /** Checks the result, or each item of an iterator. The script receives the schema's output. */
  outputSchema?: StandardSchema<Result, unknown> | JsonSchema;
  run: (...args: Args) => Produced<NoInfer<Result>> | Promise<Produced<NoInfer<Result>>>;
}

type AnyOptions = FunctionOptions<unknown[]> & {
  inputSchema?: Schema;
  /** Set by `fromTools`. The function gets another name if a script cannot use its own. */
  isTool?: boolean;
};

export class HostFunction {
  /** @internal */
  readonly input: Checker | undefined;
  /** @internal */
  readonly output: Checker | undefined;
  /** @internal */
  readonly iterates: boolean;

  /** @internal */
  constructor(/** @internal */ readonly options: AnyOptions) {
    if (typeof options.run !== 'function')
      throw new RunsdkError('INVALID_OPTION', 'a host function needs `run`');
    this.iterates = options.iterates ?? isGeneratorFunction(options.run);
    this.input =
      options.inputSchema === undefined ? undefined : checkerFor(options.inputSchema, 'input');
    this.output =
      options.outputSchema === undefined ? undefined : checkerFor(options.outputSchema, 'output');
  }

  /** Keeps a plain object from passing as one. */
  declare private readonly brand: never;
}

/**
 * Defines a host function with options. With an `inputSchema`, the function takes one argument,
 * which the schema checks before anyone is asked for approval.
 */
export function hostFunction<Input, Result = unknown>(
  options: FunctionOptions<[Input], Result> & { inputSchema: StandardSchema<unknown, Input> },
): HostFunction;
export function hostFunction<Args extends unknown[], Result = unknown>(
  options: FunctionOptions<Args, Result> & { inputSchema?: JsonSchema },
): HostFunction;
export function hostFunction(options: object): HostFunction {
  return new HostFunction(options as AnyOptions);
}

export interface Functions {
  readonly [name: string]: HostFunction | Capability | Functions | ((...args: never[]) => unknown);
}

/** @internal */
export interface FunctionTable {
  specs: object[];
  byName: Map<string, HostFunction>;
}

function specOf(name: string, { options, input, output, iterates }: HostFunction): object {
  const result = output && (JSON.parse(JSON.stringify(output.json)) as unknown);
  return {
    ...options,
    name,
    run: undefined,
    isTool: undefined,
    inputSchema: undefined,
    outputSchema: undefined,
    iterates: undefined,
    approval: typeof options.approval === 'function' ? 'callback' : options.approval,
    checks: input !== undefined,
    simulate: typeof options.simulate === 'function' ? 'callback' : options.simulate,
    parameters: options.parameters ?? (input && ['input']),
    anonymousParameters: options.parameters === undefined,
    // A copy, since a schema may share parts, and the core reads it as plain JSON.
    parametersSchema: input && {
      prefixItems: [JSON.parse(JSON.stringify(input.json))],
      minItems: 1,
    },
    resultSchema: iterates ? { 'x-runsdk': 'AsyncIterable', items: result ?? {} } : result,
  };
}

/** @internal */
export function tableOf(functions: Functions = {}): FunctionTable {
  const table: FunctionTable = { specs: [], byName: new Map() };
  const add = (space: Functions, prefix: string): void => {
    const keys = Object.keys(space);
    const renamed = nameTools(
      prefix,
      keys.filter((key) => isTool(space[key])),
      keys.filter((key) => !isTool(space[key])),
    );
    for (const [key, member] of Object.entries(space)) {
      const name = prefix + (renamed.get(key) ?? key);
      if (member instanceof Capability && name === (member.name ?? name)) {
        table.specs.push({ ...member.spec, namespace: name });
        for (const [hook, run] of member.hooks)
          table.byName.set(hook, new HostFunction({ run: run as AnyOptions['run'] }));
      } else if (member instanceof HostFunction || typeof member === 'function') {
        const run = (...args: unknown[]): unknown =>
          Reflect.apply(member as () => unknown, space, args);
        const hosted =
          member instanceof HostFunction
            ? member
            : new HostFunction({ run, iterates: isGeneratorFunction(member) });
        table.specs.push(specOf(name, hosted));
        table.byName.set(name, hosted);
      } else if (isNamespace(member) && name.length < 256) {
        add(member, `${name}.`);
      } else {
        throw new RunsdkError(
          'INVALID_OPTION',
          `functions.${name} must be a function, hostFunction(...), or a plain object of them`,
        );
      }
    }
  };
  add(functions, '');
  return table;
}

const isTool = (member: unknown): boolean =>
  member instanceof HostFunction && member.options.isTool === true;

function isNamespace(member: unknown): member is Functions {
  if (typeof member !== 'object' || member === null) return false;
  const prototype: unknown = Object.getPrototypeOf(member);
  // `{ approval: true, run }` without hostFunction would otherwise offer `run` with no approval.
  const forgotWrapper =
    'run' in member && !isTool(member.run) && ('approval' in member || 'inputSchema' in member);
  return !forgotWrapper && (prototype === null || Object.getPrototypeOf(prototype) === null);
}
