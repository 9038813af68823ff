import {
  asSchema,
  type FlexibleSchema,
  type ModelMessage,
  type Tool,
  type ToolApprovalStatus,
  type ToolSet,
} from 'ai';

import {
  currentCall,
  type Effect,
  type Functions,
  hostFunction,
  type HostFunction,
  type JsonSchema,
  RunsdkError,
  type StandardSchema,
  type Verdict,
} from '../index.ts';
import type { CodeToolOptions } from './code-tool.ts';

/** What a tool gets besides its input. */
interface Situation {
  toolCallId: string;
  messages: ModelMessage[];
  context: unknown;
  toolContext: unknown;
  runtimeContext: unknown;
  abortSignal: AbortSignal;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Each rule has types of its own for these.
type Contexts = Record<'toolContext' | 'runtimeContext', any>;

type Approval =
  | ToolApprovalStatus
  | ((
      input: never,
      options: Situation & Contexts,
    ) => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>);

export interface FromToolsOptions<Tools extends ToolSet> {
  /** As the option of an agent, which does not see the calls inside a script. */
  toolApproval?: { [Name in keyof Tools]?: Approval };
  /** By default, each is a `write`. */
  effects?: { [Name in keyof Tools]?: Effect };
}

async function situation(name: string, { contextSchema }: Tool): Promise<Situation> {
  type Lent = Pick<CodeToolOptions, 'toolsContext' | 'runtimeContext'> & Partial<Situation>;
  const call = currentCall<Lent | undefined>();
  const { messages = [], toolsContext = {}, runtimeContext } = call.context ?? {};
  const given = Object.hasOwn(toolsContext, name) ? toolsContext[name] : undefined;
  const checked = contextSchema && (await asSchema<unknown>(contextSchema).validate?.(given));
  if (checked?.success === false) throw checked.error;
  const context = checked ? checked.value : given;
  const where = {
    toolCallId: call.idempotencyKey,
    messages,
    context,
    toolContext: context,
    runtimeContext,
    abortSignal: call.signal,
  };
  // A rule that found nothing there might allow what it was written to stop.
  const get = (): never => {
    throw new RunsdkError('INVALID_OPTION', 'give codeTool the runtimeContext that this reads');
  };
  return runtimeContext === undefined
    ? Object.defineProperty(where, 'runtimeContext', { get, enumerable: false })
    : where;
}

function schemaOf(name: string, given: FlexibleSchema): StandardSchema | JsonSchema {
  const { jsonSchema, validate } = asSchema<unknown>(given);
  if ('then' in jsonSchema && typeof jsonSchema.then === 'function')
    throw new RunsdkError('INVALID_OPTION', `the schema of the tool ${name} must not be a promise`);
  if (validate === undefined) return jsonSchema as JsonSchema;
  const standard = {
    jsonSchema: { input: () => jsonSchema },
    async validate(value: unknown) {
      const result = await validate(value ?? {});
      if (result.success) return { value: result.value };
      const { issues } = result.error as { issues?: { message: string }[] };
      return { issues: issues ?? [{ message: result.error.message }] };
    },
  };
  return { '~standard': standard };
}

async function judge(
  { needsApproval }: Tool,
  approval: Approval,
  input: unknown,
  where: Situation,
): Promise<Verdict> {
  if (approval === undefined)
    return Boolean(
      typeof needsApproval === 'function' ? await needsApproval(input, where) : needsApproval,
    );
  const status = typeof approval === 'function' ? await approval(input as never, where) : approval;
  const { type = 'approved', reason } =
    typeof status === 'object' ? status : { type: status, reason: undefined };
  if (type === 'approved' || type === 'not-applicable') return false;
  return { verdict: type === 'user-approval' ? 'ask' : 'deny', reason };
}

/** Of a tool that yields, the last value is the result, and each is a step of progress. */
async function lastOf(output: unknown): Promise<unknown> {
  if (!(output instanceof Object && Symbol.asyncIterator in output)) return output;
  let [last, done]: [unknown, number] = [undefined, 0];
  for await (last of output as AsyncIterable<unknown>)
    currentCall().progress({ done: ++done, message: typeof last === 'string' ? last : '' });
  return last;
}

/** Their `needsApproval` is asked when a script calls them. */
export function fromTools<Tools extends ToolSet>(
  tools: Tools,
  { toolApproval = {}, effects = {} }: FromToolsOptions<Tools> = {},
): Functions {
  // A rule that is given in a way that we do not read would be no rule.
  const stray = Object.keys({ ...toolApproval, ...effects }).find(
    (name) => !Object.hasOwn(tools, name),
  );
  if (typeof toolApproval !== 'object' || stray !== undefined)
    throw new RunsdkError(
      'INVALID_OPTION',
      `toolApproval and effects go by the names of the tools${stray ? `, and there is no ${stray}` : ''}`,
    );
  const convert = (name: string, tool: Tool): HostFunction => {
    const { execute, description } = tool;
    if (execute === undefined)
      throw new RunsdkError(
        'INVALID_OPTION',
        `the tool ${name} has no execute, so no script can call it`,
      );
    const approval = Object.hasOwn(toolApproval, name) ? toolApproval[name] : undefined;
    return hostFunction({
      description: typeof description === 'string' ? description : tool.title,
      effect: Object.hasOwn(effects, name) ? effects[name] : undefined,
      inputSchema: schemaOf(name, tool.inputSchema) as StandardSchema,
      outputSchema: tool.outputSchema && declaredOnly(tool.outputSchema),
      approval:
        (approval ?? tool.needsApproval)
          ? async (input) => judge(tool, approval, input, await situation(name, tool))
          : false,
      run: async (input) => lastOf(await execute(input, await situation(name, tool))),
    });
  };
  return Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, convert(name, tool)]),
  );
}

/** The SDK does not hold a result to its schema either. */
function declaredOnly(given: FlexibleSchema): StandardSchema {
  const standard = {
    jsonSchema: { output: () => asSchema(given).jsonSchema },
    validate: (value: unknown) => ({ value }),
  };
  return { '~standard': standard };
}
