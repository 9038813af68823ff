// The requests of one attempt: replayed from the ledger as far as that goes, and then carried out.

import { setImmediate } from 'node:timers/promises';

import type {
  Answer,
  ErrorRecord,
  RequestKind,
} from '../../../../src/isolate/guest/compat/protocol.ts';
import { fromText } from '../values.ts';
import { dispatch, type Host } from './dispatch.ts';
import { RunBridgeLimitError, RunProtocolError } from './errors.ts';
import { interruptionIdOf, isInterrupted } from './state.ts';
import { textOf } from './texts.ts';
import type { HostFunctionResumeContext, RunContinuationState, RunLedgerEntry } from './types.ts';

let invocations = 0;

const kindOf = (entry: RunLedgerEntry): RequestKind =>
  'bridgeKind' in entry ? entry.bridgeKind : 'host';
const orderOf = (entry: RunLedgerEntry | undefined): number =>
  entry !== undefined && 'settledOrder' in entry ? entry.settledOrder : 0;

export class Ledger {
  readonly #invocationId = `run-${++invocations}`;
  readonly #entries: RunLedgerEntry[];
  /** How many requests earlier attempts made, and this one has. */
  readonly #recorded: number;
  #made = 0;
  #madeSynchronously = 0;
  /** The asynchronous requests that have settled, in that order, and how many the script was told of. */
  readonly #settled: number[];
  readonly #recordedSettled: number;
  #told = 0;
  readonly #running = new Set<Promise<void>>();
  #replaying: boolean;

  constructor(
    private readonly host: Host,
    private readonly state: RunContinuationState,
    private readonly resolutions: Map<string, string>,
    private readonly signal: AbortSignal,
  ) {
    const entries = (this.#entries = state.ledger);
    this.#recorded = entries.length;
    this.#replaying = entries.length > 0;
    this.#settled = [...entries.keys()]
      .filter((i) => orderOf(entries[i]) > 0)
      .sort((a, b) => orderOf(entries[a]) - orderOf(entries[b]));
    this.#recordedSettled = this.#settled.length;
  }

  get interrupted(): boolean {
    return this.#entries.some(isInterrupted);
  }

  get full(): boolean {
    return this.#running.size >= this.host.limits.maxInFlightBridgeRequests;
  }

  errorOf(request: number | undefined): ErrorRecord | undefined {
    const entry = this.#entries[request ?? -1];
    return entry?.status === 'rejected' ? entry.error : undefined;
  }

  /** For a synchronous request, gives its answer. */
  request(kind: RequestKind, name: string, args: unknown[]): Promise<Answer> | undefined {
    const { maxBridgeRequests, maxInFlightBridgeRequests, maxHostFunctionArgumentsBytes } =
      this.host.limits;
    const invocationId = this.#invocationId;
    const index = this.#made++;
    if (kind !== 'host') this.#madeSynchronously++;
    if (index >= maxBridgeRequests) {
      throw new RunBridgeLimitError(
        `JavaScript runtime exceeded the ${maxBridgeRequests} bridge request limit.`,
        { invocationId, maxBridgeRequests },
      );
    }
    const inputJson = textOf(
      args,
      'The list of host function arguments',
      maxHostFunctionArgumentsBytes,
    );
    let settled = Promise.resolve();
    if (this.#replaying) {
      const entry = this.#entries[index];
      if (entry?.bindingName !== name || entry.inputJson !== inputJson || kindOf(entry) !== kind)
        throw this.#divergence(index, name);
    } else if (kind === 'host' && this.full) {
      throw new RunBridgeLimitError(
        `JavaScript runtime exceeded the ${maxInFlightBridgeRequests} in-flight bridge request limit.`,
        { invocationId, maxInFlightBridgeRequests },
      );
    } else {
      settled = this.#start(index, kind, name, inputJson);
    }
    return kind === 'host' ? undefined : settled.then(() => this.#answerTo(index));
  }

  /** The script is idle. Gives nothing if nothing more can come. */
  async next(): Promise<Answer | undefined> {
    if (this.#told === this.#recordedSettled) this.#endReplay();
    while (this.#told === this.#settled.length && this.#running.size > 0)
      await Promise.race(this.#running);
    const index = this.#settled[this.#told];
    if (index === undefined) return undefined;
    if (index >= this.#made) throw this.#divergence(index);
    this.#told++;
    return this.#answerTo(index);
  }

  /** The script has ended. What was resolved is still carried out, and an interruption still counts. */
  async finish(): Promise<void> {
    const resumed = this.#replaying;
    this.#endReplay();
    if (this.#running.size > 0) await setImmediate();
    if (resumed || this.interrupted) await Promise.all(this.#running);
  }

  /** Nothing is invoked before the script has done again all that it did. */
  #endReplay(): void {
    if (!this.#replaying) return;
    if (this.#made < this.#recorded) throw this.#divergence(this.#made);
    this.#replaying = false;
    this.#entries.forEach((entry, index) => {
      const text = isInterrupted(entry) ? this.resolutions.get(entry.interruptionId) : undefined;
      if (!isInterrupted(entry) || text === undefined) return;
      const resume = {
        interruptionId: entry.interruptionId,
        payload: fromText(entry.payloadJson),
        resolution: fromText(text),
      };
      Reflect.deleteProperty(this.#entries, index);
      void this.#start(index, 'host', entry.bindingName, entry.inputJson, resume);
    });
  }

  #start(
    index: number,
    kind: RequestKind,
    name: string,
    inputJson: string,
    resume?: HostFunctionResumeContext,
  ): Promise<void> {
    const { signal } = this;
    signal.throwIfAborted();
    const facts = {
      abortSignal: signal,
      hostFunctionName: name,
      invocationId: this.#invocationId,
      logicalRunId: this.state.logicalRunId,
      requestId: `${this.#invocationId}:${kind === 'host' ? `bridge-${index + 1}` : `sync-${this.#madeSynchronously}`}`,
      requestIndex: index + 1,
      ...(resume && { resume }),
    };
    const running = dispatch(this.host, kind, fromText(inputJson) as unknown[], facts)
      .then((settlement) => {
        const request = { bindingName: name, inputJson };
        if (settlement.status === 'interrupted') {
          this.#entries[index] = {
            ...request,
            ...settlement,
            interruptionId: interruptionIdOf(index),
          };
        } else if (kind === 'host') {
          this.#entries[index] = {
            ...request,
            ...settlement,
            settledOrder: this.#settled.push(index),
            dateNowMs: Date.now(),
          };
        } else {
          this.#entries[index] = { ...request, ...settlement, bridgeKind: kind };
        }
      })
      .finally(() => this.#running.delete(running));
    if (kind === 'host') this.#running.add(running);
    return running;
  }

  #answerTo(request: number): Answer {
    const entry = this.#entries[request] as RunLedgerEntry;
    return {
      request,
      ...('dateNowMs' in entry && { now: entry.dateNowMs }),
      ...(entry.status === 'fulfilled'
        ? { text: entry.valueJson }
        : { error: this.errorOf(request) }),
    };
  }

  #divergence(index: number, received?: string): RunProtocolError {
    return new RunProtocolError(
      'Continuation replay diverged from the recorded host function ledger.',
      {
        bridgeIndex: `${this.#invocationId}:bridge-${index + 1}`,
        expectedHostFunctionName: this.#entries[index]?.bindingName,
        receivedHostFunctionName: received,
      },
    );
  }
}
