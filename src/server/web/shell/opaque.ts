// The frame with an opaque origin. The shell has the cookie, and so passes on only what is that app's.

import type { Answer, Question } from '../bridge.ts';
import { h } from '../dom.ts';
import { fetchForPage } from './waiting.ts';

// With any other, such as a token of its author's, a page could reach the app of someone else.
const HEADERS = ['accept', 'accept-language', 'content-type', 'if-match', 'if-none-match'];

async function pass(
  base: string,
  ticket: string,
  { method, target, headers, body }: Question,
): Promise<Answer> {
  const url = new URL(base + target, location.origin);
  if (!['api', 'runs'].some((step) => url.href.startsWith(`${location.origin}${base}/${step}/`))) {
    return { error: 'the page of an app can only fetch its own /api/' };
  }
  const request = new Request(url, {
    method,
    // By now, the cookie may be that of another person, with an app of the same name.
    headers: [
      ...[...new Headers(headers)].filter(([one]) => HEADERS.includes(one)),
      ['runsdk-app', ticket.split('.')[0] ?? ''],
    ],
    body: body.byteLength > 0 ? body : undefined,
    redirect: 'error',
  });
  const response = await fetchForPage(request);
  return {
    status: response.status,
    headers: [...response.headers],
    body: await response.arrayBuffer(),
  };
}

/** Makes the frame, which the caller adds to the page. */
export function opaqueFrame(name: string, ticket: string): HTMLIFrameElement {
  const base = `/apps/${name}`;
  const frame = h('iframe', {
    title: name,
    sandbox: 'allow-scripts allow-forms',
    src: `/frames/${ticket}/`,
  });
  addEventListener('message', ({ source, data, ports: [port] }: MessageEvent<Question>) => {
    if (source !== frame.contentWindow || !port) return;
    void pass(base, ticket, data)
      .catch((error) => ({ error: String(error) }))
      .then((answer) => port.postMessage(answer));
  });

  return frame;
}
