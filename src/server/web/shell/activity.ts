// One poll that tells the shell what waits for its app, which runs have ended, and whether the server
// can be reached. A stream would hold one of the browser's six connections for each tab.

import { get, type Session, SignedOut } from '../api.ts';

/** A run that has ended. It has only its id if the server does not know it. */
export interface Ending {
  runId: string;
  method?: string;
  path?: string;
  status?: number;
  problem?: string;
}

export interface Activity {
  pending: number;
  requests: { id: string; runId: string }[];
  ended: Ending[];
}

export type Connection = 'up' | 'down' | 'signed out' | 'app gone';

export interface ActivityListener {
  /** The runs to ask about. */
  runIds(): string[];
  /** Called after each poll. `activity` is set if the connection is up. */
  polled(connection: Connection, activity?: Activity): void;
}

const LEAST_REST_MS = 150;
const BUSY_REST_MS = 1000;
const IDLE_REST_MS = 3000;
// A connection that has died silently would hold up all later polls.
const TIMEOUT_MS = 10_000;

export class ActivityPoll {
  readonly #app: { name: string; id: string };
  readonly #listener: ActivityListener;
  #restMs = LEAST_REST_MS;
  #isHurried = false;
  #wake = (): void => {};
  /** The person for whom the app was opened. Set before the first activity is reported. */
  session?: Session;

  constructor(app: { name: string; id: string }, listener: ActivityListener) {
    this.#app = app;
    this.#listener = listener;
  }

  /** Polls for as long as the tab lives. */
  async run(): Promise<never> {
    for (const type of ['online', 'offline', 'focus', 'visibilitychange'])
      addEventListener(type, () => this.hurry());
    for (;;) {
      this.#isHurried = false;
      const runIds = this.#listener.runIds();
      const answer = await this.#ask(runIds).catch((): Connection => 'down');
      if (typeof answer === 'string') this.#listener.polled(answer);
      else if (answer) this.#listener.polled('up', answer);
      if (typeof answer === 'object' && answer.ended.length > 0) this.hurry();
      const isIdle = typeof answer === 'object' && runIds.length === 0;
      this.#restMs = Math.min(this.#restMs * 1.5, isIdle ? IDLE_REST_MS : BUSY_REST_MS);
      await new Promise((resolve) => setTimeout(resolve, LEAST_REST_MS));
      if (this.#isHurried) continue;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (!document.hidden || runIds.length > 0)
          setTimeout(resolve, this.#restMs - LEAST_REST_MS);
      });
    }
  }

  /** Makes the next polls come sooner, since something is about to happen. */
  hurry(): void {
    this.#restMs = LEAST_REST_MS;
    this.#isHurried = true;
    this.#wake();
  }

  /** Returns nothing if the server only wants to be asked later. */
  async #ask(runIds: string[]): Promise<Activity | Connection | undefined> {
    const response = await fetch(`/v1/apps/${this.#app.name}/activity`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'runsdk-app': this.#app.id },
      body: JSON.stringify({ runIds }),
      // A proxy that signs people in answers with a redirect once their session has ended.
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 429) return undefined;
    if (response.status === 401 || response.type === 'opaqueredirect') return 'signed out';
    if (response.status === 403 || response.status === 404) return this.#whyRefused();
    if (!response.ok) return 'down';
    this.session ??= await get<Session>('session');
    return (await response.json()) as Activity;
  }

  async #whyRefused(): Promise<Connection> {
    try {
      const { name, scope } = await get<Session>('session');
      const isSamePerson = name === this.session?.name && scope === this.session.scope;
      return isSamePerson ? 'app gone' : 'signed out';
    } catch (error) {
      return error instanceof SignedOut ? 'signed out' : 'down';
    }
  }
}
