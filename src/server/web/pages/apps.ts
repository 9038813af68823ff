// The apps of the person who is signed in, and those that others have shared with them.

import { get, inTurn, may, type Visit } from '../api.ts';
import { type App, change, openLink, POLL_MS } from '../app_actions.ts';
import { AppForm, copyOf, freeName, problemWithCreating } from '../app_form.ts';
import { type Child, h } from '../dom.ts';
import { Rows } from '../rows.ts';
import { button, dotted, named, nothing, notify, section, when } from '../widgets.ts';

// To find the shared apps, the server reads the apps of the whole scope.
const SHARED_POLL_MS = 30_000;
// A copy is not shared, so it does not ask for this.
const SHARING = 'let others in your scope copy its code';

function sharedView(app: App): Child {
  const wants = app.granted.filter((want) => want !== SHARING);
  return h(
    'div',
    {},
    h('b', {}, app.title),
    nothing(dotted(app.name, `shared by ${app.owner.principal}`, when(app.updatedAt))),
    wants.length > 0 && nothing(`A copy asks you first to let it ${wants.join('; ')}.`),
  );
}

export async function appsPage(visit: Visit): Promise<Child> {
  const mayCreate = may(visit.session, 'runner');
  let own: App[] = [];
  let shared: App[] = [];
  const ownRows = new Rows<App>({
    key: ({ name }) => name,
    row: (app) => [
      h(
        'div',
        {},
        h('a', { href: `#/apps/${app.name}` }, h('b', {}, app.title)),
        nothing([`${app.name} · version ${app.version} · `, when(app.updatedAt)]),
      ),
      openLink(app),
    ],
    empty: mayCreate ? 'You have none yet. Make one below.' : 'You have none.',
  });
  const sharedRows = new Rows<App>({
    key: (app) => JSON.stringify(copyOf(app)),
    row: (app) => [
      sharedView(app),
      mayCreate &&
        named(
          button('Copy', () => copy(app)),
          `Copy ${app.title} of ${app.owner.principal}`,
        ),
    ],
    empty: 'Nobody has shared an app with you.',
    atFirst: { most: 20, noun: 'app' },
  });
  const refreshOwn = inTurn(async () => {
    ownRows.show((own = await get<App[]>('apps')));
    form.offer(own, shared);
  });
  const refreshShared = inTurn(async () => {
    sharedRows.show((shared = await get<App[]>('shared-apps')));
    form.offer(own, shared);
  });
  async function showAll(): Promise<void> {
    await Promise.all([refreshOwn(), refreshShared()]);
    ownRows.catchUp();
    sharedRows.catchUp();
  }
  async function copy(app: App): Promise<void> {
    await refreshOwn();
    const name = freeName(app.name, own);
    await change('POST', 'apps', { app: name, ...copyOf(app) }, () =>
      notify(`Your copy is called “${name}”. It starts without data.`),
    ).catch((error: unknown) => notify(problemWithCreating(error), 'bad'));
    await showAll();
  }
  const form = new AppForm(showAll);
  visit.poll(refreshOwn, POLL_MS);
  visit.poll(refreshShared, SHARED_POLL_MS);
  await showAll();
  return [
    h('div', 'title', h('h1', {}, 'Your apps'), ownRows.news),
    h(
      'div',
      'cards',
      h('div', 'card', ownRows.view),
      mayCreate && section('New app', form.view),
      sharedRows.section('Shared with you'),
    ),
  ];
}
