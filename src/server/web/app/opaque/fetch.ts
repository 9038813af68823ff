// A fetch that asks the shell, since a page with an opaque origin cannot reach its app by itself.

import type { Answer, Question } from '../../bridge.ts';
import { Request, Response, URL } from '../../globals.ts';
import { ownUrl, targetOf } from '../paths.ts';
import { ask } from './ask.ts';

const NO_BODY = [204, 205, 304];
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;

const browsersFetch = window.fetch.bind(window);

async function send(question: Question, signal: AbortSignal): Promise<Response> {
  const answer = await new Promise<Answer>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error));
    void ask<Answer>(question).then(resolve);
  });
  if ('error' in answer) throw new TypeError(answer.error);
  return new Response(NO_BODY.includes(answer.status) ? null : answer.body, answer);
}

export const bridgedFetch: typeof fetch = async (input, init) => {
  const request = new Request(input instanceof Request ? input : (ownUrl(input) ?? input), init);
  let url = ownUrl(request.url);
  // The browser reads blob: and data: URLs, and refuses the rest.
  if (!url) return browsersFetch(request);
  let { method } = request;
  let body = await request.arrayBuffer();
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await send(
      { method, target: targetOf(url), headers: [...request.headers], body },
      request.signal,
    );
    const next = REDIRECTS.includes(response.status) && response.headers.get('location');
    if (!next || request.redirect === 'manual') {
      return Object.defineProperties(response, {
        url: { value: redirects ? url.href : url.origin + targetOf(url), configurable: true },
        redirected: { value: redirects > 0, configurable: true },
      });
    }
    url = ownUrl(new URL(next, url));
    if (!url || request.redirect === 'error')
      throw new TypeError(`the redirect to ${next} is not allowed`);
    if (response.status === 303 ? method !== 'HEAD' : response.status < 303 && method === 'POST') {
      method = 'GET';
      body = new ArrayBuffer(0);
    }
  }
  throw new TypeError(`${request.url} redirects more than ${MOST_REDIRECTS} times`);
};
