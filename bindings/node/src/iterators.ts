// The iterators that host functions have returned, which the core reads in batches.

import { Stream } from 'node:stream';

import { ScriptError, Suspended } from './errors.ts';

/** As ItemSource::Wanted, with the number of the iterator. */
export interface Wanted {
  iterator: number;
  items: number;
  bytes: number;
  ms: number;
  mayWorkAhead: boolean;
}

type AnyIterable = AsyncIterable<unknown> | Iterable<unknown>;
type Ask = (request: object) => unknown;

/** Thrown for an item that cannot be passed to the script. */
export class Undeliverable extends Error {}

export function isGeneratorFunction(run: unknown): boolean {
  return Object.prototype.toString.call(run).endsWith('GeneratorFunction]');
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value;
}

/**
 * Whether a result is read item by item, although its function did not declare that. A page of an
 * API's client can iterate too, but it has data of its own, and stays an object.
 */
export function isIterator(value: unknown): value is AnyIterable {
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return false;
  const isOwnIterator = typeof (value as Partial<Iterator<unknown>>).next === 'function';
  if (!isAsyncIterable(value)) return isOwnIterator && Symbol.iterator in value;
  const isStream = value instanceof Stream || value instanceof ReadableStream;
  return isOwnIterator || isStream || Object.keys(value).length === 0;
}

/**
 * Passes what a function asks of its `Call` to the step that is under way. A generator keeps one
 * `Call` for all its batches, and may use it between two of them.
 */
export class CallLink {
  /** The function asked for something between two batches, and so cannot go on. */
  isBroken = false;
  #controller: AbortController | undefined;
  readonly #labels = new Set<unknown>();

  constructor(
    public context: unknown,
    private toStep: Ask | undefined,
  ) {}

  /** Few functions look at it, and it is dear to make. */
  get controller(): AbortController {
    return (this.#controller ??= new AbortController());
  }

  get isSignalled(): boolean {
    return this.#controller?.signal.aborted === true;
  }

  ask(request: object): unknown {
    if (this.toStep !== undefined) return this.toStep(request);
    if ('label' in request) this.#labels.add(request.label);
    if ('label' in request || 'progress' in request) return undefined;
    this.isBroken = true;
    throw new Suspended('the iterator must start again');
  }

  attach(context: unknown, toStep: Ask): void {
    this.context = context;
    this.toStep = toStep;
    for (const label of this.#labels) toStep({ label });
    this.#labels.clear();
  }

  detach(): void {
    this.toStep = undefined;
  }
}

export class HostIterator {
  readonly #iterator: AsyncIterator<unknown> | Iterator<unknown>;
  /** The texts of the items that the core has not had yet. */
  #ready: string[] = [];
  #bytes = 0;
  #end: { error: unknown } | 'done' | undefined;
  #isFull: () => boolean = () => true;
  #filling: Promise<void> | undefined;

  /** `inCall` runs the application's code in the context of the call that made the iterator. */
  constructor(
    items: AnyIterable,
    readonly link: CallLink,
    private readonly inCall: <T>(work: () => T) => T,
    private readonly textOf: (item: unknown) => string | Promise<string>,
  ) {
    this.#iterator = isAsyncIterable(items)
      ? items[Symbol.asyncIterator]()
      : items[Symbol.iterator]();
  }

  get isDone(): boolean {
    return this.#end === 'done' && this.#ready.length === 0;
  }

  /** Returns the text of [whether it is done, the items]. Items come before an error. */
  async pull({ items, bytes, ms, mayWorkAhead }: Wanted): Promise<string> {
    if (this.link.isBroken) throw new ScriptError('ITERATOR_LOST', 'it must start again');
    const deadline = performance.now() + ms;
    this.#isFull = () =>
      this.#ready.length > 0 &&
      (this.#ready.length >= items || this.#bytes >= bytes || performance.now() >= deadline);
    const filling = (this.#filling ??= this.inCall(() => this.#fill()));
    // A stream may wait long for its next item, and the script should have the earlier ones by then.
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      void filling.then(resolve);
      if (mayWorkAhead) timer = setTimeout(() => this.#ready.length > 0 && resolve(), ms + 1);
    });
    clearTimeout(timer);
    this.#isFull = () => this.#ready.length > 0;
    if (this.#ready.length === 0 && typeof this.#end === 'object') throw this.#end.error;
    const text = `[${String(this.#end === 'done')},[${this.#ready.join()}]]`;
    this.#ready = [];
    this.#bytes = 0;
    return text;
  }

  async close(): Promise<void> {
    this.#end = 'done';
    const closing = this.inCall(async () => {
      await this.#iterator.return?.();
    });
    if (this.#filling === undefined) return closing;
    // A generator returns only once its next item has come, which may be never.
    closing.catch(() => undefined);
    this.link.controller.abort();
  }

  async #fill(): Promise<void> {
    // Lets `pull` keep this promise before the end below forgets it.
    await Promise.resolve();
    try {
      while (this.#end === undefined && !this.#isFull()) {
        const next = await this.#iterator.next();
        if (next.done === true) {
          this.#end = 'done';
        } else {
          const text = await this.textOf(await next.value);
          this.#ready.push(text);
          this.#bytes += text.length;
        }
      }
    } catch (error) {
      this.#end = { error };
    }
    this.#filling = undefined;
  }
}
