// The runs of the app whose end the shell waits for. They outlast a reload of the tab, so that the
// bar can say what came of a run whose page is gone.

import type { Activity, Ending } from './activity.ts';

/** A run that has ended, and that the person should hear of. */
export interface Result extends Ending {
  /** The last request of the run that the bar has shown. */
  requestId?: string;
  /** Whether a page has got the answer. */
  isCollected: boolean;
}

interface FollowedRun {
  requestId?: string;
  waiters: (() => void)[];
  ending?: Ending;
  isCollected?: boolean;
  /** Set once the page has had its time to fetch the answer. */
  isDue?: boolean;
}

const IDS_AT_ONCE = 500;
// The ids come from the page, which could otherwise fill the shell's storage.
const MOST_STORED = 1000;
const COLLECT_MS = 3000;

export class FollowedRuns {
  readonly #key: string;
  readonly #changed: () => void;
  readonly #runs = new Map<string, FollowedRun>();
  #turn = 0;

  /** `changed` is called when `results` may give something else. */
  constructor(appId: string, changed: () => void) {
    this.#key = `runs of ${appId}`;
    this.#changed = changed;
    const stored = JSON.parse(sessionStorage.getItem(this.#key) ?? '[]') as [string, string?][];
    for (const [id, requestId] of stored)
      this.#runs.set(id, { requestId: requestId ?? undefined, waiters: [] });
  }

  /** How many runs a page waits for. */
  get awaited(): number {
    return [...this.#runs.values()].filter((run) => run.waiters.length > 0).length;
  }

  /** The ids for the next poll. If there are too many, they take turns. */
  nextIds(): string[] {
    const open = [...this.#runs].filter(([, run]) => !run.ending).map(([id]) => id);
    this.#turn = this.#turn + IDS_AT_ONCE < open.length ? this.#turn + IDS_AT_ONCE : 0;
    return open.slice(this.#turn, this.#turn + IDS_AT_ONCE);
  }

  ended(runId: string): Promise<void> {
    const run = this.#follow(runId);
    run.ending = run.isDue = undefined;
    this.#store();
    return new Promise((resolve) => run.waiters.push(resolve));
  }

  collected(runId: string): void {
    const run = this.#runs.get(runId);
    if (!run) return;
    run.isCollected = true;
    // A page may well ignore an error, so the bar tells of a failure all the same.
    if (!run.ending?.problem) this.#runs.delete(runId);
    this.#store();
    this.#changed();
  }

  update({ requests, ended }: Activity): void {
    for (const { id, runId } of requests) this.#follow(runId).requestId = id;
    for (const ending of ended) {
      const run = this.#runs.get(ending.runId);
      if (run) this.#end(run, ending);
    }
    this.#store();
  }

  /** Lets every page go on that waits, since the runs will never be heard of. */
  release(): void {
    for (const [runId, run] of this.#runs) if (!run.ending) this.#end(run, { runId });
  }

  /** Oldest first. */
  results(): Result[] {
    return [...this.#runs.values()].flatMap(({ ending, requestId, isDue, isCollected = false }) =>
      ending && (isDue || isCollected) ? [{ ...ending, requestId, isCollected }] : [],
    );
  }

  dismiss(): void {
    for (const { runId } of this.results()) this.#runs.delete(runId);
    this.#store();
    this.#changed();
  }

  #follow(runId: string): FollowedRun {
    const run = this.#runs.get(runId) ?? { waiters: [] };
    this.#runs.set(runId, run);
    return run;
  }

  #end(run: FollowedRun, ending: Ending): void {
    run.ending = ending;
    if (!ending.status && !run.requestId) this.#runs.delete(ending.runId);
    const waiters = run.waiters.splice(0);
    for (const resolve of waiters) resolve();
    setTimeout(
      () => {
        run.isDue = run.ending !== undefined;
        this.#changed();
      },
      waiters.length > 0 ? COLLECT_MS : 0,
    );
  }

  #store(): void {
    const open = [...this.#runs].filter(([, run]) => !run.isCollected).slice(-MOST_STORED);
    sessionStorage.setItem(this.#key, JSON.stringify(open.map(([id, run]) => [id, run.requestId])));
  }
}
