import { MessageChannel } from 'node:worker_threads';

import type { Bridge, Reply } from './native.ts';

/** Text of this length takes about ten milliseconds to convert. */
const CHARACTERS_PER_TURN = 1_000_000;

/**
 * Lets the application's event loop turn between large values. Without that, the values of all runs
 * would be converted in one go, while timers and sockets wait.
 */
export class PacedBridge {
  #characters = 0;

  constructor(private readonly bridge: Bridge) {}

  reply(step: number, ...reply: Reply): void {
    this.count(reply[1].length);
    this.bridge.reply(step, ...reply);
  }

  ask(step: number, request: string): string | undefined {
    return this.bridge.ask(step, request);
  }

  /** Counts text that was converted for the core, or from it. */
  count(characters: number): void {
    const wasPaused = this.#characters >= CHARACTERS_PER_TURN;
    this.#characters += characters;
    if (wasPaused || this.#characters < CHARACTERS_PER_TURN) return;
    this.bridge.pause(true);
    // Not `setImmediate`, which the fake timers of a test would hold up for good.
    const { port1, port2 } = new MessageChannel();
    port1.once('message', () => {
      port1.close();
      this.#characters = 0;
      this.bridge.pause(false);
    });
    port2.postMessage(null);
  }
}
