// The form that makes a new app, from the starter or as a copy.

import { Refused } from './api.ts';
import { type App, change } from './app_actions.ts';
import { fill, h } from './dom.ts';
import { action, field, messageOf } from './widgets.ts';

const MAX_NAME = 40;

/** A field with room below it for what is wrong with it. */
class CheckedField {
  readonly view: HTMLElement;
  readonly #problem: HTMLElement;
  readonly #control: HTMLElement;

  constructor(label: string, control: HTMLElement, id: string) {
    this.#control = control;
    this.#problem = h('p', { id, class: 'problem', role: 'alert' });
    this.view = h('div', 'checked', field(label, control), this.#problem);
    control.setAttribute('aria-describedby', id);
    control.addEventListener('input', () => this.clear());
  }

  clear(): void {
    fill(this.#problem);
    this.#control.ariaInvalid = null;
  }

  refuse(problem: string): void {
    fill(this.#problem, problem);
    this.#control.ariaInvalid = 'true';
    this.#control.focus();
  }
}

/** Gives `wanted`, or else the first of `wanted-2`, `wanted-3` and so on that no app has. */
export function freeName(wanted: string, apps: App[]): string {
  let name = wanted;
  for (let number = 2; apps.some((app) => app.name === name); number++)
    name = `${wanted.slice(0, MAX_NAME - 1 - String(number).length)}-${number}`;
  return name;
}

function problemWithName(name: string, apps: App[]): string | undefined {
  if (name === '') return 'Give the app a name, such as “notes”.';
  if (!/^[a-z\d][a-z\d-]*$/.test(name)) {
    const plain = name
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-');
    return `The name is part of the app’s address, so it can have only the small letters a to z, digits, and hyphens between them. Try “${freeName(plain?.slice(0, MAX_NAME) ?? 'my-notes', apps)}”.`;
  }
  if (name.length > MAX_NAME)
    return `The name can have at most ${MAX_NAME} characters, and this one has ${name.length}.`;
  if (apps.some((app) => app.name === name))
    return `You already have an app called “${name}”. Try “${freeName(name, apps)}”.`;
  return undefined;
}

/** Says in a person's words why the server has not made an app. */
export function problemWithCreating(error: unknown): string {
  const code = error instanceof Refused ? error.code : '';
  if (code === 'NOT_FOUND') return 'That app has been removed, or is no longer shared.';
  if (code === 'QUOTA_EXCEEDED') return 'You have no room for another app. Remove one first.';
  if (code === 'POLICY_DENIED') return 'This server’s rules do not let you make this app.';
  return `The app was not made. ${messageOf(error)}`;
}

export const copyOf = ({ name, owner }: App): { from: string; owner: string } => ({
  from: name,
  owner: owner.principal,
});

export class AppForm {
  readonly view: HTMLFormElement;
  readonly #name = h('input', { autocapitalize: 'none', spellcheck: 'false', required: true });
  readonly #source = h('select');
  readonly #nameField = new CheckedField('Name', this.#name, 'app-name-problem');
  readonly #sourceField = new CheckedField('Start from', this.#source, 'app-source-problem');
  readonly #problem = h('p', { class: 'problem', role: 'alert' });
  readonly #refresh: () => Promise<void>;
  #own: App[] = [];
  #offered = '';

  /** `refresh` loads the lists of apps again, and calls `offer`. */
  constructor(refresh: () => Promise<void>) {
    this.#refresh = refresh;
    this.view = h(
      'form',
      { novalidate: true, submit: action(() => this.#submit()) },
      h('div', 'fields', this.#nameField.view, this.#sourceField.view),
      this.#problem,
      h('div', 'buttons', h('button', {}, 'Create')),
    );
  }

  /** Lists the apps that can be copied. A chosen app stays chosen, even if it has gone. */
  offer(own: App[], shared: App[]): void {
    this.#own = own;
    const entry = (app: App, text: string): string[] => [JSON.stringify(copyOf(app)), text];
    const entries = [
      ['{}', 'A small example'],
      ...own.map((app) => entry(app, `A copy of your ${app.name}`)),
      ...shared.map((app) => entry(app, `A copy of ${app.name}, by ${app.owner.principal}`)),
    ];
    const { value: chosen = '{}', text = '' } = this.#source.selectedOptions[0] ?? {};
    if (!entries.some(([value]) => value === chosen)) entries.push([chosen, text]);
    if (JSON.stringify(entries) === this.#offered) return;
    this.#offered = JSON.stringify(entries);
    fill(
      this.#source,
      entries.map(([value, label]) => h('option', { value }, label)),
    );
    this.#source.value = chosen;
  }

  #refusesName(name: string): boolean {
    const problem = problemWithName(name, this.#own);
    if (problem) this.#nameField.refuse(problem);
    return problem !== undefined;
  }

  async #submit(): Promise<void> {
    this.#nameField.clear();
    this.#sourceField.clear();
    fill(this.#problem);
    const app = this.#name.value.trim();
    if (this.#refusesName(app)) return;
    const source = JSON.parse(this.#source.value) as object;
    try {
      await change('POST', 'apps', { app, ...source }, () => this.view.reset());
    } catch (error) {
      // Another tab or an agent may have taken the name since the list was loaded.
      if (error instanceof Refused) await this.#refresh();
      if (this.#refusesName(app)) return;
      const problem = problemWithCreating(error);
      if (error instanceof Refused && error.code === 'NOT_FOUND') this.#sourceField.refuse(problem);
      else fill(this.#problem, problem);
      return;
    }
    await this.#refresh();
  }
}
