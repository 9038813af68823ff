// Says what came of the runs whose answers no page has got, and of those that were refused.

import { get, type Request } from '../api.ts';
import { titleOf } from '../call.ts';
import { type Child, h } from '../dom.ts';
import { decidedText, sentence } from '../state_text.ts';
import type { RequestState } from '../states.ts';
import { count } from '../widgets.ts';
import type { Result } from './followed_runs.ts';

const MOST_SHOWN = 3;

function endText({ status, problem }: Result): Child {
  if (!status) return 'The server no longer knows what came of it.';
  if (problem)
    return ['It did not finish. ', sentence(problem.replace(/^./, (first) => first.toUpperCase()))];
  return status < 400 ? 'The app has finished it.' : `The app answered with the error ${status}.`;
}

export interface Account {
  isGood: boolean;
  view: Child;
}

async function accountOfOne(result: Result, me: string): Promise<Account> {
  const { requestId, method, path, status = 500 } = result;
  const found = requestId
    ? await get<RequestState & { request: Request }>(`requests/${requestId}`).catch(() => undefined)
    : undefined;
  // The server module may catch the refusal and still answer with a success.
  const isRefused = found && ['denied', 'expired', 'withdrawn'].includes(found.state);
  const view = h(
    'li',
    {},
    found && [h('b', {}, titleOf(found.request)), path && ' for '],
    path && h('code', {}, `${method} ${path}`),
    (found ?? path) && ': ',
    found && [decidedText(found, me), ' '],
    isRefused ? 'It did not go through.' : endText(result),
  );
  return { isGood: !isRefused && status < 400, view };
}

export async function accountOf(results: Result[], me: string): Promise<Account> {
  const latest = await Promise.all(results.slice(-MOST_SHOWN).map((one) => accountOfOne(one, me)));
  const earlier = results.length - latest.length;
  return {
    isGood: latest.every(({ isGood }) => isGood) && results.every(({ problem }) => !problem),
    view: h(
      'ul',
      {},
      earlier > 0 &&
        h(
          'li',
          {},
          h('a', { href: '/#/runs', target: '_blank' }, count(earlier, 'earlier run')),
          ' ended too.',
        ),
      latest.map(({ view }) => view),
    ),
  };
}
