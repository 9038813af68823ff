// Where the AI SDK's messages keep the labels of a conversation: in each result of the code tool.

import type { ModelMessage, ToolResultPart } from 'ai';

import type { CodeOutput } from './code-tool.ts';

/** The labels of a result, or else the run to ask the store about. */
type Mark = { labels: string[] } | { runId: string };

/** A preliminary output, which a broken stream can leave behind, does not know its labels. */
function markOf(output: CodeOutput): Mark | undefined {
  if (output.status === 'running') return { runId: output.event.runId };
  if (output.labels !== undefined)
    return output.labels.length > 0 ? { labels: output.labels } : undefined;
  return output.runId === undefined ? undefined : { runId: output.runId };
}

/** The model reads only `value`. The options stay in the messages, and no provider takes them. */
export function toModelOutput({ output }: { output: CodeOutput }): ToolResultPart['output'] {
  const mark = markOf(output);
  return { type: 'text', value: output.text, ...(mark && { providerOptions: { runsdk: mark } }) };
}

function isCodeOutput(value: unknown): value is CodeOutput {
  const { status, text, runId, event } = Object(value) as Record<string, unknown>;
  const id = status === 'running' ? (Object(event) as { runId?: unknown }).runId : runId;
  return typeof status === 'string' && typeof text === 'string' && typeof id === 'string';
}

function markIn({ output }: ToolResultPart): Mark | undefined {
  // UI messages that are converted without the tools give the whole output.
  if (output.type === 'json' && isCodeOutput(output.value)) return markOf(output.value);
  return output.type === 'text' ? (output.providerOptions?.runsdk as Mark | undefined) : undefined;
}

/** What the earlier results of a conversation say of its labels, as options of a CodeTool. */
export function labelsIn(messages: ModelMessage[]): { labels: string[]; earlierRuns: string[] } {
  const marks = messages
    .flatMap(({ content }) => (typeof content === 'string' ? [] : [...content]))
    .flatMap((part) => (part.type === 'tool-result' ? (markIn(part) ?? []) : []));
  return {
    labels: marks.flatMap((mark) => ('labels' in mark ? mark.labels : [])),
    earlierRuns: marks.flatMap((mark) => ('labels' in mark ? [] : mark.runId)),
  };
}
