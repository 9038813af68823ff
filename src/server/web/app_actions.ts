// What a person can do with an app, both in the list and on the app's page.

import { ask, type Outcome } from './api.ts';
import { type Child, h } from './dom.ts';
import { named } from './widgets.ts';

export interface App {
  name: string;
  title: string;
  version: number;
  updatedAt: string;
  granted: string[];
  owner: { scope: string; principal: string };
}

export const POLL_MS = 2000;

/** Changes an app. If the change needs approval, this goes to its request instead of calling `then`. */
export async function change(
  method: string,
  path: string,
  body: unknown,
  then: (result: { warnings?: string[] }) => unknown,
): Promise<void> {
  const outcome = await ask<Outcome>(method, path, body);
  if (outcome.status === 'paused') location.hash = `#/runs/${outcome.runId}`;
  else if (outcome.status === 'completed') await then(outcome.value ?? {});
}

export const openLink = (app: App): Child =>
  named(
    h('a', { class: 'button primary', href: `/apps/${app.name}` }, 'Open'),
    `Open ${app.title}`,
  );
