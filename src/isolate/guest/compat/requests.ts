// The guest's end of protocol.ts.

import { callAndWait } from '../calls.ts';
import { fromText, toText, toTextWith } from '../codec.ts';
import type { Position } from '../host.ts';
import { callerPosition, placeError, sourcePosition } from '../stack.ts';
import type {
  Answer,
  Configuration,
  Detached,
  Ending,
  ErrorRecord,
  Exchange,
  RequestKind,
} from './protocol.ts';

export const SERIALIZATION_ERROR = 'RUN_SERIALIZATION_ERROR';

/** Throws a TypeError for what is not plain data. */
export function plainText(value: unknown, name: string, subject: string): string {
  return toTextWith(value, name, {
    plain: true,
    refuse: ({ message }) =>
      Object.assign(new TypeError(`${subject} not serializable: ${message}`), {
        code: SERIALIZATION_ERROR,
      }),
  });
}

export function byteLength(text: string): number {
  return (
    text.length +
    text.replace(/[\0-\x7f]+/g, '').length +
    text.replace(/[\0-\u07ff\ud800-\udfff]+/g, '').length
  );
}

export class Requests {
  /** The request that each error of the host's came from. */
  readonly origins = new WeakMap<object, number>();
  #clock: number;
  #made = 0;
  #created = 0;
  #unsent: Exchange['requests'] = [];
  #unsentArguments = '';
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  readonly #unsettled = new Set<Detached>();

  constructor(private readonly configuration: Configuration) {
    this.#clock = configuration.now;
  }

  readonly tick = (): number => this.#clock++;

  /** The first call that the script has not seen through. */
  get detached(): Detached | undefined {
    return this.#unsettled.values().next().value;
  }

  /** As in that package, a call begins only when something waits for it. */
  call(name: string, args: unknown[]): object {
    const at = callerPosition();
    const text = this.#argumentText(args);
    const state: Detached = { id: ++this.#created, name, status: 'idle' };
    this.#unsettled.add(state);
    let promise: Promise<unknown> | undefined;
    const begin = (): Promise<unknown> =>
      (promise ??= new Promise((resolve: (answer: Answer) => void) => {
        state.status = 'pending';
        this.#waiting.set(this.#queue('host', name, this.#withinLimit(text, at)), resolve);
      })
        .finally(() => this.#unsettled.delete(state))
        .then((answer) => this.#valueOf(answer, at)));
    return {
      then: (...handlers: []) => begin().then(...handlers),
      catch: (...handlers: []) => begin().catch(...handlers),
      finally: (...handlers: []) => begin().finally(...handlers),
      [Symbol.toStringTag]: 'Promise',
    };
  }

  callAndWait(kind: RequestKind, name: string, args: unknown[], at = callerPosition()): unknown {
    this.#queue(kind, name, this.#withinLimit(this.#argumentText(args), at));
    return this.#valueOf(this.#exchange(), at);
  }

  /** The script is idle. */
  awaitAnswer(): void {
    const answer = this.#exchange();
    this.#clock = Math.max(this.#clock, answer.now ?? 0);
    this.#waiting.get(answer.request)?.(answer);
    this.#waiting.delete(answer.request);
  }

  /** The host stops the task instead of answering. */
  end(ending: Ending, valueText = 'null'): void {
    this.#unsentArguments += `,${valueText}`;
    this.#exchange(ending);
  }

  #argumentText(args: unknown[]): string {
    return plainText(args, 'arguments', 'Host function arguments are');
  }

  #withinLimit(text: string, at: Position | undefined): string {
    const { maxArgumentBytes } = this.configuration;
    if (3 * text.length <= maxArgumentBytes || byteLength(text) <= maxArgumentBytes) return text;
    throw this.#errorOf(
      {
        name: 'Error',
        message: `Host function arguments exceed the ${maxArgumentBytes} byte size limit.`,
      },
      at,
    );
  }

  #queue(kind: RequestKind, name: string, text: string): number {
    this.#unsent.push([kind, name]);
    this.#unsentArguments += `,${text}`;
    // The host ends the run for this, and need not hear of all the rest first.
    if (this.#made >= this.configuration.maxRequests) this.#exchange();
    return this.#made++;
  }

  #exchange(end?: Ending): Answer {
    const text = `[${toText({ requests: this.#unsent, ...(end && { end }) }, 'exchange')}${this.#unsentArguments}]`;
    this.#unsent = [];
    this.#unsentArguments = '';
    return callAndWait(0, text, undefined) as Answer;
  }

  #valueOf({ request, text, error }: Answer, at: Position | undefined): unknown {
    if (error === undefined) return fromText(text as string);
    const thrown = this.#errorOf(error, at);
    this.origins.set(thrown, request);
    throw thrown;
  }

  #errorOf({ name, message, code }: ErrorRecord, at: Position | undefined): Error {
    const error = Object.assign(new Error(message), { name }, code === undefined ? {} : { code });
    const position = sourcePosition(at);
    if (position !== undefined) placeError(error, position);
    return error;
  }
}
