// An XMLHttpRequest that waits for the app's own answer. It hides the events of each response that
// is not the answer, and then opens itself again to GET the answer.

import { type Head, Wait, WAIT_HEADER, withoutRun } from '../answers.ts';
import { Event, performance } from '../globals.ts';
import { isForModule, shellWatcher } from './shell_watcher.ts';

const EVENTS = [
  'readystatechange',
  'loadstart',
  'progress',
  'load',
  'error',
  'timeout',
  'abort',
  'loadend',
];

export const waitingXhr = (): typeof XMLHttpRequest =>
  class extends XMLHttpRequest {
    /** Set from `open` until the answer comes, if the HTTP request is one that can wait. */
    #wait?: Wait;
    #url = '';
    #sentAt = 0;
    #isWaiting = false;
    #isAborting = false;
    #timer = 0;

    constructor() {
      super();
      for (const type of EVENTS)
        this.addEventListener(type, (event) => this.#filter(event), { capture: true });
    }

    override get readyState(): number {
      return this.#isWaiting ? XMLHttpRequest.OPENED : super.readyState;
    }

    override get responseURL(): string {
      return withoutRun(super.responseURL);
    }

    override open(method: string, url: string | URL, ...rest: unknown[]): void {
      this.#stopWaiting();
      const isAsync = rest.length === 0 || Boolean(rest[0]);
      this.#wait = isAsync && isForModule(url) ? new Wait(shellWatcher, method) : undefined;
      super.open(method, url, ...(rest as [boolean]));
    }

    override send(body?: Document | XMLHttpRequestBodyInit | null): void {
      if (this.#isWaiting) throw new DOMException('It has been sent.', 'InvalidStateError');
      if (this.#wait) this.setRequestHeader(WAIT_HEADER, '1');
      this.#sentAt = performance.now();
      super.send(body);
    }

    override abort(): void {
      this.#wait = undefined;
      if (this.#isWaiting) this.#giveUp('abort');
      else super.abort();
    }

    #head(): Head | undefined {
      const { status } = this;
      if (status === 0) return undefined;
      const url = super.responseURL;
      const header = (name: string): string | null => this.getResponseHeader(name);
      return { status, url, isRedirected: url !== this.#url, header };
    }

    #filter(event: Event): void {
      if (this.#isAborting) return event.stopImmediatePropagation();
      const wait = this.#wait;
      if (wait && event.type === 'readystatechange' && super.readyState > XMLHttpRequest.OPENED) {
        const next = wait.next(this.#head());
        if (next) this.#pause(wait, next);
        else this.#stopWaiting();
      }
      if (this.#isWaiting) event.stopImmediatePropagation();
    }

    #pause(wait: Wait, next: Promise<string>): void {
      if (!this.#isWaiting && this.timeout > 0) {
        const left = this.#sentAt + this.timeout - performance.now();
        this.#timer = window.setTimeout(() => this.#giveUp('timeout'), left);
      }
      this.#isWaiting = true;
      this.#abortQuietly();
      void next.then((url) => {
        if (this.#wait !== wait) return;
        super.open('GET', (this.#url = url));
        this.setRequestHeader(WAIT_HEADER, '1');
        super.send();
      });
    }

    #abortQuietly(): void {
      this.#isAborting = true;
      super.abort();
      this.#isAborting = false;
    }

    #stopWaiting(): void {
      clearTimeout(this.#timer);
      this.#wait = undefined;
      this.#isWaiting = false;
    }

    #giveUp(type: 'abort' | 'timeout'): void {
      this.#abortQuietly();
      this.#stopWaiting();
      // A page may tell that it is over by this state, which only a real failure would set.
      Object.defineProperty(this, 'readyState', { value: XMLHttpRequest.DONE, configurable: true });
      this.dispatchEvent(new Event('readystatechange'));
      for (const one of [type, 'loadend']) this.dispatchEvent(new ProgressEvent(one));
      Reflect.deleteProperty(this, 'readyState');
    }
  };
