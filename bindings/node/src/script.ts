import { randomUUID } from 'node:crypto';

import type { Connection } from './connection.ts';
import { RunsdkError } from './errors.ts';
import type { MappedValues } from './mapped-values.ts';
import type { MapValuesOptions, ScriptRunOptions } from './options.ts';
import { notStarted } from './outcome.ts';
import { drawAll, encodeSlice, piecesOf, type Slice, withOnly } from './script-inputs.ts';
import type { Outcome } from './types.ts';
import { toText } from './values.ts';

/** More outcomes than this would hold up the event loop while they are converted. */
const SLICE = 2000;

const collected = new FinalizationRegistry<[Connection, number]>(([connection, number]) => {
  connection.forget(number);
});

/** See `Shape` in bindings/bridge/shapes.h. */
type SliceResult = [...Outcome[], Summary];
interface Summary {
  runs: number[];
  bytesLeft: number;
  mapped: MappedValues;
}

function checkIsList(inputs: Iterable<unknown>, method: string): void {
  if (typeof inputs !== 'object' || !(Symbol.iterator in Object(inputs)))
    throw new RunsdkError('INVALID_OPTION', `${method} takes a list of inputs`);
}

/** Gives how many bytes further results may take. */
function addSlice(all: MappedValues, start: number, result: SliceResult): number {
  const { runs, bytesLeft, mapped } = result.at(-1) as Summary;
  const outcomes = new Map(runs.map((index, i) => [index, result[i] as Outcome]));
  for (const value of mapped.values) all.values.push(value);
  const blank = (index: number): number => {
    all.values[start + index] = undefined;
    return start + index;
  };
  for (const { index, error } of mapped.errors) {
    const outcome = outcomes.get(index);
    // The outcome's own error has the `cause`.
    const failure = outcome?.status === 'failed' ? { error: outcome.error, outcome } : { error };
    all.errors.push({ index: blank(index), ...failure });
    outcomes.delete(index);
  }
  for (const [index, outcome] of outcomes) all.paused.push({ index: blank(index), outcome });
  for (const index of mapped.skipped) all.skipped.push(blank(index));
  return bytesLeft;
}

/** A script from `Runtime.compile`, to run on many inputs. It works until its runtime closes. */
export class Script {
  /**
   * Those of the option `fields` that the formula uses, in the same order. It has all of them if the
   * formula uses `input` as a whole, and is undefined without that option.
   */
  readonly fields: readonly string[] | undefined;
  /** The option `fields`. */
  readonly #offered: readonly string[] | undefined;
  readonly #connection: Connection;
  readonly #number: string;
  readonly #defaults: ScriptRunOptions;

  /** @internal */
  constructor(
    connection: Connection,
    number: number,
    defaults: ScriptRunOptions,
    fields?: { offered: readonly string[]; used: string[] },
  ) {
    this.fields = fields?.used;
    this.#offered = fields?.offered;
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
      () => [this.#number, toText(withOnly(this.#offered, input), 'input')],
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
    checkIsList(inputs, 'map');
    const given = this.#with(options);
    const all = Array.isArray(inputs)
      ? Array.from<unknown>(inputs)
      : await drawAll(inputs, this.#offered);
    const outcomes: Outcome[] = [];
    do {
      const slice = all.slice(outcomes.length, outcomes.length + SLICE);
      const text = `[${await piecesOf(slice, this.#offered)}]`;
      const texts = (): string[] => [this.#number, text];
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

  /** Like `map`, but gives plain values and errors instead of outcomes, which is much faster. */
  async mapValues(
    inputs: Iterable<unknown>,
    options: MapValuesOptions = {},
  ): Promise<MappedValues> {
    checkIsList(inputs, 'mapValues');
    const { maxFailures = Infinity, ...rest } = options;
    if (maxFailures !== Infinity && !(Number.isSafeInteger(maxFailures) && maxFailures >= 1))
      throw new RunsdkError('INVALID_OPTION', 'maxFailures must be a whole number, at least 1');
    const given = this.#with(rest);
    const all = Array.isArray(inputs)
      ? Array.from<unknown>(inputs)
      : await drawAll(inputs, this.#offered);
    const mapped: MappedValues = {
      values: [],
      errors: [],
      paused: [],
      skipped: [],
      stopped: false,
    };
    const series = randomUUID();
    let bytesLeft: number | undefined;
    const failuresLeft = (): number => maxFailures - mapped.errors.length;
    const evaluate = async ({ start, end, text }: Slice): Promise<void> => {
      const terms = JSON.stringify([failuresLeft(), series, end < all.length, bytesLeft]);
      const texts = (): string[] => [this.#number, text, terms];
      try {
        bytesLeft = addSlice(
          mapped,
          start,
          await this.#connection.attempt('mapValues', texts, given),
        );
      } catch (error) {
        // Earlier inputs may have had their effects, so their results must not be lost.
        if (start === 0 || !(error instanceof RunsdkError)) throw error;
        const failure = { code: error.code, message: error.message, resumable: false };
        while (mapped.values.length < end && failuresLeft() > 0)
          mapped.errors.push({ index: mapped.values.push(undefined) - 1, error: failure });
      }
    };
    let slice = await encodeSlice(all, 0, this.#offered);
    do [, slice] = await Promise.all([evaluate(slice), encodeSlice(all, slice.end, this.#offered)]);
    while (slice.start < all.length && failuresLeft() > 0 && (bytesLeft ?? 0) >= 0);
    while (mapped.values.length < all.length)
      mapped.skipped.push(mapped.values.push(undefined) - 1);
    return { ...mapped, stopped: mapped.skipped.length > 0 };
  }

  /** An option that is undefined leaves its default, which may be the scope or a narrowing, in force. */
  #with(options: ScriptRunOptions = {}): ScriptRunOptions {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    return { ...this.#defaults, ...Object.fromEntries(given) };
  }
}
