// The frame with an opaque origin. The shell has the cookie, and so passes on only what is that app's.

import type { Answer, Question } from '../bridge.ts';
import { byId, fill, h } from '../dom.ts';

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
  const response = await fetch(url, {
    method,
    // By now, the cookie may be that of another person, with an app of the same name.
    headers: [
      ...[...new Headers(headers)].filter(([one]) => HEADERS.includes(one)),
      ['runsdk-app', ticket.split('.')[0] ?? ''],
    ],
    body: body.byteLength > 0 ? body : undefined,
    redirect: 'error',
  });
  const given = new Headers(response.headers);
  const run = given.get('location')?.slice(base.length);
  if (run) given.set('location', run);
  if (run || url.pathname.startsWith(`${base}/runs/`)) {
    fill(
      byId('waits'),
      run &&
        h(
          'a',
          { class: 'badge warn', href: `/#${run}`, target: '_blank' },
          'Waits for you: open the request',
        ),
    );
  }
  return { status: response.status, headers: [...given], body: await response.arrayBuffer() };
}

/** Makes the frame, which the caller adds to the page. */
export function opaqueFrame(name: string, ticket: string) {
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
