// The dialog in which the person decides the app's requests, with the cards of the inbox.
//
// It opens only when the person asks, and takes in a new request only when they ask again. It lies
// above the frame, which cannot take the focus meanwhile.

import { ask, get, may, type Request, type Session } from '../api.ts';
import { type Child, fill, h, say } from '../dom.ts';
import { onKey } from '../keys.ts';
import { LiveCard } from '../live_card.ts';
import { IDS_AT_ONCE, type RequestState } from '../states.ts';
import { button, count, messageOf } from '../widgets.ts';
import type { Activity } from './activity.ts';
import { guardClicks } from './click_guard.ts';

const or = new Intl.ListFormat('en', { type: 'disjunction' });

/** Says who has to decide, if the person cannot do it alone. */
function decidersNote({ id, approvers }: Request, session: Session): Child {
  const isBarred = approvers.length > 0 && approvers.every(({ notSelf }) => notSelf);
  if (may(session, 'approver') && !isBarred) return false;
  const roles = [...new Set(approvers.flatMap((group) => group.roles))];
  return h(
    'p',
    'outcome tone-warn',
    'You cannot approve this yourself. Send ',
    h('a', { href: `#/requests/${id}` }, 'the link to this request'),
    roles.length > 0 ? ` to an approver with the role ${or.format(roles)}.` : ' to an admin.',
  );
}

export class Review {
  readonly #decided: () => void;
  readonly #cards = new Map<string, LiveCard>();
  readonly #list = h('div', 'cards');
  readonly #moved = guardClicks(this.#list);
  // Whatever changes the height of a card moves the buttons of those below it.
  readonly #sizes = new ResizeObserver((entries) => {
    if (entries.some(({ target }) => target.nextElementSibling)) this.#moved();
  });
  readonly #problem = h('p', { class: 'problem', role: 'alert' });
  readonly #more = button('', () => this.#takeIn());
  #waiting?: { session: Session; activity: Activity };
  readonly view: HTMLDialogElement = h(
    'dialog',
    { class: 'review', 'aria-labelledby': 'review-title', keydown: onKey },
    h(
      'div',
      'title',
      h('h2', { id: 'review-title', tabindex: -1, autofocus: true }, 'Requests of this app'),
      button('Close', () => this.view.close()),
    ),
    this.#list,
    this.#problem,
    this.#more,
    h('div', { id: 'notices', role: 'status' }),
  );

  constructor(decided: () => void) {
    this.#decided = decided;
    // The links of a card are relative to the inbox, and must leave the app's page as it is.
    new MutationObserver(() => {
      for (const link of this.#list.querySelectorAll('a[href^="#"]')) {
        link.setAttribute('href', `/${link.getAttribute('href')}`);
        link.setAttribute('target', '_blank');
      }
    }).observe(this.#list, { childList: true, subtree: true });
  }

  async open(): Promise<void> {
    this.#cards.clear();
    this.#sizes.disconnect();
    fill(this.#list);
    this.#more.hidden = true;
    this.view.showModal();
    await this.#takeIn();
  }

  update(session: Session, activity: Activity): void {
    this.#waiting = { session, activity };
    if (!this.view.open) return;
    this.#offerMore();
    // The next poll tries again, and the bar tells of an outage.
    this.#showStates().catch(() => {});
  }

  #unseen(): string[] {
    const requests = this.#waiting?.activity.requests ?? [];
    return requests.map(({ id }) => id).filter((id) => !this.#cards.has(id));
  }

  #offerMore(): void {
    const { length } = this.#unseen();
    this.#more.hidden = length === 0;
    say(this.#more, `Show ${count(length, 'more request')}`);
  }

  async #takeIn(): Promise<void> {
    const session = this.#waiting?.session;
    if (!session) return;
    fill(this.#problem);
    try {
      const found = await Promise.all(
        this.#unseen().map((id) => get<RequestState & { request: Request }>(`requests/${id}`)),
      );
      for (const { request, ...state } of found) {
        if (!this.#cards.has(request.id)) this.#add(request, session).showState(state);
      }
    } catch (error) {
      fill(this.#problem, messageOf(error));
    }
    this.#moved();
    this.#offerMore();
  }

  #add(request: Request, session: Session): LiveCard {
    const card: LiveCard = new LiveCard(request, session, {
      moved: () => {},
      decided: (made) => {
        this.#decided();
        const isLast = [...this.#cards.values()].every((one) => one === card || one.isClosed);
        if (made?.isSettled && isLast && this.#unseen().length === 0) this.view.close();
      },
    });
    const note = decidersNote(request, session);
    if (note instanceof Node) card.view.querySelector('.past')?.before(note);
    this.#cards.set(request.id, card);
    this.#list.append(card.view);
    this.#sizes.observe(card.view);
    return card;
  }

  async #showStates(): Promise<void> {
    const cards = [...this.#cards].slice(-IDS_AT_ONCE);
    if (cards.length === 0) return;
    const ids = cards.map(([id]) => id);
    const states = await ask<RequestState[]>('POST', 'request-states', { ids });
    for (const [id, card] of cards) {
      const state = states.find((one) => one.id === id);
      // An answer that was overtaken must not open a card again.
      if (card.isClosed && state?.state === 'pending') continue;
      const before = card.request;
      card.showState(state);
      if (card.request !== before) this.#moved();
    }
  }
}
