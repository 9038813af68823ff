// Shows the page that the address names, and keeps it live.

import { get, may, type Session, SignedOut, type Visit } from './api.ts';
import { byId, type Child, fill, h } from './dom.ts';
import { onKey } from './keys.ts';
import { followPending, onPending, persistently, poll, retryNewTabs } from './live.ts';
import { appPage } from './pages/app.ts';
import { appsPage } from './pages/apps.ts';
import { controlsPage } from './pages/controls.ts';
import { requestPage } from './pages/request.ts';
import { requestsPage } from './pages/requests.ts';
import { runPage } from './pages/run.ts';
import { runsPage } from './pages/runs.ts';
import { noteSignedIn, showSignIn, showSignInStep, signOut } from './pages/sign_in.ts';
import { currentPlace, type Place, remember, returnTo } from './place.ts';
import { followPointer } from './pointer.ts';
import { applyTheme, switchTheme } from './theme.ts';
import { button, messageOf, refreshTimes } from './widgets.ts';

type Page = (visit: Visit, name: string) => Promise<Child>;

/** By the first step of the address. `one` is the page for an address with a second step. */
const TABS: Record<string, { label: string; home: string; list: Page; one?: Page }> = {
  requests: { label: 'Inbox', home: '#/', list: requestsPage, one: requestPage },
  runs: { label: 'Runs', home: '#/runs', list: runsPage, one: runPage },
  apps: { label: 'Apps', home: '#/apps', list: appsPage, one: appPage },
  controls: { label: 'Controls', home: '#/controls', list: controlsPage },
};
const ADDRESS = /^#\/(?:(requests|runs|apps|controls)(?:\/(\w[\w.:-]*))?)?\/?(?:\?(.*))?$/;
/** Spaces around a step of the address, as a pasted id may bring along. */
const STRAY_SPACES = /(?<=\/)(?:%20)+|(?:%20)+(?=[/?]|$)/g;

const waiting = h('span', 'badge warn');
let current = new AbortController();
/** The place of the page that is on the screen, once it has loaded. */
let shown: Place | undefined;

function showTrouble(title: string, ...text: Child[]): void {
  fill(byId('page'), h('div', 'empty', h('h1', {}, title), h('p', {}, text)));
}

const showOutage = (error: Error): void =>
  showTrouble('Not connected', error.message.replace(/\.?$/, '.'), ' This page keeps trying.');

function visitOf(session: Session, search: string, { kept }: Place, left: AbortSignal): Visit {
  const query = new URLSearchParams(search);
  const path = location.hash.split('?')[0] || '#/';
  return {
    session,
    left,
    query,
    kept,
    setQuery(name, value) {
      if (value) query.set(name, value);
      else query.delete(name);
      history.replaceState(history.state, '', query.size > 0 ? `${path}?${query}` : path);
    },
    onPending: (refresh) => void onPending(refresh, left),
    poll: (refresh, everyMs) => void poll(refresh, left, everyMs),
  };
}

async function show(session: Session): Promise<void> {
  if (shown) remember(shown, document.activeElement);
  shown = undefined;
  current.abort();
  const left = (current = new AbortController()).signal;
  const place = currentPlace();
  const address = ADDRESS.exec(location.hash.replace(STRAY_SPACES, '') || '#/');
  const [, step = 'requests', name = '', search = ''] = address ?? [];
  const tab = address ? TABS[step] : undefined;
  for (const link of byId('tabs').children)
    link.ariaCurrent = link.getAttribute('href') === tab?.home ? 'page' : null;
  if (!tab)
    return showTrouble('There is no such page', 'Check the address, or choose a tab above.');
  const page = (name && tab.one) || tab.list;
  const load = async (): Promise<Child> => {
    // A page that has failed to load must not go on updating itself.
    const failed = new AbortController();
    const visit = visitOf(session, search, place, AbortSignal.any([left, failed.signal]));
    return page(visit, name).catch((error) => {
      failed.abort();
      throw error;
    });
  };
  try {
    const content = await persistently(load, left, showOutage);
    if (left.aborted) return;
    fill(byId('page'), content);
    if (document.activeElement === document.body) byId('page').focus({ preventScroll: true });
    returnTo((shown = place));
  } catch (error) {
    if (error instanceof SignedOut) location.reload();
    else if (!left.aborted) showTrouble('This page cannot be shown', messageOf(error));
  }
}

function showCount(requests: number): void {
  fill(waiting, requests > 0 && requests.toLocaleString('en'));
  document.title = `${requests > 0 ? `(${requests}) ` : ''}runsdk`;
}

async function start(): Promise<void> {
  if (await showSignInStep()) return;
  const session = await persistently(() => get<Session>('session'), current.signal, showOutage);
  // A link from another site comes without the cookie, so an app's address may have got this page.
  if (location.pathname !== '/') return location.replace(location.pathname);
  noteSignedIn();
  fill(
    byId('account'),
    h('bdi', 'quiet', session.name),
    button('Theme', switchTheme, 'plain'),
    button('Sign out', signOut, 'plain'),
  );
  fill(
    byId('tabs'),
    Object.entries(TABS)
      .filter(([step]) => step !== 'apps' || may(session, 'runner', 'approver'))
      .map(([step, { label, home }]) =>
        h('a', { href: home }, label, step === 'requests' && waiting),
      ),
  );
  addEventListener('hashchange', () => void show(session));
  addEventListener('pagehide', () => shown && remember(shown));
  addEventListener('keydown', onKey);
  followPointer();
  setInterval(refreshTimes, 30_000);
  await show(session);
  followPending(showCount);
  retryNewTabs();
}

applyTheme();
start()
  .catch((error) => {
    if (error instanceof SignedOut) return showSignIn();
    throw error;
  })
  .catch((error) => showTrouble('This page cannot be shown', messageOf(error)));
