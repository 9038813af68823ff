// A list of requests that changes while a person reads it, and deciding several at once.

import { ask, may, type Request, type Session } from './api.ts';
import { cardOf } from './card.ts';
import { choicesView } from './choices.ts';
import { fill, h } from './dom.ts';
import { denyForm } from './forms.ts';
import { action, button, count, notify } from './widgets.ts';

// A click that was meant for a card which has gone must not land on the next.
const SETTLE_MS = 400;

interface Shown {
  text: string;
  card: HTMLElement;
  box?: HTMLInputElement;
}

export class Cards {
  readonly #list = h('div', 'cards');
  readonly #bar = h('div', {
    class: 'bulk',
    role: 'toolbar',
    'aria-label': 'Selection',
    hidden: true,
  });
  readonly #shown = new Map<string, Shown>();
  readonly #mayDecide: boolean;
  readonly #refresh: () => Promise<void>;
  #settling = 0;
  readonly view = h('div', {}, this.#list, this.#bar);

  constructor(session: Session, refresh: () => Promise<void>) {
    this.#mayDecide = may(session, 'approver');
    this.#refresh = refresh;
  }

  /** A card that has not changed stays, with what was typed in it. */
  show(requests: Request[]): void {
    const texts = new Map(requests.map((request) => [request.id, JSON.stringify(request)]));
    const focused = [...this.#list.children].findIndex((card) =>
      card.contains(document.activeElement),
    );
    const selected = this.#selected().length;
    for (const [id, { text, card }] of this.#shown) {
      if (texts.get(id) === text) continue;
      card.remove();
      this.#shown.delete(id);
      this.#settle();
    }
    for (const [index, request] of requests.entries()) {
      if (this.#shown.has(request.id)) continue;
      const next = this.#list.children[index] ?? null;
      this.#list.insertBefore(this.#add(request), next);
      if (next) this.#settle();
    }
    if (focused >= 0 && !this.#list.contains(document.activeElement)) {
      ((this.#list.children[focused] ?? this.#list.lastChild) as HTMLElement | null)?.focus({
        preventScroll: true,
      });
    }
    if (selected !== this.#selected().length) this.#showBar();
  }

  #settle(): void {
    this.#list.classList.add('settling');
    clearTimeout(this.#settling);
    this.#settling = window.setTimeout(() => this.#list.classList.remove('settling'), SETTLE_MS);
  }

  #add(request: Request): HTMLElement {
    const box =
      this.#mayDecide && request.kind === 'approval'
        ? h('input', {
            type: 'checkbox',
            'aria-label': 'Select',
            'aria-keyshortcuts': 'x',
            change: () => this.#showBar(),
          })
        : undefined;
    const card = cardOf(request, this.#mayDecide && choicesView(request, this.#refresh), box);
    this.#shown.set(request.id, { text: JSON.stringify(request), card, box });
    return card;
  }

  #selected(): string[] {
    return [...this.#shown].filter(([, { box }]) => box?.checked).map(([id]) => id);
  }

  #select(checked: boolean): void {
    for (const { box } of this.#shown.values()) if (box) box.checked = checked;
    this.#showBar();
  }

  async #decide(decision: object, done: string): Promise<void> {
    const decisions = this.#selected().map((requestId) => ({ requestId, ...decision }));
    try {
      await ask('POST', 'decisions', { decisions });
      this.#select(false);
      notify(`${done} ${count(decisions.length, 'request')}.`);
    } finally {
      await this.#refresh();
    }
  }

  #showBar(): void {
    const { length } = this.#selected();
    const askWhy = (): void => {
      const form = denyForm();
      const submit = action(() => this.#decide({ action: 'deny', ...form.read() }, 'Denied'));
      fill(
        this.#bar,
        h(
          'form',
          { submit },
          form.fields,
          h(
            'div',
            'buttons',
            h('button', 'danger', `Deny ${length}`),
            button('Cancel', () => this.#showBar()),
          ),
        ),
      );
      this.#bar.querySelector('input')?.focus();
    };
    this.#bar.hidden = length === 0;
    fill(
      this.#bar,
      h(
        'div',
        'buttons',
        button(
          `Approve ${length}`,
          () => this.#decide({ action: 'approve' }, 'Approved'),
          'primary',
        ),
        button(`Deny ${length}`, askWhy),
        button('All', () => this.#select(true)),
        button('None', () => this.#select(false)),
      ),
    );
  }
}
