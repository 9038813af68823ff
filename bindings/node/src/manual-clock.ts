import { RunsdkError } from './errors.ts';

/**
 * A runtime's connection. See Bridge::JumpClock.
 * @internal
 */
export interface ClockFollower {
  call(method: 'jumpClock', time: number): Promise<number | null>;
}

/**
 * A clock that stands still until a test moves it. Give it as the option `clock` of any number of
 * runtimes.
 */
export class ManualClock {
  #now: number;
  readonly #followers = new Set<ClockFollower>();
  #moving: Promise<unknown> = Promise.resolve();

  /** By default it starts at the system's time. */
  constructor(start: Date | string | number = Date.now()) {
    this.#now = new Date(start).getTime();
    if (Number.isNaN(this.#now))
      throw new RunsdkError('INVALID_OPTION', 'a clock must start at a valid date');
  }

  now(): Date {
    return new Date(this.#now);
  }

  /**
   * Moves the clock forward, and stops at each timer and expiry on the way. Before each step and
   * after the last, it waits until the scripts and the workers have done what they can. It waits at
   * most a second for a host function or a handler. Calls that overlap take turns.
   */
  advance(ms: number): Promise<void> {
    const moved = this.#moving.then(() => this.#move(ms));
    this.#moving = moved.catch(() => undefined);
    return moved;
  }

  /** @internal */
  add(follower: ClockFollower): void {
    this.#followers.add(follower);
  }

  /** @internal */
  remove(follower: ClockFollower): void {
    this.#followers.delete(follower);
  }

  async #move(ms: number): Promise<void> {
    const end = this.#now + ms;
    if (!Number.isInteger(ms) || ms < 0 || Number.isNaN(new Date(end).getTime())) {
      throw new RunsdkError(
        'INVALID_OPTION',
        'a clock moves only forward, by whole milliseconds, and only to a valid date',
      );
    }
    for (;;) {
      // Twice, since a run may leave work in the store for a worker that has already looked.
      await this.#catchUp();
      const next = await this.#catchUp();
      if (this.#now === end) return;
      this.#now = Math.min(Math.max(next, this.#now + 1), end);
    }
  }

  /** Returns the next time that a runtime waits for, or Infinity. */
  async #catchUp(): Promise<number> {
    const times = [...this.#followers].map((one) => one.call('jumpClock', this.#now));
    return Math.min(...(await Promise.all(times)).map((time) => time ?? Infinity));
  }
}
