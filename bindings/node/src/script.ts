import type { Connection } from './connection.ts';
import { RunsdkError } from './errors.ts';
import type { ScriptRunOptions } from './options.ts';
import type { Outcome } from './types.ts';
import { toText } from './values.ts';

const collected = new FinalizationRegistry<[Connection, number]>(([connection, number]) => {
  connection.forget(number);
});

/** The text of an input, or why it has none. */
function textOrProblem(input: unknown): unknown {
  try {
    return toText(input, 'input');
  } catch (error) {
    if (error instanceof RunsdkError)
      return { code: error.code, message: error.message.toWellFormed() };
    return { code: 'NOT_SERIALIZABLE', message: 'reading the input threw an exception' };
  }
}

/** A source that `Runtime.compile` has read, to run on many inputs. It ends with its runtime. */
export class Script {
  readonly #connection: Connection;
  readonly #number: string;
  readonly #defaults: ScriptRunOptions;

  /** @internal */
  constructor(connection: Connection, number: number, defaults: ScriptRunOptions) {
    this.#connection = connection;
    this.#number = String(number);
    this.#defaults = defaults;
    collected.register(this, [connection, number]);
  }

  /** As `Runtime.run`. With `reuse`, it is a `map` of one input. */
  async run(input?: unknown, options?: ScriptRunOptions): Promise<Outcome> {
    return this.#connection.attempt(
      'runScript',
      [this.#number, toText(input, 'input')],
      this.#with(options),
    );
  }

  /**
   * An outcome for each input, in order, each under the whole limits. The inputs share a task. One
   * that only computes leaves no record, and its `runId` is empty. One that calls a function, sets
   * a timer or takes long becomes a run of its own, and several of those go at once.
   */
  async map(inputs: Iterable<unknown>, options?: ScriptRunOptions): Promise<Outcome[]> {
    if (typeof inputs !== 'object' || !(Symbol.iterator in Object(inputs)))
      throw new RunsdkError('INVALID_OPTION', 'map takes a list of inputs');
    const text = JSON.stringify(Array.from(inputs, textOrProblem));
    return this.#connection.attempt('map', [this.#number, text], this.#with(options));
  }

  /** An option that is undefined leaves its default, which may be the scope or a narrowing, in force. */
  #with(options: ScriptRunOptions = {}): ScriptRunOptions {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    return { ...this.#defaults, ...Object.fromEntries(given) };
  }
}
