"""A runtime as one tool of the OpenAI Agents SDK, and its tools as host functions.

See docs/frameworks.md.
"""

import asyncio
import contextvars
import inspect
import itertools
import json
import secrets
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Unpack

try:
    import agents
    from agents.function_schema import FuncSchema, function_schema
    from agents.tool import get_function_tool_origin, resolve_function_tool_failure_error_function
    from agents.tool_context import ToolContext
except ImportError as error:
    raise ImportError("runsdk.openai_agents needs the package openai-agents") from error
import pydantic_core

from . import _agents
from ._call import current_call
from ._call_order import CallOrder
from ._code_tool import ChatAnswer, CodeResult, CodeTool, CodeToolOptions, ConversationOptions
from ._core_schemas import core_schema_of
from ._errors import OutcomeUnknown, RunsdkError, ScriptError
from ._functions import Effect, HostFunction, ToolOptions
from ._inputs import Input
from ._outcome import ContentBlock
from ._runtime import Runtime

__all__ = ["AgentCodeTool", "code_tool", "from_tools"]

_Context = agents.RunContextWrapper[Any]
_DEFAULT_TIMEOUT_MS = 600_000

_MAY_BE_GONE = (
    "Variables from before the user's latest message may be gone. If one is, compute it again."
)

_HALT: contextvars.ContextVar[Callable[[Exception], None]] = contextvars.ContextVar("runsdk.halt")
"""Cancels the script that is running, and has the code tool raise the exception in the agent."""


def from_tools(
    tools: Iterable[agents.Tool],
    *,
    effects: Mapping[str, Effect] | None = None,
    **options: Unpack[ToolOptions],
) -> dict[str, HostFunction]:
    """The tools keep their approvals, guardrails and timeouts. Disabled tools are left out.

    `effects` gives the effect of tools by name. That of any other is "write".
    """
    converted = {one.tool.qualified_name: one for one in map(_Converted, map(_checked, tools))}
    own = _agents.options_by_name(converted, effects, options)
    return {name: one.function(own[name]) for name, one in converted.items() if one.tool.is_enabled}


def _checked(tool: agents.Tool) -> agents.FunctionTool:
    """Refuses a tool with a guard that could not hold inside a script."""
    if not isinstance(tool, agents.FunctionTool):
        problem = "is no FunctionTool, so no script can call it"
    elif callable(tool.is_enabled):
        problem = "has a function as `is_enabled`, which cannot hide it from a script"
    elif "programmatic" not in (tool.allowed_callers or ["programmatic"]):
        problem = "has `allowed_callers` that leave out programs"
    elif (
        origin := get_function_tool_origin(tool)
    ) and origin.type != agents.ToolOriginType.FUNCTION:
        problem = "is an agent or a tool of an MCP server, whose approvals only the SDK can ask for"
    else:
        return tool
    raise RunsdkError("INVALID_OPTION", f"the tool {tool.name} {problem}")


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _halting(error: Exception) -> Exception:
    """For an exception that would end the agent's run. A script must not catch it and go on."""
    if halt := _HALT.get(None):
        halt(error)
    return error


