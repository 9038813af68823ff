// Connects the HTTP requests of the app's pages to the bar, which follows their runs.

import { fetchAnswer, type WatcherMessage } from '../answers.ts';
import { Bar } from './bar.ts';

const RUN_ID = /^[\w-]{1,100}$/;

let bar: Bar;

const isRunId = (value: unknown): value is string =>
  typeof value === 'string' && RUN_ID.test(value);

/** A message can only make the bar ask about a run of this app, or say that a change has failed. */
function onMessage({ source, data, ports: [port] }: MessageEvent<WatcherMessage | null>): void {
  // A page may have frames of its own.
  if ((source as Window | null)?.top !== window || typeof data !== 'object' || !data) return;
  if ('waitFor' in data && isRunId(data.waitFor) && port)
    void bar.ended(data.waitFor).then(() => port.postMessage(null));
  else if ('collected' in data && isRunId(data.collected)) bar.collected(data.collected);
  else if ('failed' in data) bar.failed(data.failed === true);
}

/** Call this before the frame is added. `signedIn` is called when the person has a session again. */
export function startBar(
  app: { name: string; id: string },
  signedIn: () => Promise<unknown>,
): void {
  bar = new Bar(app, signedIn);
  addEventListener('message', onMessage);
}

/** Works like fetch, for an HTTP request that the shell sends to the server module for a page. */
export const fetchForPage = (request: Request): Promise<Response> =>
  fetchAnswer((one) => fetch(one), request, bar);
