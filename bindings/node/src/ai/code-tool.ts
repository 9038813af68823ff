import { jsonSchema, type ModelMessage, type Tool, type ToolApprovalStatus } from 'ai';

import { EventStream } from '../events.ts';
import {
  type Attachment,
  type CodeResult,
  type OnRepeat,
  type Outcome,
  CodeTool as CoreTool,
  type Request,
  type RunEvent,
  type RunOptions,
  RunsdkError,
  type Runtime,
} from '../index.ts';
import { readHistory, toModelOutput } from './history.ts';
import { Steps } from './step.ts';

/** A request as plain JSON. */
type Shown = Pick<
  Request,
  'id' | 'kind' | 'function' | 'summary' | 'reason' | 'arguments' | 'details' | 'plan'
>;

/** The input has one of `code`, `search` and `resume`, or `reset` alone. */
export interface CodeInput {
  code?: string;
  search?: string;
  /** Names a run and one pause of it, as in `run_1f@2`. */
  resume?: string;
  /** These two replace the tool's options for this script. */
  onRepeat?: OnRepeat;
  check?: boolean;
  /** Drops the session's variables first. */
  reset?: boolean;
}

/** The model gets `text` and `attachments`. While the script runs, each event is a preliminary output. */
export type CodeOutput =
  | {
      status: 'running';
      text: string;
      event: RunEvent;
      /** Lets the next turn find a new session, if the stream breaks before the last output. */
      newSession?: string;
    }
  | {
      status: Outcome['status'];
      text: string;
      attachments?: Attachment[];
      runId?: string;
      /** The labels of the conversation, which its next runs start with. */
      labels?: string[];
      resume?: string;
      requests?: Shown[];
    };

export interface CodeToolOptions extends Omit<RunOptions, 'context' | 'signal' | 'idempotencyKey'> {
  /**
   * The tool's key in the agent's `tools`, which the SDK does not tell a tool. By default, `code`.
   * The tool needs it to know its own results in UI messages that were converted without `tools`.
   */
  name?: string;
  /** Who answers the SDK's approval requests; by default, the principal. */
  by?: string;
  /** Declarations that are longer than this, 8,000, are left for the model to search. */
  maxTypeChars?: number;
  /** The most images and PDFs in one result: by default 10. Give 0 if the model reads only text. */
  maxFiles?: number;
  /**
   * The chat's id, which names its session, and under which the store keeps its labels. Without it,
   * both are found in the messages.
   */
  conversation?: string;
  /** As those of an agent, for the tools of `fromTools`. */
  toolsContext?: Readonly<Record<string, unknown>>;
  runtimeContext?: unknown;
}

export type CodeTool = Tool<CodeInput, CodeOutput> & {
  /** For an agent's `toolApproval`. It asks as the tool does by itself, and says what for. */
  approval: (
    input: CodeInput,
    options: { messages: ModelMessage[]; toolCallId?: string },
  ) => Promise<ToolApprovalStatus>;
};

/** What a person said of this pause: a yes to the call that is under way, or a no to any. */
function answerIn(
  messages: ModelMessage[],
  input: unknown,
  toolCallId?: string,
): { approved: boolean; reason?: string } | undefined {
  const { resume } = Object(input) as CodeInput;
  if (!resume) return undefined;
  // The id of a call, and of each request for it, leads to the call.
  const calls = new Map<string, { toolCallId: string; input: unknown } | undefined>();
  let answer: ReturnType<typeof answerIn>;
  for (const part of messages.flatMap(({ content }) =>
    typeof content === 'string' ? [] : [...content],
  )) {
    if (part.type === 'tool-call') calls.set(part.toolCallId, part);
    if (part.type === 'tool-approval-request' && !part.isAutomatic)
      calls.set(part.approvalId, calls.get(part.toolCallId));
    if (part.type !== 'tool-approval-response') continue;
    const call = calls.get(part.approvalId);
    if (call === undefined || (Object(call.input) as CodeInput).resume !== resume) continue;
    if (!part.approved) return part;
    if (call.toolCallId === toolCallId) answer = part;
  }
  return answer;
}

/** The arguments can be large, and need not be JSON. So they are not even read. */
function withoutArguments(event: RunEvent): RunEvent {
  if (!('call' in event)) return event;
  const { call } = event;
  const members = Object.keys(call).map((key) => [
    key,
    key === 'args' ? [] : call[key as keyof typeof call],
  ]);
  return { ...event, call: Object.fromEntries(members) as typeof call };
}

/** The SDK tells the model the message of an error, and marks the tool call as failed. */
function outputOf({
  status,
  text,
  attachments,
  mistake,
  runId,
  labels,
  resume,
  requestsJson = '[]',
}: CodeResult): CodeOutput {
  if (mistake !== undefined) throw new RunsdkError(mistake, text);
  return {
    status: status as Outcome['status'],
    text,
    ...(attachments.length > 0 && { attachments }),
    ...(runId !== undefined && { runId, labels }),
    ...(status === 'paused' || resume
      ? { resume, requests: JSON.parse(requestsJson) as Shown[] }
      : {}),
  };
}

/**
 * One tool that runs scripts in `runtime`, with a session for each conversation. A pause needs a
 * store.
 */
export function codeTool(
  runtime: Runtime,
  { name = 'code', by, toolsContext, runtimeContext, ...options }: CodeToolOptions = {},
): CodeTool {
  // An agent serves many conversations, so each call gets a core tool of its own.
  const fresh = (more?: object): CoreTool => new CoreTool(runtime, { ...options, ...more });
  const steps = new Steps();

  const approval: CodeTool['approval'] = async (input, { messages, toolCallId }) => {
    if (answerIn(messages, input)) return undefined;
    const { awaitsAnswer, prompt } = await fresh().inspect(input);
    if (!awaitsAnswer) return undefined;
    if (toolCallId !== undefined) steps.of(messages).forget(toolCallId);
    return { type: 'user-approval', reason: prompt };
  };

  return {
    description: () => fresh({ history: [] }).description,
    inputSchema: jsonSchema<CodeInput>(fresh().inputSchema),
    approval,
    needsApproval: async (input, situation) => (await approval(input, situation)) !== undefined,
    onInputAvailable({ messages, toolCallId }) {
      steps.of(messages).expect(toolCallId);
    },
    async *execute(input, { toolCallId, messages, abortSignal }): AsyncGenerator<CodeOutput> {
      const step = steps.of(messages, toolCallId);
      const earlier = readHistory(messages, name);
      const { labels, earlierRuns, history, newSession = step.newSession } = earlier;
      // The SDK always gives messages. A caller that gives none could not bring the session back.
      const isInMessages = messages.length > 0 && !options.conversation && !options.session;
      const tool = fresh({
        labels: [options.labels ?? [], labels].flat(),
        earlierRuns,
        ...(isInMessages && { history, newSession }),
      });
      const running = {
        status: 'running',
        text: 'Still running.',
        ...(isInMessages && { newSession }),
      } as const;
      const said = answerIn(messages, input, toolCallId);
      const reason = said?.approved ? undefined : said?.reason;
      const stream = new EventStream((tell) =>
        step.inTurn(toolCallId, () =>
          tool.call(input, {
            answer: said && { approved: said.approved, by, reason },
            context: { messages, toolsContext, runtimeContext },
            signal: abortSignal,
            show: true,
            onEvent(event) {
              tell(event);
              return options.onEvent?.(event);
            },
          }),
        ),
      );
      for await (const event of stream) {
        if (event.kind !== 'request') yield { ...running, event: withoutArguments(event) };
      }
      yield outputOf(await stream.outcome);
    },
    toModelOutput,
  };
}
