// Passes on the HTTP requests of a page. The shell has the cookie, and so passes only what is that app's.

import type { Answer, Question } from '../../bridge.ts';
import { fetchForPage } from '../waiting.ts';

// With any other, such as a token of its author's, a page could reach the app of someone else.
const HEADERS = ['accept', 'accept-language', 'content-type', 'if-match', 'if-none-match'];

export async function pass(
  app: { name: string; id: string },
  { method, target, headers, body }: Question,
): Promise<Answer> {
  const isForModule = target.startsWith('/api/');
  const base = `${location.origin}/apps/${app.name}${isForModule ? '' : '/files'}`;
  const url = new URL(base + target);
  if (!url.href.startsWith(base + (isForModule ? '/api/' : '/')))
    return { error: 'the page of an app can fetch only its own files and its own /api/' };
  const request = new Request(url, {
    method,
    // By now, the cookie may be that of another person, with an app of the same name.
    headers: [
      ...[...new Headers(headers)].filter(([one]) => HEADERS.includes(one)),
      ['runsdk-app', app.id],
      ['runsdk-redirect', 'show'],
    ],
    body: body.byteLength > 0 ? body : undefined,
    mode: 'same-origin',
  });
  const response = await fetchForPage(request);
  const given = new Headers(response.headers);
  // A browser shows a script no redirect, so the server sends its Location under this name.
  const next = given.get('runsdk-location');
  if (next) given.set('location', next.replace(new RegExp(`^/apps/${app.name}(#|(?=/api/))`), ''));
  const { status, statusText } = response;
  return { status, statusText, headers: [...given], body: await response.arrayBuffer() };
}
