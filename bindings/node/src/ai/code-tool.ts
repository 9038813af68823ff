import { jsonSchema, type ModelMessage, type Tool } from 'ai';

import {
  type Decision,
  type Outcome,
  type Request,
  type RunEvent,
  type RunOptions,
  RunsdkError,
  type Runtime,
} from '../index.ts';

type Shown = Pick<
  Request,
  'id' | 'kind' | 'function' | 'summary' | 'reason' | 'arguments' | 'details' | 'plan'
>;

/** One of the first three. `requests` is ours, never the model's: what an approval approves. */
export interface CodeInput {
  code?: string;
  search?: string;
  runId?: string;
  requests?: Shown[];
}

/** The model gets `text` alone. While the script runs, each event is a preliminary output. */
export type CodeOutput =
  | { status: 'running'; text: string; event: RunEvent }
  | { status: Outcome['status']; text: string; runId?: string; requests?: Shown[] };

export interface CodeToolOptions extends Omit<RunOptions, 'context' | 'signal' | 'idempotencyKey'> {
  /** Who answers the SDK's approval requests; by default, the principal. */
  by?: string;
  /** Declarations that are longer than this, 8,000, are left for the model to search. */
  maxTypeChars?: number;
}

const text = (description: string) => ({ type: 'string', description }) as const;
const PROPERTIES = {
  code: text('The script to run'),
  search: text('Instead of code: a few words, to get the declarations of the functions that fit'),
  runId: text('Instead of code: a paused run to go on with'),
};

/** Messages are stored and sent as JSON, which has no BigInt, Map or Set. */
function asJson<Data>(data: Data): Data {
  const plain = (_: string, part: unknown): unknown =>
    typeof part === 'bigint'
      ? String(part)
      : part instanceof Map || part instanceof Set
        ? [...part]
        : part;
  return JSON.parse(JSON.stringify(data, plain)) as Data;
}

function shown({
  id,
  kind,
  function: name,
  summary,
  reason,
  arguments: given,
  details,
  plan,
}: Request): Shown {
  const brief = { id, kind, function: name, summary, reason };
  try {
    return asJson({ ...brief, arguments: given, details, plan });
  } catch {
    // They refer to themselves.
    return { ...brief, arguments: {} };
  }
}

/** What the person said to the SDK's approval requests, by the id of the tool call. */
function answersIn(
  messages: ModelMessage[],
): Map<string, { approved: boolean; reason?: string; input: CodeInput }> {
  const [inputs, asked] = [new Map<string, unknown>(), new Map<string, string>()];
  const answers: ReturnType<typeof answersIn> = new Map();
  for (const { content } of messages) {
    for (const part of typeof content === 'string' ? [] : content) {
      if (part.type === 'tool-call') inputs.set(part.toolCallId, part.input);
      if (part.type === 'tool-call') answers.delete(part.toolCallId);
      if (part.type === 'tool-approval-request' && !part.isAutomatic)
        asked.set(part.approvalId, part.toolCallId);
      const call = part.type === 'tool-approval-response' && asked.get(part.approvalId);
      if (call) answers.set(call, { ...part, input: Object(inputs.get(call)) as CodeInput });
    }
  }
  return answers;
}

/** An approval counts for the call that it was given to; a denial, for any that comes after. */
function decisionsFor(
  { requests = [] }: CodeInput,
  toolCallId: string,
  messages: ModelMessage[],
  by?: string,
): Decision[] {
  return requests.flatMap(({ id: requestId }): Decision[] => {
    for (const [call, { approved, reason, input }] of answersIn(messages)) {
      if (!input.requests?.some(({ id }) => id === requestId)) continue;
      if (!approved) return [{ requestId, action: 'deny', by, reason }];
      if (call === toolCallId) return [{ requestId, action: 'approve', by }];
    }
    return [];
  });
}

function report(outcome: Outcome): CodeOutput {
  const { status, runId } = outcome;
  const goesOn =
    outcome.status === 'paused' || (outcome.status === 'failed' && outcome.error.resumable);
  const requests = outcome.status === 'paused' ? outcome.requests : [];
  const when = requests.some(isForTheChat) ? 'To ask the person now' : 'To go on after that';
  const advice = goesOn ? `\n${when}, call this tool with {"runId": "${runId}"}.` : '';
  return { status, text: outcome.toModelText() + advice, runId, requests: requests.map(shown) };
}

const isForTheChat = ({ kind, approvers }: Request): boolean =>
  kind === 'approval' && approvers.length === 0;

/** One tool that runs scripts in `runtime`. A pause needs a store. */
export function codeTool(
  runtime: Runtime,
  { by, maxTypeChars = 8000, ...options }: CodeToolOptions = {},
): Tool<CodeInput, CodeOutput> {
  const { scope = '', principal = '', functions, allow, onEvent, onStop } = options;

  async function read(given: unknown): Promise<CodeInput> {
    const named = Object.entries(Object(given) as object).filter(
      ([key, value]) => key in PROPERTIES && value,
    );
    const [[key, value] = []] = named as [string, unknown][];
    if (named.length !== 1 || typeof value !== 'string')
      throw new RunsdkError('INVALID_ARGUMENTS', 'give one of code, search and runId, as a string');
    if (key !== 'runId') return key === 'code' ? { code: value } : { search: value };
    const run = await runtime.describe(value, { scope });
    if (run.principal !== principal) throw new RunsdkError('UNKNOWN_RUN', 'the run is not yours');
    const requests = run.outcome.status === 'paused' ? run.outcome.requests : [];
    return { runId: value, requests: requests.filter(isForTheChat).map(shown) };
  }

  return {
    description() {
      const types = runtime.types({ functions, allow });
      const rest = types.length <= maxTypeChars ? types : 'Find the functions with `search` first.';
      return `${runtime.instructions({ functions, allow })}\n${rest}`;
    },
    inputSchema: jsonSchema<CodeInput>(
      { type: 'object', properties: PROPERTIES, additionalProperties: false },
      {
        validate: (given) =>
          read(given).then(
            (value) => ({ success: true, value }),
            (error: Error) => ({ success: false, error }),
          ),
      },
    ),
    needsApproval: (input, { messages }) =>
      decisionsFor(input, '', messages).length === 0 && Boolean(input.requests?.length),
    async *execute(
      input,
      { toolCallId, messages, context, abortSignal: signal },
    ): AsyncGenerator<CodeOutput> {
      if (input.search !== undefined) {
        yield { status: 'completed', text: runtime.search(input.search, { functions, allow }) };
        return;
      }
      const lent = { context: { messages, context: context as unknown }, signal };
      const stream =
        input.runId === undefined
          ? runtime.stream(input.code ?? '', { ...options, ...lent })
          : runtime.streamResume(
              { runId: input.runId },
              decisionsFor(input, toolCallId, messages, by ?? principal),
              { scope, functions, allow, onEvent, onStop, ...lent },
            );
      for await (const event of stream) {
        // The arguments can be large, and need not be JSON.
        if (event.kind === 'request') continue;
        const brief =
          event.kind === 'log' ? event : { ...event, call: { ...event.call, args: [] } };
        yield { status: 'running', text: 'Still running.', event: brief };
      }
      yield report(await stream.outcome);
    },
    toModelOutput: ({ output }) => ({ type: 'text', value: output.text }),
  };
}
