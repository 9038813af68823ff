// The recent errors and the log of an app, for its page in the inbox.

import { get, inTurn, type Visit } from './api.ts';
import { type Child, h } from './dom.ts';
import { Rows } from './rows.ts';
import { longText } from './values.ts';
import { badge, count, dotted, fold, when } from './widgets.ts';

interface Entry {
  time: string;
  version: number;
  source: 'request' | 'schedule' | 'webhook' | 'test' | 'page';
  level: string;
  request?: string;
  code?: string;
  text: string;
  file?: string;
  line?: number;
  excerpt?: string;
  stack?: string;
  runId?: string;
  count?: number;
}

type Row = Entry & { key: string; isOfLiveVersion: boolean };

const POLL_MS = 2000;
const SOURCES = {
  request: 'Request',
  schedule: 'Schedule',
  webhook: 'Webhook',
  test: 'Test request',
  page: 'Page',
};
const TONES: Record<string, string> = { error: 'bad', warn: 'warn' };

const placeOf = ({ file, line }: Entry): Child =>
  file && h('code', {}, line ? `${file}:${line}` : file);

const clockTime = (time: string): HTMLElement =>
  h('span', { title: new Date(time).toLocaleString() }, new Date(time).toLocaleTimeString());

const factsOf = (row: Row, ...more: Child[]): Child =>
  h(
    'p',
    'quiet detail',
    dotted(
      `${SOURCES[row.source]} ${row.request ?? ''}`.trim(),
      `version ${row.version}`,
      row.count && count(row.count, 'time'),
      ...more,
      row.runId && h('a', { href: `#/runs/${row.runId}` }, 'Open the run'),
    ),
  );

function errorView(row: Row): Child {
  const { line, excerpt, stack } = row;
  return h(
    'div',
    'entry',
    h(
      'p',
      'said',
      row.isOfLiveVersion ? badge('error', 'bad') : badge('earlier version'),
      ' ',
      longText(row.text),
    ),
    row.file && h('p', {}, placeOf(row)),
    excerpt &&
      h(
        'div',
        'listing script',
        h('mark', { class: 'line', 'data-number': line }, h('span', {}, excerpt)),
      ),
    stack && fold('Stack trace', () => h('div', 'listing', h('div', 'line', stack))),
    factsOf(row, when(row.time)),
  );
}

const lineView = (row: Row): Child =>
  h(
    'div',
    'entry',
    h(
      'p',
      'said',
      TONES[row.level] && [badge(row.level, TONES[row.level]), ' '],
      h('code', {}, longText(row.text)),
    ),
    factsOf(row, placeOf(row), when(row.time), clockTime(row.time)),
  );

/** An error keeps its key when it happens again, so that its row changes in place. */
function rowsOf(entries: Entry[], liveVersion: number): Row[] {
  const seen = new Map<string, number>();
  return entries.map((entry) => {
    const { source, version, code, text, file, line } = entry;
    const name = JSON.stringify([source, version, code ?? entry.time, text, file, line]);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return { ...entry, key: `${name} ${seen.get(name)}`, isOfLiveVersion: version >= liveVersion };
  });
}

export class AppLog {
  readonly #errors = new Rows<Row>({
    key: ({ key }) => key,
    row: errorView,
    empty: 'None in the last seven days.',
    atFirst: { most: 5, noun: 'error' },
  });
  readonly #lines = new Rows<Row>({
    key: ({ key }) => key,
    row: lineView,
    empty: ['What the app writes with ', h('code', {}, 'console.log'), ' appears here.'],
    atFirst: { most: 10, noun: 'line' },
  });
  #entries: [errors: Entry[], lines: Entry[]] = [[], []];
  #liveVersion = 0;
  readonly errors = this.#errors.section('Errors');
  readonly lines = this.#lines.section('Log');

  setLiveVersion(version: number): void {
    this.#liveVersion = version;
    this.#show();
  }

  /** Fills both cards, and keeps them current. */
  async follow(visit: Visit, app: string): Promise<void> {
    const refresh = inTurn(async () => {
      this.#entries = await Promise.all([
        get<Entry[]>(`apps/${app}/logs?errors=true`),
        get<Entry[]>(`apps/${app}/logs?limit=240`),
      ]);
      this.#show();
    });
    visit.poll(refresh, POLL_MS);
    await refresh();
  }

  #show(): void {
    const [errors, lines] = this.#entries;
    this.#errors.show(rowsOf(errors, this.#liveVersion));
    this.#lines.show(rowsOf(lines, this.#liveVersion));
  }
}
