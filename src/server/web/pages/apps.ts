// The apps of the person who is signed in.

import { get, inTurn, may, type Visit } from '../api.ts';
import { type App, change, openLink, POLL_MS } from '../app_actions.ts';
import { type Child, h } from '../dom.ts';
import { Rows } from '../rows.ts';
import { action, field, nothing, section, when } from '../widgets.ts';

function newForm(refresh: () => Promise<void>): HTMLElement {
  const [name, from, owner] = [
    h('input', { required: true, autocapitalize: 'none' }),
    h('input', { autocapitalize: 'none' }),
    h('input', { autocapitalize: 'none' }),
  ];
  const typed = (input: HTMLInputElement): string | undefined => input.value.trim() || undefined;
  const submit = action(() =>
    change(
      'POST',
      'apps',
      { app: typed(name), from: typed(from), owner: typed(owner) },
      () => (form.reset(), refresh()),
    ),
  );
  const form = h(
    'form',
    { submit },
    h(
      'div',
      'fields',
      field('Name', name),
      field('As a copy of (optional)', from),
      field('Shared by (optional)', owner),
    ),
    h('div', 'buttons', h('button', {}, 'Create')),
  );
  return form;
}

export async function appsPage(visit: Visit): Promise<Child> {
  const rows = new Rows<App>({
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
    empty: ['You have none yet. ', h('code', {}, 'runsdk app new NAME'), ' makes one.'],
  });
  const refresh = inTurn(async () => rows.show(await get<App[]>('apps')));
  const showNew = (): Promise<void> => refresh().then(() => rows.catchUp());
  visit.poll(refresh, POLL_MS);
  await refresh();
  return [
    h('div', 'title', h('h1', {}, 'Your apps'), rows.news),
    h(
      'div',
      'cards',
      h('div', 'card', rows.view),
      may(visit.session, 'runner') && section('New app', newForm(showNew)),
    ),
  ];
}
