import { showAs, tag } from '../web/show.ts';
import { Body, type Content, setBody, sourceFrom, sourceOf } from './body.ts';
import {
  copyOfHeaders,
  headerRecord,
  Headers,
  type HeadersInit,
  receivedHeaders,
} from './headers.ts';

/** What the host function gives. The body of the answer to a write is null if it was too large or withheld. */
export interface Received {
  url: string;
  status: number;
  statusText: string;
  headers: Record<string, string>;
  location?: string;
  /** Why the body was withheld. */
  withheld?: string;
  body: Content | null;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

const WITHOUT_BODY = [204, 205, 304];

function missing(withheld: string | undefined): Promise<never> {
  const error = new TypeError(
    `The request was sent and answered, but ${withheld ?? 'the body of its response is too large'}`,
  );
  const code = withheld === undefined ? 'RESPONSE_TOO_LARGE' : 'FETCH_FAILED';
  return Promise.reject(Object.assign(error, { code }));
}

export let responseOf: (received: Received, redirected: boolean, isHead: boolean) => Response;

export class Response extends Body {
  #head = { type: 'default', url: '', redirected: false, status: 200, statusText: '' };

  static {
    responseOf = ({ url, status, statusText, headers, body, withheld }, redirected, isHead) => {
      const response = new Response();
      response.#head = { type: 'basic', url, redirected, status, statusText };
      const isEmpty = isHead || WITHOUT_BODY.includes(status);
      setBody(response, isEmpty ? undefined : (body ?? (() => missing(withheld))), () =>
        receivedHeaders(headers),
      );
      return response;
    };
  }

  constructor(body?: unknown, init?: ResponseInit | null) {
    super();
    const status = Math.trunc(init?.status ?? 200);
    if (!(status >= 200 && status <= 599)) throw new RangeError('A status is from 200 to 599');
    const headers = new Headers(init?.headers);
    const source = sourceOf(body, headers);
    if (source !== undefined && WITHOUT_BODY.includes(status))
      throw new TypeError(`A response with the status ${status} cannot have a body`);
    this.#head.status = status;
    this.#head.statusText = init?.statusText ?? '';
    setBody(this, source, headers);
  }

  static json(data: unknown, init?: ResponseInit | null): Response {
    const text = JSON.stringify(data) as string | undefined;
    if (text === undefined) throw new TypeError('The value has no JSON');
    const headers = new Headers(init?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    if (![301, 302, 303, 307, 308].includes(status))
      throw new RangeError(`${status} is no redirect`);
    // A script has no base URL, so a relative one is left for the receiver to resolve.
    const { URL } = kit.library('url');
    const text = String(url).toWellFormed();
    const isRelative = !URL.canParse(text) && URL.canParse(text, 'http://host');
    const location = isRelative ? text.replace(/[^!-~]+/g, encodeURI) : new URL(text).href;
    return new Response(null, { status, headers: { location } });
  }

  static error(): Response {
    const response = new Response();
    response.#head = { ...response.#head, type: 'error', status: 0 };
    return response;
  }

  get type(): string {
    return this.#head.type;
  }
  get url(): string {
    return this.#head.url;
  }
  get redirected(): boolean {
    return this.#head.redirected;
  }
  get status(): number {
    return this.#head.status;
  }
  get ok(): boolean {
    return this.status >= 200 && this.status <= 299;
  }
  get statusText(): string {
    return this.#head.statusText;
  }

  /** Or else a script that ends in `await fetch(...)` would fail, after its write was made. */
  toJSON(): object {
    const { status, statusText, url } = this;
    return { status, statusText, url, headers: headerRecord(this.headers) };
  }

  clone(): Response {
    const copy = new Response();
    copy.#head = this.#head;
    setBody(copy, sourceFrom(this, false), copyOfHeaders(this.headers));
    return copy;
  }
}

tag({ Response });
showAs(Response, ({ status, statusText, url, headers }) => ({ status, statusText, url, headers }));
