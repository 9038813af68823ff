// The calls of the code tool in one message of the model.

import { randomUUID } from 'node:crypto';

import type { ModelMessage } from 'ai';

/**
 * How long a call waits for an earlier one that the SDK has not started. The SDK does not tell a
 * tool that the agent's own `toolApproval` held a call back, so that call may never come.
 */
const PATIENCE_MS = 1000;

/**
 * Runs the calls one at a time, in the model's order. The SDK starts them at once, each after the
 * application's callbacks, and starts approved calls in the order of the answers.
 */
export class Step {
  /** Names the session that the calls share, if their conversation has none yet. */
  readonly newSession = randomUUID();
  /** The calls that have not begun. A call has `begin` once the SDK has started it. */
  #calls: { id: string; begin?: () => void }[] = [];
  readonly #started = new Set<string>();
  #isBusy = false;
  #timer: NodeJS.Timeout | undefined;

  /** Gives a call its place, after the calls that are expected so far. */
  expect(id: string): void {
    this.#calls.push({ id });
  }

  /** Gives up the place of a call that waits for a person, and so will not run in this step. */
  forget(id: string): void {
    this.#calls = this.#calls.filter((call) => call.id !== id || call.begin);
  }

  /**
   * True if the SDK has already started a call with this id, and no other call with the same id is
   * still expected. A model can give two calls of one message the same id.
   */
  isRepeat(id: string): boolean {
    return this.#started.has(id) && !this.#calls.some((call) => call.id === id && !call.begin);
  }

  async inTurn<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    this.#started.add(id);
    await new Promise<void>((begin) => {
      const expected = this.#calls.find((call) => call.id === id && !call.begin);
      if (expected) expected.begin = begin;
      else this.#calls.push({ id, begin });
      this.#advance();
    });
    try {
      return await work();
    } finally {
      this.#isBusy = false;
      this.#advance();
    }
  }

  #advance(): void {
    clearTimeout(this.#timer);
    const next = this.#calls.findIndex((call) => call.begin);
    if (this.#isBusy || next === -1) return;
    if (next === 0) {
      this.#isBusy = true;
      this.#calls.shift()?.begin?.();
      return;
    }
    this.#timer = setTimeout(() => {
      this.#calls.splice(0, next);
      this.#advance();
    }, PATIENCE_MS);
  }
}

/**
 * If the last message approves the call `id`, gives all the calls of the same tool that this
 * message approves, in the model's order.
 */
function approvedWith(messages: ModelMessage[], id: string): string[] {
  const last = messages.at(-1);
  const asking = messages.findLast(({ role }) => role === 'assistant');
  if (last?.role !== 'tool' || asking === undefined || typeof asking.content === 'string')
    return [];
  const parts = [...asking.content];
  const answers = last.content.flatMap((part) =>
    part.type === 'tool-approval-response' && part.approved ? part.approvalId : [],
  );
  const approved = parts.flatMap((part) =>
    part.type === 'tool-approval-request' && answers.includes(part.approvalId)
      ? part.toolCallId
      : [],
  );
  const calls = parts
    .filter((part) => part.type === 'tool-call')
    .filter(({ toolCallId }) => approved.includes(toolCallId));
  const name = calls.find(({ toolCallId }) => toolCallId === id)?.toolName;
  return calls.filter(({ toolName }) => toolName === name).map(({ toolCallId }) => toolCallId);
}

/**
 * Finds the step of a call by the identity of its `messages`. The SDK makes a new array for each
 * step, whereas two conversations can have equal messages and equal ids of calls.
 */
export class Steps {
  readonly #steps = new WeakMap<ModelMessage[], { last: unknown; step: Step }>();

  /**
   * `startedId` is the id of a call that the SDK has started. The SDK does not announce approved
   * calls through `onInputAvailable`, so a new step reads their order from the messages.
   */
  of(messages: ModelMessage[], startedId?: string): Step {
    const last = messages.at(-1);
    const known = this.#steps.get(messages);
    // Approved calls get the application's own array, and the application may refill or resend it.
    const isRepeat = startedId !== undefined && known?.step.isRepeat(startedId) === true;
    if (known !== undefined && known.last === last && !isRepeat) return known.step;
    const step = new Step();
    if (startedId !== undefined)
      for (const id of approvedWith(messages, startedId)) step.expect(id);
    // Without messages, nothing shows that two calls belong to one conversation.
    if (last !== undefined) this.#steps.set(messages, { last, step });
    return step;
  }
}
