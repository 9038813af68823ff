// XMLHttpRequest on top of the fetch that asks the shell.

import { Event, Headers, Response } from '../../globals.ts';
import { bridgedFetch } from './fetch.ts';

const STATES = { UNSENT: 0, OPENED: 1, HEADERS_RECEIVED: 2, LOADING: 3, DONE: 4 };
const EVENTS = 'readystatechange loadstart progress load error abort timeout loadend'.split(' ');

/** Calls properties such as `onload`, as well as listeners. */
class RequestEvents extends EventTarget {
  constructor() {
    super();
    const handlers = this as unknown as Record<string, ((event: Event) => void) | null>;
    for (const type of EVENTS) {
      handlers[`on${type}`] = null;
      this.addEventListener(type, (event) => handlers[`on${type}`]?.(event));
    }
  }
}

function fire(target: EventTarget, types: string[], bytes = 0) {
  for (const type of types) {
    target.dispatchEvent(
      new ProgressEvent(type, { lengthComputable: bytes > 0, loaded: bytes, total: bytes }),
    );
  }
}

function parsedOrNull(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export class FetchedRequest extends RequestEvents {
  static {
    Object.assign(this, STATES);
    Object.assign(this.prototype, STATES);
  }

  readyState = STATES.UNSENT;
  status = 0;
  statusText = '';
  response: unknown = '';
  responseText = '';
  responseType: XMLHttpRequestResponseType = '';
  responseURL = '';
  responseXML: Document | null = null;
  timeout = 0;
  withCredentials = false;
  readonly upload = new RequestEvents();

  #request = { method: '', url: '', headers: new Headers() };
  #received = new Headers();
  #type?: string;
  #underway?: AbortController;

  open(method: string, url: string | URL, isAsync = true): void {
    if (!isAsync) {
      throw new DOMException(
        'a synchronous XMLHttpRequest does not work in this frame; use fetch',
        'InvalidAccessError',
      );
    }
    this.#underway?.abort();
    this.#underway = undefined;
    this.#request = { method, url: String(url), headers: new Headers() };
    this.#forgetResponse();
    this.#enter(STATES.OPENED);
  }

  setRequestHeader(name: string, value: string): void {
    this.#request.headers.append(name, value);
  }

  overrideMimeType(type: string): void {
    this.#type = type;
  }

  getResponseHeader(name: string): string | null {
    return this.#received.get(name);
  }

  getAllResponseHeaders(): string {
    return [...this.#received].map(([name, value]) => `${name}: ${value}\r\n`).join('');
  }

  send(body: XMLHttpRequestBodyInit | null = null): void {
    if (this.readyState !== STATES.OPENED || this.#underway)
      throw new DOMException('call open() before send()', 'InvalidStateError');
    const underway = (this.#underway = new AbortController());
    const fail = (type: string) => underway === this.#underway && this.#fail(type);
    if (this.timeout) setTimeout(fail, this.timeout, 'timeout');
    fire(this, ['loadstart']);
    const hasBody = !/^(GET|HEAD)$/i.test(this.#request.method);
    this.#exchange(hasBody ? body : null, underway.signal).catch(() => fail('error'));
  }

  abort(): void {
    if (this.#underway) this.#fail('abort');
    if (this.readyState === STATES.DONE) this.readyState = STATES.UNSENT;
  }

  async #exchange(body: XMLHttpRequestBodyInit | null, signal: AbortSignal) {
    const { method, url, headers } = this.#request;
    if (body !== null) fire(this.upload, ['loadstart']);
    const response = await bridgedFetch(url, { method, headers, body, signal });
    const bytes = await response.arrayBuffer();
    if (body !== null) {
      const { size } = await new Response(body).blob();
      fire(this.upload, ['progress', 'load', 'loadend'], size);
    }
    // Each listener may call abort() or open().
    signal.throwIfAborted();
    this.status = response.status;
    this.statusText = response.statusText;
    this.responseURL = response.url;
    this.#received = response.headers;
    this.#enter(STATES.HEADERS_RECEIVED);
    signal.throwIfAborted();
    this.#decode(bytes);
    this.#enter(STATES.LOADING);
    fire(this, ['progress'], bytes.byteLength);
    signal.throwIfAborted();
    this.#underway = undefined;
    this.#enter(STATES.DONE);
    fire(this, ['load', 'loadend'], bytes.byteLength);
  }

  #decode(bytes: ArrayBuffer) {
    const type = this.#type ?? this.#received.get('content-type') ?? '';
    if (this.responseType === 'arraybuffer') {
      this.response = bytes;
    } else if (this.responseType === 'blob') {
      this.response = new Blob([bytes], { type });
    } else {
      const text = new TextDecoder().decode(bytes);
      this.response = this.responseText = text;
      if (/[/+]xml\b/.test(type))
        this.responseXML = new DOMParser().parseFromString(text, 'text/xml');
      if (this.responseType === 'json') this.response = parsedOrNull(text);
      if (this.responseType === 'document')
        this.response = this.responseXML ??= new DOMParser().parseFromString(text, 'text/html');
    }
  }

  #fail(type: string) {
    this.#underway?.abort();
    this.#underway = undefined;
    this.#forgetResponse();
    this.#enter(STATES.DONE);
    fire(this, [type, 'loadend']);
  }

  #forgetResponse() {
    this.status = 0;
    this.statusText = this.responseText = this.responseURL = '';
    this.response = ['', 'text'].includes(this.responseType) ? '' : null;
    this.responseXML = null;
    this.#received = new Headers();
  }

  #enter(state: number) {
    this.readyState = state;
    this.dispatchEvent(new Event('readystatechange'));
  }
}