class _Converted:
    """Calls one tool as the SDK's runner would."""

    def __init__(self, tool: agents.FunctionTool) -> None:
        self.tool = tool
        # A decorated function is called directly, with the checked arguments. The tool would check
        # them again, and so draw new defaults and convert a second time.
        self._function: Any = getattr(tool, "__wrapped__", None)
        self._schema: FuncSchema | None = None
        if self._function is not None:
            self._schema = function_schema(
                self._function, name_override=tool.name, strict_json_schema=False
            )
            ours, theirs = self._schema.params_json_schema, tool.params_json_schema
            if ours.get("properties", {}).keys() != theirs.get("properties", {}).keys():
                problem = (
                    f"the schema of the tool {tool.name} lists other parameters than its function"
                )
                raise RunsdkError("INVALID_OPTION", problem)

    def function(self, options: ToolOptions) -> HostFunction:
        tool, schema = self.tool, self._schema
        if (timeout_ms := int((tool.timeout_seconds or 0) * 1000)) > _DEFAULT_TIMEOUT_MS:
            options = {"timeout_ms": timeout_ms, **options}
        given = Input(core_schema_of(dict[str, Any]), tool.params_json_schema)
        returns: Any = Any
        if schema is not None:
            given = Input(core_schema_of(schema.params_pydantic_model))
            output_type = tool._output_type_adapter
            returns = schema.return_annotation if output_type is None else output_type._type
        approval = self._needs_approval if callable(tool.needs_approval) else tool.needs_approval
        return _agents.ToolFunction(
            self._run, given, returns, description=tool.description, approval=approval, **options
        )

    def _context(self, checked: Any) -> ToolContext[Any]:
        call = current_call()
        # A guard that found no context might allow what it was written to stop.
        if not isinstance(call.context, ToolContext):
            problem = (
                f"the tool {self.tool.name} needs the agent's context, so only code_tool can run it"
            )
            raise RunsdkError("INVALID_OPTION", problem)
        arguments = pydantic_core.to_json(checked, by_alias=True).decode()
        return ToolContext.from_agent_context(
            call.context, call.idempotency_key, tool_name=self.tool.name, tool_arguments=arguments
        )

    async def _needs_approval(self, checked: Any) -> bool:
        ctx = self._context(checked)
        rule: Any = self.tool.needs_approval
        return bool(await _awaited(rule(ctx, json.loads(ctx.tool_arguments), ctx.tool_call_id)))

    async def _run(self, checked: Any) -> Any:
        tool = self.tool
        for before in tool.tool_input_guardrails or ():
            ctx: Any = self._context(checked)
            data = agents.ToolInputGuardrailData(ctx, ctx.agent)
            await _guard(before, data, agents.ToolInputGuardrailTripwireTriggered, "")
        failure = None
        try:
            async with asyncio.timeout(tool.timeout_seconds):
                result = await self._invoke(checked)
        except TimeoutError as late:
            raise OutcomeUnknown from late
        except (RunsdkError, ScriptError, OutcomeUnknown):
            raise
        except Exception as error:
            describe = resolve_function_tool_failure_error_function(tool)
            if describe is None:
                raise _halting(error) from error.__cause__
            if describe is agents.default_tool_error_function:
                raise
            failure, result = error, await _awaited(describe(self._context(checked), error))
        for after in tool.tool_output_guardrails or ():
            ctx = self._context(checked)
            data = agents.ToolOutputGuardrailData(ctx, ctx.agent, result)
            opening = f"{tool.name} has run, but its result is withheld: "
            await _guard(after, data, agents.ToolOutputGuardrailTripwireTriggered, opening)
        if failure is not None:
            raise ScriptError("TOOL_ERROR", str(result)) from failure
        return _agents.unless_mcp_error(result)

    async def _invoke(self, checked: Any) -> Any:
        if self._schema is None:
            ctx = self._context(checked)
            return await self.tool.on_invoke_tool(ctx, ctx.tool_arguments)
        args, keywords = self._schema.to_call_args(checked)
        if self._schema.takes_context:
            args.insert(0, self._context(checked))
        # Calling a coroutine function only makes the coroutine, which then runs on this loop.
        result = await _awaited(await asyncio.to_thread(self._function, *args, **keywords))
        output_type = self.tool._output_type_adapter
        return result if output_type is None else output_type.validate_python(result)


async def _guard(
    guardrail: Any, data: Any, tripwire: Callable[..., Exception], opening: str
) -> None:
    try:
        output = await guardrail.run(data)
    except Exception as error:
        raise _halting(error) from error.__cause__
    if output.behavior["type"] == "reject_content":
        raise ScriptError("TOOL_ERROR", opening + output.behavior["message"])
    if output.behavior["type"] != "allow":
        raise _halting(tripwire(guardrail=guardrail, output=output))


def _notes_in(ctx: _Context) -> list[dict[str, Any]]:
    """What the code tool has noted in this run of the agent, oldest first."""
    names = (f"runsdk_note_{number}" for number in itertools.count())
    texts = (ctx.get_rejection_message(name, name) for name in names)
    return [json.loads(text or "") for text in itertools.takewhile(bool, texts)]


