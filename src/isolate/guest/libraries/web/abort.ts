import { Event, EventTarget } from './events.ts';
import { DOMException } from './exception.ts';
import { showAs, tag } from './show.ts';

const PERMIT = Symbol();

let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #onabort: ((event: Event) => unknown) | null = null;
  readonly #callOnabort = (event: Event): unknown => this.#onabort?.(event);
  /** The signals that `any` made of this one. */
  readonly #followers: AbortSignal[] = [];

  static {
    abort = (signal, reason = new DOMException('This operation was aborted', 'AbortError')) => {
      // All are marked before any is told.
      const reached = new Set([signal]);
      const marked: AbortSignal[] = [];
      for (const one of reached) {
        if (one.#aborted) continue;
        one.#aborted = true;
        one.#reason = reason;
        marked.push(one);
        for (const follower of one.#followers) reached.add(follower);
      }
      for (const one of marked) one.dispatchEvent(new Event('abort'));
    };
  }

  constructor(permit: symbol) {
    if (permit !== PERMIT) throw new TypeError('Illegal constructor');
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(PERMIT);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    if (!(delay >= 0 && delay < Infinity))
      throw new TypeError('The delay must be a number of milliseconds');
    const signal = new AbortSignal(PERMIT);
    const reason = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    kit.setWeakTimeout(() => abort(signal, reason), delay);
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const follower = new AbortSignal(PERMIT);
    for (const signal of [...signals]) {
      if (signal.#aborted) abort(follower, signal.#reason);
      else signal.#followers.push(follower);
    }
    return follower;
  }

  get aborted(): boolean {
    return this.#aborted;
  }
  get reason(): unknown {
    return this.#reason;
  }
  get onabort(): ((event: Event) => unknown) | null {
    return this.#onabort;
  }
  set onabort(handler: unknown) {
    this.#onabort = typeof handler === 'function' ? (handler as () => unknown) : null;
    this.addEventListener('abort', this.#callOnabort);
  }
  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(PERMIT);

  get signal(): AbortSignal {
    return this.#signal;
  }
  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}

tag({ AbortController, AbortSignal });
showAs(AbortSignal, ({ aborted }) => ({ aborted }));
showAs(AbortController, ({ signal }) => ({ signal }));
