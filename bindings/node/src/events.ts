import type { Access } from './options.ts';
import type { RunEvent } from './types.ts';

export interface EventOptions extends Access {
  /** Skips the events up to and including this number. */
  after?: number;
  /** Keeps streaming through pauses, until the run has ended or is set aside. */
  follow?: boolean;
  /** Aborting it ends the stream with CANCELLED. The run is not affected. */
  signal?: AbortSignal;
}

/** The events of a run, in order, for one reader. An error ends the loop and rejects `outcome`. */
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
