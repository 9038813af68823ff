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
  type FunctionOptions,
  type Functions,
  hostFunction,
  type HostFunction,
  type JsonSchema,
  RunsdkError,
  ScriptError,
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

/** The options of a host function that a tool has no word for. */
type ToolOptions = Pick<FunctionOptions<never>, (typeof TOOL_OPTIONS)[number]>;

const TOOL_OPTIONS = [
  'unknownKeys',
  'timeoutMs',
  'maxValues',
  'labels',
  'secret',
  'idempotent',
  'repeatable',
  'version',
  'group',
] as const;

export interface FromToolsOptions<Tools extends ToolSet> {
  /** As the option of an agent, which does not see the calls inside a script. */
  toolApproval?: { [Name in keyof Tools]?: Approval };
  /** By default, each is a `write`. */
  effects?: { [Name in keyof Tools]?: Effect };
  /** Further options of each function, such as `timeoutMs`, `unknownKeys`, `labels` and `secret`. */
  options?: { [Name in keyof Tools]?: ToolOptions };
  /** As that of an agent, for the tools whose `description` is a function. */
  toolsContext?: CodeToolOptions['toolsContext'];
}

async function situation(name: string, { contextSchema }: Tool): Promise<Situation> {
  type Lent = Pick<CodeToolOptions, 'toolsContext' | 'runtimeContext'> & Partial<Situation>;
  const call = currentCall<Lent | undefined>();
  const { messages = [], toolsContext = {}, runtimeContext } = call.context ?? {};
  const given = ownMember(toolsContext, name);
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

/** The JSON Schema that the SDK makes of a Standard Schema, which it cannot for every kind. */
function convertedBySdk(given: FlexibleSchema): object {
  // It does not say where a validator renames keys, so the keys are left to the validator.
  return { ...(asSchema<unknown>(given).jsonSchema as object), 'x-runsdk-keys': true };
}

function schemaOf(name: string, given: FlexibleSchema | undefined): StandardSchema | JsonSchema {
  // The SDK's own conversion would close objects that allow any key, and refuses a Date.
  if (given !== undefined && '~standard' in given) {
    const own = given['~standard'] as StandardSchema['~standard'] &
      Record<'vendor' | 'jsonSchema', unknown>;
    const standard = {
      vendor: own.vendor,
      source: given,
      jsonSchema: own.jsonSchema ?? { input: () => convertedBySdk(given) },
      validate: (value: unknown) => own.validate(value ?? {}),
    };
    return { '~standard': standard };
  }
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

/** A tool of an MCP server reports a failure in its result, and the SDK hands that on as it is. */
function unlessMcpError(name: string, result: unknown): unknown {
  const { isError, content, structuredContent } = Object(result) as Record<string, unknown>;
  if (isError !== true || !Array.isArray(content)) return result;
  const texts = content.flatMap((block) => (Object(block) as { text?: string }).text ?? []);
  if (texts.length === 0)
    texts.push(structuredContent ? JSON.stringify(structuredContent) : 'it failed');
  throw new ScriptError('TOOL_ERROR', `${name}: ${texts.join('\n').slice(0, 4000)}`);
}

function ownMember<Member>(
  members: Partial<Record<string, Member>>,
  name: string,
): Member | undefined {
  return Object.hasOwn(members, name) ? members[name] : undefined;
}

/** Stands for a context that is not known yet. In a text, `context.user.name` is `<user.name>`. */
function placeholder(path: string[] = []): unknown {
  const text = (): string => `<${path.join('.') || 'context'}>`;
  return new Proxy(() => placeholder(path), {
    get(_, key) {
      if (key === Symbol.toPrimitive || key === 'toJSON') return text;
      return typeof key === 'string' ? placeholder([...path, key]) : undefined;
    },
  });
}

/** A function is declared once, for all the calls that will be made with any context. */
function descriptionOf({ description, title }: Tool, context: unknown): string | undefined {
  if (typeof description !== 'function') return description ?? title;
  if (context !== undefined) return description({ context });
  for (const standIn of [undefined, placeholder()]) {
    try {
      return description({ context: standIn });
    } catch {
      // It needs more of the context than that.
    }
  }
  return title;
}

/** Their `needsApproval` is asked when a script calls them. */
export function fromTools<Tools extends ToolSet>(
  tools: Tools,
  {
    toolApproval = {},
    effects = {},
    options = {},
    toolsContext = {},
    ...others
  }: FromToolsOptions<Tools> = {},
): Functions {
  // A rule that is given in a way that we do not read would be no rule.
  const stray = Object.keys({ ...toolApproval, ...effects, ...options }).find(
    (name) => !Object.hasOwn(tools, name),
  );
  if (typeof toolApproval !== 'object' || stray !== undefined)
    throw new RunsdkError(
      'INVALID_OPTION',
      `toolApproval, effects and options go by the names of the tools${stray ? `, and there is no ${stray}` : ''}`,
    );
  const unknown = [
    ...Object.keys(others),
    ...Object.values(options)
      .flatMap((given) => Object.keys(given ?? {}))
      .filter((key) => !(TOOL_OPTIONS as readonly string[]).includes(key)),
  ];
  if (unknown.length > 0)
    throw new RunsdkError('INVALID_OPTION', `fromTools has no option ${unknown.join(' or ')}`);
  const convert = (name: string, tool: Tool): HostFunction => {
    const { execute } = tool;
    if (execute === undefined)
      throw new RunsdkError(
        'INVALID_OPTION',
        `the tool ${name} has no execute, so no script can call it`,
      );
    const approval = ownMember<Approval>(toolApproval, name);
    return hostFunction({
      ...ownMember<ToolOptions>(options, name),
      ...{ isTool: true },
      description: descriptionOf(tool, ownMember(toolsContext, name)),
      effect: ownMember<Effect>(effects, name),
      inputSchema: schemaOf(name, tool.inputSchema) as StandardSchema,
      outputSchema: tool.outputSchema && declaredOnly(tool.outputSchema),
      approval:
        (approval ?? tool.needsApproval)
          ? async (input) => judge(tool, approval, input, await situation(name, tool))
          : false,
      run: async (input) =>
        unlessMcpError(name, await lastOf(await execute(input, await situation(name, tool)))),
    });
  };
  return Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, convert(name, tool)]),
  );
}

/** The SDK does not hold a result to its schema either. */
function declaredOnly(given: FlexibleSchema): StandardSchema {
  const own = ('~standard' in given ? given['~standard'] : {}) as Record<string, unknown>;
  const standard = {
    vendor: own.vendor,
    source: given,
    jsonSchema: own.jsonSchema ?? { output: () => asSchema(given).jsonSchema },
    validate: (value: unknown) => ({ value }),
  };
  return { '~standard': standard };
}
