// One run, as it goes on.

import {
  ask,
  type CallRecord,
  get,
  inTurn,
  listen,
  may,
  NotFound,
  type Receipt,
  type Request,
  type RunInfo,
  type Visit,
} from '../api.ts';
import { Cards } from '../cards.ts';
import { type Child, h, refill } from '../dom.ts';
import { scriptView } from '../listings.ts';
import { callText, longText, membersView, valueView } from '../values.ts';
import { badge, button, firstOf, fold, nothing, report, section, when } from '../widgets.ts';

const PAGE = 1000;
const REST_MS = 250;
const DECISIONS: Record<string, string> = {
  approve: 'Approved',
  deny: 'Denied',
  answer: 'Answered',
  authenticated: 'Logged in',
  retry: 'Tried again',
  succeeded: 'Settled as done',
  expired: 'Expired',
};

function noteOf({ kind, result, details, time }: Receipt): Child {
  const { by, reason, edited, basis } = details as {
    by?: string;
    reason?: string;
    edited?: unknown;
    basis?: string;
  };
  let text = '';
  if (kind === 'decision')
    text = `${DECISIONS[result] ?? result}${edited ? ' with an edit' : ''}${by ? ` by ${by}` : ''}`;
  else if (result === 'ask') text = 'Asked';
  else if (result === 'allow' && ['grant', 'plan', 'reviewer'].includes(basis ?? ''))
    text = `Allowed by a ${basis}`;
  return text && nothing([text, ' ', when(time), reason && [': ', longText(reason)]]);
}

function timelineOf(calls: CallRecord[], receipts: Receipt[]): Child {
  const byCall = Map.groupBy(receipts, (receipt) => receipt.call);
  const entry = (call: CallRecord): Child =>
    h(
      'li',
      { 'data-key': call.index },
      h(
        'div',
        {},
        fold(
          [
            callText(call.function, call.args),
            call.line ? h('span', 'quiet', ` line ${call.line}`) : false,
          ],
          () => valueView(call.args),
        ),
        byCall.get(call.index)?.map(noteOf),
        call.error && nothing(longText(call.error.message)),
      ),
      badge(call.status),
    );
  return calls.length > 0
    ? h('ol', 'rows timeline', firstOf(calls, 200, 'call', entry))
    : nothing('It has made no calls.');
}

function storyOf({ outcome, source, helpers, input }: RunInfo, receipts: Receipt[]): Child {
  const error = outcome.status === 'failed' ? outcome.error : undefined;
  return [
    outcome.status === 'completed' && section('Result', h('div', {}, valueView(outcome.value))),
    error && section(h('code', {}, error.code), h('p', {}, longText(error.message))),
    section(
      'Timeline',
      timelineOf(outcome.calls, receipts),
      outcome.status === 'paused' &&
        outcome.wakeAt &&
        nothing(['It wakes ', when(outcome.wakeAt), '.']),
    ),
    outcome.logs.length > 0 &&
      section(
        'Logs',
        h(
          'div',
          'listing',
          firstOf(outcome.logs, 200, 'line', ({ level, text }) =>
            h('div', `line ${level}`, longText(text)),
          ),
        ),
      ),
    section(
      'Script',
      scriptView(source, error?.line),
      helpers !== undefined && fold('Helpers', () => scriptView(helpers)),
      input !== undefined && fold('Input', () => membersView({ input })),
    ),
  ];
}

/** For someone whom a policy names as an approver, and who may not see the run. */
async function requestsOnly(visit: Visit, id: string): Promise<Child> {
  const refresh = inTurn(async () => cards.show(await get<Request[]>(`requests?runId=${id}`)));
  const cards = new Cards(visit.session, refresh);
  visit.onPending(refresh);
  await refresh();
  return [
    h('h1', {}, 'Run'),
    cards.view,
    h('p', 'empty', 'This run is private, or there is none.'),
  ];
}

export const runPage = (visit: Visit, id: string): Promise<Child> =>
  wholeRun(visit, id).catch((error) => {
    if (!(error instanceof NotFound)) throw error;
    return requestsOnly(visit, id);
  });

async function wholeRun(visit: Visit, id: string): Promise<Child> {
  const head = h('div');
  const story = h('div', 'cards');
  const receipts: Receipt[] = [];
  const over = new AbortController();
  let shown = '';
  const cancel = async (): Promise<void> => {
    if (!confirm('Cancel this run? What it has done stays done.')) return;
    await ask('POST', `runs/${id}/cancel`);
    await refresh();
  };
  const resume = async (): Promise<void> => {
    await ask('POST', `runs/${id}/resume`);
    await refresh();
  };
  const refresh = inTurn(async () => {
    const run = await get<RunInfo>(`runs/${id}/details`);
    for (let page: Receipt[] | undefined; !page || page.length === PAGE; receipts.push(...page)) {
      page = await get<Receipt[]>(
        `runs/${id}/receipts?limit=${PAGE}&after=${receipts.at(-1)?.number ?? 0}`,
      );
    }
    const { outcome } = run;
    if (shown === (shown = JSON.stringify([outcome, receipts.length]))) return;
    const hasEnded =
      outcome.status === 'completed' || (outcome.status === 'failed' && !outcome.error.resumable);
    if (hasEnded) over.abort();
    const canResume =
      outcome.status === 'failed' &&
      !hasEnded &&
      run.application === 'runsdk-serve' &&
      (may(visit.session) || run.principal === visit.session.name);
    refill(
      head,
      h(
        'div',
        'title',
        h('h1', {}, 'Run ', badge(outcome.status)),
        !hasEnded &&
          may(visit.session, 'runner', 'approver') &&
          h(
            'div',
            'buttons',
            canResume && button('Resume the run', resume),
            button('Cancel the run', cancel),
          ),
      ),
      nothing([
        h('code', {}, id),
        [run.principal, run.scope, run.application]
          .filter(Boolean)
          .map((one) => [' · ', h('bdi', {}, one)]),
        outcome.session && [
          ` · script ${outcome.session.script} of the session `,
          h('bdi', {}, outcome.session.name),
        ],
        ' · ',
        when(run.startedAt),
      ]),
    );
    cards.show(('requests' in outcome && outcome.requests) || []);
    refill(story, storyOf(run, receipts));
  });
  const cards = new Cards(visit.session, refresh);
  const refreshSoon = inTurn(() =>
    new Promise((resolve) => setTimeout(resolve, REST_MS)).then(refresh).catch(report),
  );
  const onEvent = (): void => void refreshSoon();
  await refresh();
  visit.onPending(refreshSoon);
  listen(`runs/${id}/events`, AbortSignal.any([visit.left, over.signal]), {
    log: onEvent,
    call: onEvent,
    request: onEvent,
    outcome: onEvent,
  });
  return [head, cards.view, story];
}