def _add_note(ctx: _Context, agent: Any, **note: object) -> None:
    """RunState has no place for a tool's own data. It does keep rejections, so a note is the
    message with which a made-up call is rejected. No model sees it."""
    name = f"runsdk_note_{len(_notes_in(ctx))}"
    call = {"type": "function_call", "name": name, "call_id": name, "arguments": "{}"}
    item = agents.ToolApprovalItem(agent=agent, raw_item=call, tool_name=name)
    ctx.reject_tool(item, rejection_message=json.dumps(note))


def _run_token(ctx: _Context) -> str:
    """Random text that stands for this run of the agent, in whichever process it goes on."""
    return next((note["token"] for note in _notes_in(ctx) if "token" in note), "")


def _note_answerer(
    state: agents.RunState[Any, Any], interruption: agents.ToolApprovalItem, by: str
) -> None:
    ctx: Any = state._context
    _add_note(ctx, interruption.agent, answered=interruption.call_id, by=by)


def _answerer_of(ctx: _Context, call_id: str) -> str | None:
    notes = reversed(_notes_in(ctx))
    return next((note["by"] for note in notes if note.get("answered") == call_id), None)


def _history_in(ctx: _Context, name: str) -> list[str]:
    """The texts of the tool results in the input of the agent's run. `name` is the code tool's.

    The input has the items of the SDK's session, but not the turns that the provider holds.
    """
    items: list[Any] = [item for item in ctx.turn_input if isinstance(item, dict)]
    called, texts = {}, []
    for item in items:
        if item.get("type") == "function_call":
            called[item.get("call_id")] = item.get("name")
        elif item.get("type") == "function_call_output":
            is_own = called.get(item.get("call_id")) == name
            texts.append(_agents.history_text(item.get("output"), is_own=is_own))
    return texts


