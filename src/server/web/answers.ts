// Gives a page the app's own answer to an HTTP request whose run pauses or is slow. The server's side
// is routes/page_requests.cc. The HTTP request is sent once, and only its answer is asked for again.

import { Request, URL } from './globals.ts';

/** Follows runs for a page. It is the shell, or messages to the shell. */
export interface Watcher {
  /** Resolves once the run has ended, which the server has then just confirmed. */
  ended(runId: string): Promise<void>;
  /** The page has the run's answer, so the bar need not tell of it. */
  collected(runId: string): void;
  /** An HTTP request that may change something has failed. `isSignedOut` if it was refused so. */
  failed(isSignedOut: boolean): void;
}

/** What goes from a page to the shell. The end of a run comes back on a port. */
export type WatcherMessage = { waitFor: string } | { collected: string } | { failed: boolean };

/** As much of a response as fetch and XMLHttpRequest both have before its body. */
export interface Head {
  status: number;
  url: string;
  isRedirected: boolean;
  header(name: string): string | null;
}

export const WAIT_HEADER = 'runsdk-wait';
export const RUN_PARAMETER = 'runsdk-run';

// No try is made during an outage, so this many failures mean that the answer cannot be had.
const MOST_TRIES = 8;
const REST_MS = 250;

/** The steps from one HTTP request to its answer. */
export class Wait {
  readonly #watcher: Watcher;
  readonly #isChange: boolean;
  #run?: { id: string; url: string; tries: number };

  constructor(watcher: Watcher, method: string) {
    this.#watcher = watcher;
    this.#isChange = !['GET', 'HEAD'].includes(method.toUpperCase());
  }

  /**
   * Takes each response, or nothing for a network error. Returns nothing if that is what the page
   * gets. Otherwise it returns a promise of the URL to GET next.
   */
  next(head?: Head): Promise<string> | undefined {
    const run = this.#run;
    const id = head?.status === 202 && head.header(RUN_PARAMETER);
    if (head && id && id !== run?.id) {
      if (run) this.#watcher.collected(run.id);
      const url = new URL(head.header('location') ?? '', head.url).href;
      this.#run = { id, url, tries: 0 };
      return this.#watcher.ended(id).then(() => url);
    }
    if (!run) {
      // An app cannot send this header, so the 401 is not its own.
      const isSignedOut = head?.status === 401 && head.header('www-authenticate') !== null;
      if (this.#isChange && (!head || isSignedOut || head.status >= 502))
        this.#watcher.failed(isSignedOut);
      return undefined;
    }
    if (head && (head.isRedirected || head.header('runsdk-answer'))) {
      this.#watcher.collected(run.id);
      return undefined;
    }
    if (!id && ++run.tries > MOST_TRIES) return undefined;
    return new Promise((resolve) => setTimeout(resolve, REST_MS * run.tries))
      .then(() => this.#watcher.ended(run.id))
      .then(() => run.url);
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.throwIfAborted();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

const headOf = (response: Response): Head => ({
  status: response.status,
  url: response.url,
  isRedirected: response.redirected || response.type === 'opaqueredirect',
  header: (name) => response.headers.get(name),
});

/** Works like `send(request)`, and adds a header to `request`. */
export async function fetchAnswer(
  send: (request: Request) => Promise<Response>,
  request: Request,
  watcher: Watcher,
): Promise<Response> {
  request.headers.set(WAIT_HEADER, '1');
  const { method, headers, redirect, signal } = request;
  const wait = new Wait(watcher, method);
  for (let step = request; ;) {
    const sent = send(step);
    const response = await sent.catch(() => signal.throwIfAborted());
    const next = wait.next(response ? headOf(response) : undefined);
    if (!next) {
      if (response && step !== request && !response.redirected)
        Object.defineProperty(response, 'url', { value: withoutRun(response.url) });
      return sent;
    }
    void response?.body?.cancel().catch(() => {});
    step = new Request(await unlessAborted(next, signal), {
      method: method === 'HEAD' ? method : 'GET',
      headers,
      redirect,
      signal,
    });
  }
}

/** Turns the address of an answer into the URL that the page asked for. */
export const withoutRun = (url: string): string => url.replace(/[?&]runsdk-run=[^&]*$/, '');
