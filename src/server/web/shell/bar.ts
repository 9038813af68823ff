// The bar above the app. It says what waits, what came of it, and when the server is out of reach.
// Nothing here reloads the page by itself, since the person may have typed something into it.

import type { Watcher } from '../answers.ts';
import { inTurn } from '../api.ts';
import { byId, type Child, fill, h, say } from '../dom.ts';
import { button, count } from '../widgets.ts';
import { type Activity, ActivityPoll, type Connection } from './activity.ts';
import { FollowedRuns } from './followed_runs.ts';
import { accountOf } from './results.ts';
import { Review } from './review.ts';

const notice = (tone: string, text: Child, ...controls: Child[]): HTMLElement =>
  h('div', `notice ${tone}`, h('div', {}, text), controls);

function connectionNotice(connection: Connection): Child {
  switch (connection) {
    case 'up':
      return false;
    case 'down':
      return notice('warn', [
        h('b', {}, navigator.onLine ? 'The server cannot be reached.' : 'You are offline.'),
        ' Nothing can be saved for now. Keep this page open, and it goes on by itself.',
      ]);
    case 'signed out':
      return notice(
        'warn',
        [
          h('b', {}, 'Your session has ended.'),
          ' Nothing can be saved for now. The sign-in opens in a new tab, so this page keeps what you typed.',
        ],
        h('a', { class: 'button', href: '/', target: '_blank' }, 'Sign in again'),
      );
    case 'app gone':
      return notice('bad', [
        h('b', {}, 'This app has been removed, or is no longer yours to use.'),
        ' Copy what you have typed.',
      ]);
  }
}

export class Bar implements Watcher {
  readonly #runs: FollowedRuns;
  readonly #poll: ActivityPoll;
  readonly #signedIn: () => Promise<unknown>;
  readonly #review = new Review(() => this.#poll.hurry());
  readonly #waits = h('span');
  readonly #open = button('Review', () => this.#review.open(), 'primary');
  readonly #connectionView = h('div', { role: 'alert' });
  readonly #lossView = h('div', { role: 'alert' });
  readonly #resultsView = h('div', { role: 'status' });
  #connection: Connection = 'up';
  /** When a change failed, until a poll has shown whether an outage was the cause. */
  #failedAt?: Date;
  /** The app's own origin refuses a page until this has settled. */
  #signingIn?: Promise<unknown>;
  #shownResults = '[]';

  /** `signedIn` is called when the person has a session again. */
  constructor(app: { name: string; id: string }, signedIn: () => Promise<unknown>) {
    this.#signedIn = signedIn;
    this.#runs = new FollowedRuns(app.id, () => void this.#showResults());
    this.#poll = new ActivityPoll(app, {
      runIds: () => this.#runs.nextIds(),
      polled: (connection, activity) => this.#show(connection, activity),
    });
    this.#open.hidden = true;
    fill(byId('waits'), h('span', { role: 'status' }, this.#waits), this.#open);
    fill(byId('news'), this.#connectionView, this.#lossView, this.#resultsView);
    document.body.append(this.#review.view);
    void this.#poll.run();
  }

  async ended(runId: string): Promise<void> {
    const ended = this.#runs.ended(runId);
    this.#poll.hurry();
    await ended;
    await this.#signingIn;
  }

  collected(runId: string): void {
    this.#runs.collected(runId);
  }

  failed(isSignedOut: boolean): void {
    this.#failedAt = new Date();
    if (isSignedOut || this.#connection !== 'up') this.#showLoss();
    // The app's own origin may have lost its cookie while the shell kept its session.
    if (isSignedOut && this.#connection === 'up') this.#signingIn = this.#signedIn();
    this.#poll.hurry();
  }

  #show(connection: Connection, activity?: Activity): void {
    if (this.#connection === 'signed out' && connection === 'up')
      this.#signingIn = this.#signedIn();
    this.#connection = connection;
    say(this.#connectionView, connectionNotice(connection));
    if (connection !== 'up') this.#showLoss();
    // A poll that was under way at the failure may have got through, so the next one counts too.
    else if (Date.now() - Number(this.#failedAt) > 2000) this.#failedAt = undefined;
    if (connection === 'app gone') this.#runs.release();
    const { session } = this.#poll;
    if (!activity || !session) return;
    this.#runs.update(activity);
    this.#review.update(session, activity);
    this.#showWaits(activity.pending);
  }

  #showWaits(pending: number): void {
    this.#open.hidden = pending === 0;
    this.#waits.className = `badge ${pending > 0 ? 'warn' : 'busy'}`;
    if (pending > 0) say(this.#waits, count(pending, 'request'), pending > 1 ? ' wait' : ' waits');
    else say(this.#waits, this.#runs.awaited > 0 && 'At work');
  }

  #showLoss(): void {
    if (!this.#failedAt) return;
    const time = this.#failedAt.toLocaleTimeString([], { timeStyle: 'short' });
    this.#failedAt = undefined;
    say(
      this.#lossView,
      notice(
        'bad',
        [
          h('b', {}, `What you sent at ${time} may not have been saved.`),
          ' Check it, and send it again if it is missing.',
        ],
        button('Dismiss', () => fill(this.#lossView)),
      ),
    );
  }

  readonly #showResults = inTurn(async () => {
    const results = this.#runs.results();
    const text = JSON.stringify(results);
    if (text === this.#shownResults) return;
    this.#shownResults = text;
    if (results.length === 0) return fill(this.#resultsView);
    const { isGood, view } = await accountOf(results, this.#poll.session?.name ?? '');
    const reload = (): void => {
      this.#runs.dismiss();
      location.reload();
    };
    say(
      this.#resultsView,
      notice(
        isGood ? 'good' : 'bad',
        view,
        results.some(({ isCollected }) => !isCollected) && button('Reload the app', reload),
        button('Dismiss', () => this.#runs.dismiss()),
      ),
    );
  });
}
