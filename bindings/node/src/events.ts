import type { Access } from './options.ts';
import type { RunEvent } from './types.ts';

export interface EventOptions extends Access {
  /** The number of the last event that is known already. */
  after?: number;
  /** Goes on through pauses, until the run has ended. */
  follow?: boolean;
  /** Ends the watching with CANCELLED, and leaves the run alone. */
  signal?: AbortSignal;
}

/** The events of a run, in order and for one reader. An error ends the loop, and rejects `outcome`. */
export class EventStream<Last> implements AsyncIterable<RunEvent> {
  readonly outcome: Promise<Last>;
  readonly #left = new AbortController();
  #queue: RunEvent[] = [];
  #ended = false;
  #wake: (() => void) | undefined;

  /** @internal `left` is aborted when the reader has left its loop. */
  constructor(start: (tell: (event: RunEvent) => void, left: AbortSignal) => Promise<Last>) {
    this.outcome = start((event) => {
      if (!this.#left.signal.aborted) this.#queue.push(event);
      this.#wake?.();
    }, this.#left.signal);
    const end = (): void => {
      this.#ended = true;
      this.#wake?.();
    };
    this.outcome.then(end, end);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<RunEvent, void> {
    try {
      while (!this.#ended || this.#queue.length > 0) {
        if (this.#queue.length === 0) await new Promise<void>((wake) => (this.#wake = wake));
        const events = this.#queue;
        this.#queue = [];
        yield* events;
      }
      await this.outcome;
    } finally {
      this.#left.abort();
    }
  }
}
