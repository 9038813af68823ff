import type { Connection } from './connection.ts';
import { RunsdkError } from './errors.ts';
import type { ScriptRunOptions } from './options.ts';
import { notStarted } from './outcome.ts';
import type { Outcome } from './types.ts';
import { toText } from './values.ts';

/** More inputs than this would hold up the event loop while they are converted. */
const SLICE = 2000;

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

/** A script from `Runtime.compile`, to run on many inputs. It works until its runtime closes. */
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

  /**
   * Runs the script like `Runtime.run`. If compiled with `reuse`, it acts as a `map` of one input.
   */
  async run(input?: unknown, options?: ScriptRunOptions): Promise<Outcome> {
    return this.#connection.attempt(
      'runScript',
      () => [this.#number, toText(input, 'input')],
      this.#with(options),
    );
  }

  /**
   * Returns an outcome for each input, in order. The inputs share a task, but each gets the full
   * limits. An input that only computes is not recorded, and its `runId` is empty. An input that
   * calls a function, sets a timer or takes long becomes a run of its own, and several such runs
   * proceed at once.
   */
  async map(inputs: Iterable<unknown>, options?: ScriptRunOptions): Promise<Outcome[]> {
    if (typeof inputs !== 'object' || !(Symbol.iterator in Object(inputs)))
      throw new RunsdkError('INVALID_OPTION', 'map takes a list of inputs');
    const all = Array.from(inputs);
    const given = this.#with(options);
    const outcomes: Outcome[] = [];
    do {
      const slice = all.slice(outcomes.length, outcomes.length + SLICE);
      const texts = (): string[] => [this.#number, JSON.stringify(slice.map(textOrProblem))];
      try {
        outcomes.push(...(await this.#connection.attempt<Outcome[]>('map', texts, given)));
      } catch (error) {
        // Earlier inputs may have had their effects, so their outcomes must not be lost.
        if (outcomes.length === 0 || !(error instanceof RunsdkError)) throw error;
        outcomes.push(...slice.map(() => notStarted(error)));
      }
    } while (outcomes.length < all.length);
    return outcomes;
  }

  /** An option that is undefined leaves its default, which may be the scope or a narrowing, in force. */
  #with(options: ScriptRunOptions = {}): ScriptRunOptions {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    return { ...this.#defaults, ...Object.fromEntries(given) };
  }
}