class AgentCodeTool(agents.FunctionTool):
    """The tool that `code_tool` makes."""

    def __init__(
        self,
        runtime: Runtime,
        by: str | None,
        identify: Callable[[_Context], _agents.Identity] | None,
        options: CodeToolOptions,
    ) -> None:
        self._runtime, self._by, self._identify, self._options = runtime, by, identify, options
        # A note needs an agent, and the SDK gives `needs_approval` none.
        self._agents: weakref.WeakKeyDictionary[_Context, Any] = weakref.WeakKeyDictionary()
        self._order = CallOrder()
        described = CodeTool(runtime, **_agents.options_of(options, {"history": []}))
        is_named = options.get("conversation") or options.get("session")
        caveat = "" if is_named else f"{_MAY_BE_GONE}\n"
        super().__init__(
            described.name,
            f"{described.description.rstrip()}\n{caveat}",
            described.input_schema,
            self._invoke,
            strict_json_schema=False,
            is_enabled=self._begin_turn,
            needs_approval=self._needs_approval,
        )

    async def inspect(self, interruption: agents.ToolApprovalItem, ctx: _Context) -> CodeResult:
        """What an interruption asks for: see `prompt` and `requests`. `ctx` is the run's."""
        return await self._tool_for(ctx).inspect(interruption.arguments)

    def approve(
        self, state: agents.RunState[Any, Any], interruption: agents.ToolApprovalItem, *, by: str
    ) -> None:
        """Like `state.approve`, and names the person who approved."""
        state.approve(interruption)
        _note_answerer(state, interruption, by)

    def reject(
        self, state: agents.RunState[Any, Any], interruption: agents.ToolApprovalItem, *, by: str
    ) -> None:
        """Like `state.reject`, and names the person who rejected."""
        state.reject(interruption)
        _note_answerer(state, interruption, by)

    def _options_for(self, ctx: _Context) -> CodeToolOptions:
        identity = self._identify(ctx) if self._identify else {}
        earlier = {"history": _history_in(ctx, self.name), "new_session": _run_token(ctx)}
        return _agents.options_of(self._options, identity, earlier, {"context": ctx})

    def _tool_for(self, ctx: _Context) -> CodeTool:
        return CodeTool(self._runtime, **self._options_for(ctx))

    async def _begin_turn(self, ctx: _Context, agent: Any) -> bool:
        self._agents[ctx] = agent
        if not _run_token(ctx):
            _add_note(ctx, agent, token=secrets.token_hex())
        # The SDK answers a rejected call itself, and the run's requests would wait for ever.
        notes = _notes_in(ctx)
        ended = {note.get("ended") for note in notes}
        for note in notes:
            asked = note.get("asked")
            if asked and asked not in ended and ctx.is_tool_approved(self.name, asked) is False:
                no = ChatAnswer(False, _answerer_of(ctx, asked) or self._by, cancel=True)
                await self._tool_for(ctx).call(note["input"], answer=no)
                _add_note(ctx, agent, ended=asked)
        return True

    async def _needs_approval(self, ctx: _Context, arguments: dict[str, Any], call_id: str) -> bool:
        # The SDK asks in the model's order, but starts each call whenever its hooks have returned.
        self._order.expect(token := _run_token(ctx), [call_id])
        result = await self._tool_for(ctx).inspect(arguments)
        if result.awaits_answer:
            self._order.leave(token, call_id)
        if result.awaits_answer and ctx in self._agents:
            _add_note(ctx, self._agents[ctx], asked=call_id, input={"resume": result.resume})
        return result.awaits_answer

    async def _invoke(self, ctx: ToolContext[Any], arguments: str) -> object:
        async with self._order.turn(_run_token(ctx) or object(), ctx.tool_call_id):
            return await self._call(ctx, arguments)

    async def _call(self, ctx: ToolContext[Any], arguments: str) -> object:
        if ctx.is_tool_approved(self.name, "runsdk_no_such_call"):
            problem = "always_approve would approve every function of every later script, unseen"
            raise RunsdkError("INVALID_DECISION", f"{problem}; approve each call, or give a grant")
        approved = ctx.is_tool_approved(self.name, ctx.tool_call_id)
        by = _answerer_of(ctx, ctx.tool_call_id) or self._by
        answer = ChatAnswer(True, by) if approved else None
        options = self._options_for(ctx)
        tool = CodeTool(self._runtime, **options)
        result = await _unless_halted(tool.call(arguments, answer=answer))
        # The SDK does not tell a tool whether the provider or a session holds further turns.
        if result.labels and not _agents.keeps_labels(self._runtime, options):
            problem = f"the result has the label {result.labels[0]}, which a later turn would lose"
            advice = "give the runtime a store, and code_tool or `identify` a `conversation`"
            raise RunsdkError("INVALID_OPTION", f"{problem}; {advice}")
        files = [_output_of(one) for one in result.attachments]
        return [agents.ToolOutputText(text=result.text), *files] if files else result.text


def _output_of(block: ContentBlock) -> object:
    url = f"data:{block.media_type};base64,{block.data}"
    if block.type == "image":
        return agents.ToolOutputImage(image_url=url)
    return agents.ToolOutputFileContent(file_data=url, filename=block.name or "file.pdf")


async def _unless_halted(work: Awaitable[CodeResult]) -> CodeResult:
    errors: list[Exception] = []

    def halt(error: Exception) -> None:
        errors.append(error)
        task.cancel()

    token = _HALT.set(halt)
    task = asyncio.ensure_future(work)
    _HALT.reset(token)
    try:
        return await task
    finally:
        if errors:
            raise errors[0]


def code_tool(
    runtime: Runtime,
    *,
    name: str = "run_code",
    by: str | None = None,
    identify: Callable[[_Context], _agents.Identity] | None = None,
    **options: Unpack[ConversationOptions],
) -> AgentCodeTool:
    """One tool that runs scripts in `runtime`. A pause is an interruption, and needs a store.

    `options` are those of each run. `identify` gives more of them, such as `principal` and `scope`,
    from the RunContextWrapper. The model gets a result that has labels only if one of the two gives
    a `conversation`, and the runtime has a store. `by` is who answers interruptions, unless the
    tool's `approve` or `reject` names someone; by default, the principal.
    """
    return AgentCodeTool(runtime, by, identify, _agents.options_of(options, {"name": name}))
