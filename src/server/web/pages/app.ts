// One app, with its authority, its versions and its webhooks.

import { get, inTurn, type Visit } from '../api.ts';
import { type App, change, openLink, POLL_MS } from '../app_actions.ts';
import { AppLog } from '../app_log.ts';
import { type Child, h, Part } from '../dom.ts';
import { failuresView } from '../failures.ts';
import { diffView } from '../listings.ts';
import { Rows } from '../rows.ts';
import { membersView } from '../values.ts';
import { badge, button, fold, named, notify, section, when } from '../widgets.ts';

interface Version {
  version: number;
  message: string;
  createdAt: string;
}

interface AppDetails extends App {
  versions: Version[];
  webhooks: { name: string; path: string; secret: string }[];
}

function webhooksView({ webhooks }: AppDetails): Child {
  const entry = ({ name, path, secret }: AppDetails['webhooks'][0]): Child =>
    fold(name, () => membersView({ url: location.origin + path, secret }));
  return webhooks.length > 0 && section('Webhooks', webhooks.map(entry));
}

export async function appPage(visit: Visit, name: string): Promise<Child> {
  const [head, rights, webhooks] = [new Part(), new Part(), new Part()];
  const log = new AppLog();
  const rollBack = (version: number): Promise<void> =>
    change('POST', `apps/${name}/rollback`, { version }, ({ warnings = [] }) => {
      if (warnings[0])
        notify(`Version ${version} is back, but may not work. ${warnings[0]}`, 'bad');
      return refresh().then(() => versions.catchUp());
    });
  const versions = new Rows<Version & { isLive: boolean }>({
    key: ({ version }) => `version ${version}`,
    row: ({ version, message, createdAt, isLive }) => [
      fold(
        [h('b', {}, `Version ${version} `), message, ' ', h('span', 'quiet', when(createdAt))],
        async () =>
          diffView((await get<{ diff: string }>(`apps/${name}/diff?version=${version}`)).diff),
      ),
      isLive
        ? badge('live', 'good')
        : named(
            button('Roll back', () => rollBack(version)),
            `Roll back to version ${version}`,
          ),
    ],
    atFirst: { most: 50, noun: 'version' },
  });
  const refresh = inTurn(async () => {
    const app = await get<AppDetails>(`apps/${name}`);
    log.setLiveVersion(app.version);
    head.show(app.title, () => h('div', 'title', h('h1', {}, app.title), openLink(app)));
    rights.show(app.granted, () =>
      h(
        'ul',
        {},
        ['use its own storage', ...app.granted].map((one) => h('li', {}, one)),
      ),
    );
    versions.show(app.versions.map((one) => ({ ...one, isLive: one.version === app.version })));
    webhooks.show(app.webhooks, () => webhooksView(app));
  });
  const remove = (): Promise<void> =>
    change('DELETE', `apps/${name}`, {}, () => (location.hash = '#/apps'));
  visit.poll(refresh, POLL_MS);
  const [failures] = await Promise.all([
    failuresView(visit, name),
    refresh(),
    log.follow(visit, name),
  ]);
  return [
    head.view,
    h(
      'div',
      'cards',
      log.errors,
      section('It may', rights.view),
      versions.section('Versions'),
      webhooks.view,
      log.lines,
      h('div', 'buttons', button('Remove the app', remove)),
    ),
    // At the end, so that a new failure moves no button.
    failures,
  ];
}
