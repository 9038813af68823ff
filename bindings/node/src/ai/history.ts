// Where the AI SDK's messages keep the labels and the session of a conversation: in each result of
// the code tool.

import type { ModelMessage, ToolResultPart } from 'ai';

import type { CodeInput, CodeOutput } from './code-tool.ts';

/** The labels of a result, or else the run to ask the store about. */
type Mark = { labels: string[] } | { runId: string; newSession?: string };

/**
 * A preliminary output, which a broken stream can leave behind, does not know its labels, and its
 * text names no session.
 */
function markOf(output: CodeOutput): Mark | undefined {
  if (output.status === 'running') {
    const { event, newSession } = output;
    return { runId: event.runId, ...(newSession && { newSession }) };
  }
  if (output.labels !== undefined) return { labels: output.labels };
  return output.runId === undefined ? undefined : { runId: output.runId };
}

/** The model reads the text and the files. The options stay in the messages, and no provider takes them. */
export function toModelOutput({ output }: { output: CodeOutput }): ToolResultPart['output'] {
  const mark = markOf(output);
  const marked = mark && { providerOptions: { runsdk: mark } };
  if (output.status === 'running' || output.attachments === undefined)
    return { type: 'text', value: output.text, ...marked };
  const files = output.attachments.map(({ data, mediaType, name }) => ({
    type: 'file' as const,
    data: { type: 'data' as const, data },
    mediaType,
    filename: name,
  }));
  return { type: 'content', value: [{ type: 'text', text: output.text, ...marked }, ...files] };
}

function isCodeOutput(value: unknown): value is CodeOutput {
  const { status, text, runId, event } = Object(value) as Record<string, unknown>;
  const id = status === 'running' ? (Object(event) as { runId?: unknown }).runId : runId;
  return typeof status === 'string' && typeof text === 'string' && typeof id === 'string';
}

function readResult({ output }: ToolResultPart): { text?: string; mark?: Mark } {
  // UI messages that are converted without the tools give the whole output.
  if (output.type === 'json' && isCodeOutput(output.value))
    return { text: output.value.text, mark: markOf(output.value) };
  const first = output.type === 'content' ? output.value[0] : undefined;
  if (first?.type === 'text')
    return { text: first.text, mark: first.providerOptions?.runsdk as Mark | undefined };
  if (output.type !== 'text') return {};
  return { text: output.value, mark: output.providerOptions?.runsdk as Mark | undefined };
}

function startsOrResumes(input: unknown): boolean {
  const { code, resume } = Object(input) as CodeInput;
  return typeof code === 'string' || typeof resume === 'string';
}

interface Earlier {
  labels: string[];
  earlierRuns: string[];
  history: string[];
  newSession?: string;
}

/**
 * What the earlier results of a conversation say, as options of a CodeTool. Only the code tool's own
 * results may name the session, or a page that another tool read could name a stranger's. `name`
 * is the code tool's name in the agent's tools.
 */
export function readHistory(messages: ModelMessage[], name: string): Earlier {
  const earlier: Earlier = { labels: [], earlierRuns: [], history: [] };
  const inputs = new Map<string, unknown>();
  for (const part of messages.flatMap(({ content }) =>
    typeof content === 'string' ? [] : [...content],
  )) {
    if (part.type === 'tool-call') inputs.set(part.toolCallId, part.input);
    if (part.type !== 'tool-result') continue;
    const { text = '', mark } = readResult(part);
    if (mark === undefined) continue;
    if ('labels' in mark) earlier.labels.push(...mark.labels);
    else earlier.earlierRuns.push(mark.runId);
    // Only the code tool marks a text result. Any tool can return JSON that looks like the code
    // tool's output, so a JSON result counts only if it answers a call of the code tool.
    const answersOwnCall = part.toolName === name && startsOrResumes(inputs.get(part.toolCallId));
    if (part.output.type === 'json' && !answersOwnCall) continue;
    earlier.history.push(text);
    if ('runId' in mark) earlier.newSession ??= mark.newSession;
  }
  return earlier;
}
