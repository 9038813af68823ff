// Says what came of the runs whose answers no page has got, and of those that were refused.

import { get, type Request } from '../api.ts';
import { titleOf } from '../call.ts';
import { type Child, h } from '../dom.ts';
import { decidedText } from '../state_text.ts';
import type { RequestState } from '../states.ts';
import { longText } from '../values.ts';
import { count } from '../widgets.ts';
import type { Result } from './followed_runs.ts';

const MOST_SHOWN = 3;

function endText({ status, problem }: Result): Child {
  if (!status) return 'The server no longer knows what came of it.';
  if (problem) return ['It did not go through. ', h('bdi', {}, longText(problem))];
  return status < 400 ? 'The app has finished it.' : `The app answered with the error ${status}.`;
}

async function lineOf(result: Result, me: string): Promise<Child> {
  const { requestId, method, path, status } = result;
  const found = requestId
    ? await get<RequestState & { request: Request }>(`requests/${requestId}`).catch(() => undefined)
    : undefined;
  const isRefused = found && found.state !== 'approved' && [403, 410].includes(status ?? 0);
  return h(
    'li',
    {},
    found && [h('b', {}, titleOf(found.request)), ' '],
    path && [found && 'for ', h('code', {}, `${method} ${path}`)],
    ': ',
    found && [decidedText(found, me), ' '],
    isRefused ? 'It did not go through.' : endText(result),
  );
}

export async function resultsView(results: Result[], me: string): Promise<Child> {
  const lines = await Promise.all(results.slice(-MOST_SHOWN).map((one) => lineOf(one, me)));
  const earlier = results.length - lines.length;
  return h('ul', {}, earlier > 0 && h('li', {}, `${count(earlier, 'other')} ended too.`), lines);
}
