// Sends what the app's pages report to the app's log, in batches. A page can make up any report, and
// any number of them. So this bounds what the page takes of its owner's allowance of requests.

import { KINDS, LEVELS, MAX_TEXT, type PageReport, rankOf } from '../page_report.ts';

const BATCH = 50;
const MAX_WAITING = 200;
const GATHER_MS = 20;
const REST_MS = 500;
// The most that a browser sends for a page that is closing is 64 KiB.
const MAX_KEPT_ALIVE = 20_000;

function checked(given: Record<string, unknown>): PageReport | undefined {
  const text = (name: string, most: number) =>
    typeof given[name] === 'string' ? given[name].slice(0, most).toWellFormed() : undefined;
  const number = (name: string) =>
    Number.isSafeInteger(given[name]) ? (given[name] as number) : undefined;
  const kind = KINDS.find((one) => one === given.kind);
  return (
    kind && {
      kind,
      level: LEVELS.find((one) => one === given.level),
      text: text('text', MAX_TEXT) ?? '',
      version: number('version'),
      page: text('page', 200),
      file: text('file', 200),
      line: number('line'),
      stack: text('stack', 1000),
    }
  );
}

export function passReportsOn(app: { name: string; id: string }): void {
  const waiting: PageReport[] = [];
  const counts = [0, 0, 0];
  let isBusy = false;

  const post = async (): Promise<void> => {
    // Errors go first, but a batch keeps the order in which its reports came.
    const chosen = new Set([...waiting].sort((a, b) => rankOf(a) - rankOf(b)).slice(0, BATCH));
    const batch = waiting.filter((one) => chosen.has(one));
    if (batch.length === 0) return;
    waiting.splice(0, Infinity, ...waiting.filter((one) => !chosen.has(one)));
    for (const report of batch) counts[rankOf(report)]!--;
    const body = JSON.stringify(batch);
    await fetch(`/v1/apps/${app.name}/logs`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'runsdk-app': app.id },
      body,
      keepalive: body.length < MAX_KEPT_ALIVE,
    }).catch(() => {});
  };
  const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  const postAll = async (): Promise<void> => {
    isBusy = true;
    await pause(GATHER_MS);
    while (waiting.length > 0) {
      await post();
      await pause(REST_MS);
    }
    isBusy = false;
  };

  addEventListener('message', ({ source, data }: MessageEvent<{ log?: unknown } | null>) => {
    const isFromApp = source !== window && (source as Window | null)?.top === window;
    if (!isFromApp || typeof data?.log !== 'object' || !data.log) return;
    const report = checked(data.log as Record<string, unknown>);
    if (!report || counts[rankOf(report)]! >= MAX_WAITING) return;
    counts[rankOf(report)]!++;
    waiting.push(report);
    if (!isBusy) void postAll();
  });
  addEventListener('pagehide', () => void post());
}
