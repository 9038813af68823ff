// A fetch that asks the shell, for a page with an opaque origin, which has no network.

import type { Answer, Question } from '../bridge.ts';

const NO_BODY = [204, 205, 304];

export const bridgedFetch: typeof fetch = async (input, init) => {
  // "api/x" is meant as "/api/x", wherever the files of the page are.
  const request = new Request(
    typeof input === 'string' ? new URL(input, new URL('/', location.href)) : input,
    init,
  );
  const url = new URL(request.url);
  if (url.host !== location.host)
    throw new TypeError('the page of an app can only fetch its own /api/');
  const question: Question = {
    method: request.method,
    target: url.pathname + url.search,
    headers: [...request.headers],
    body: await request.arrayBuffer(),
  };
  const { port1, port2 } = new MessageChannel();
  const answer = await new Promise<Answer>((resolve, reject) => {
    request.signal.throwIfAborted();
    request.signal.addEventListener('abort', () => reject(request.signal.reason as Error));
    port1.onmessage = ({ data }: MessageEvent<Answer>) => resolve(data);
    parent.postMessage(question, '*', [port2]);
  }).finally(() => port1.close());
  if ('error' in answer) throw new TypeError(answer.error);
  return new Response(NO_BODY.includes(answer.status) ? null : answer.body, answer);
};
