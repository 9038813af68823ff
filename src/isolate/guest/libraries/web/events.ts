// Event and EventTarget, for targets that stand in no tree.

import type { AbortSignal } from './abort.ts';
import { tag } from './show.ts';

type Callback = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type Options = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal } | null;

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
  removed: boolean;
}

interface State {
  target: EventTarget | null;
  dispatching: boolean;
  stopped: boolean;
  prevented: boolean;
}

let stateOf: (event: Event) => State;

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly timeStamp = kit.now() - kit.startedAt();
  readonly #state: State = { target: null, dispatching: false, stopped: false, prevented: false };

  static {
    stateOf = (event) => event.#state;
  }

  constructor(type?: string, init?: { bubbles?: boolean; cancelable?: boolean }) {
    if (type === undefined) throw new TypeError('An event needs a type');
    this.type = String(type);
    this.bubbles = Boolean(init?.bubbles);
    this.cancelable = Boolean(init?.cancelable);
  }

  get target(): EventTarget | null {
    return this.#state.target;
  }
  get currentTarget(): EventTarget | null {
    return this.#state.dispatching ? this.#state.target : null;
  }
  get defaultPrevented(): boolean {
    return this.#state.prevented;
  }
  preventDefault(): void {
    this.#state.prevented = this.cancelable;
  }
  stopPropagation(): void {}
  stopImmediatePropagation(): void {
    this.#state.stopped = true;
  }
}

const captures = (options: Options | undefined): boolean =>
  Boolean(typeof options === 'object' ? options?.capture : options);

/** For `getEventListeners` of Node's `events`. */
export let listenersOf: (target: EventTarget, type: string) => Callback[];

export class EventTarget {
  /** Each list is replaced, never changed, so a dispatch sees it as it was. */
  readonly #listeners = new Map<string, Listener[]>();

  static {
    listenersOf = (target, type) =>
      (target.#listeners.get(type) ?? []).map(({ callback }) => callback);
  }

  addEventListener(type: string, callback: Callback | null | undefined, options?: Options): void {
    const { once = false, signal } = typeof options === 'object' ? (options ?? {}) : {};
    const capture = captures(options);
    if (callback === null || callback === undefined || signal?.aborted === true) return;
    if (Object(callback) !== callback)
      throw new TypeError('A listener must be a function or an object');
    const listeners = this.#listeners.get(String(type)) ?? [];
    if (listeners.some((other) => other.callback === callback && other.capture === capture)) return;
    this.#listeners.set(String(type), [...listeners, { callback, capture, once, removed: false }]);
    signal?.addEventListener('abort', () => this.removeEventListener(type, callback, capture));
  }

  removeEventListener(type: string, callback: Callback | null, options?: Options): void {
    const kept = this.#listeners.get(String(type))?.filter((listener) => {
      listener.removed = listener.callback === callback && listener.capture === captures(options);
      return !listener.removed;
    });
    if (kept !== undefined) this.#listeners.set(String(type), kept);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw new TypeError('Only an Event can be dispatched');
    const state = stateOf(event);
    if (state.dispatching)
      throw kit.domException('The event is already being dispatched', 'InvalidStateError');
    Object.assign(state, { target: this, dispatching: true });
    for (const listener of this.#listeners.get(event.type) ?? []) {
      const { callback, capture, once, removed } = listener;
      if (removed || state.stopped) continue;
      if (once) this.removeEventListener(event.type, callback, capture);
      try {
        if (typeof callback === 'function') callback.call(this, event);
        else callback.handleEvent(event);
      } catch (thrown) {
        kit.fail(thrown);
      }
    }
    state.dispatching = state.stopped = false;
    return !state.prevented;
  }
}

tag({ Event, EventTarget });
