"""A runtime as one tool of Pydantic AI, and its tools as host functions. See docs/frameworks.md."""

import asyncio
import base64
import dataclasses
import inspect
import operator
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

try:
    import pydantic_ai as ai
    from pydantic_ai.messages import ToolCallPart, ToolReturnPart
    from pydantic_ai.tools import GenerateToolJsonSchema
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
except ImportError as error:
    raise ImportError("runsdk.pydantic_ai needs the package pydantic-ai-slim") from error
from pydantic_core import SchemaValidator, core_schema

from . import _agents
from ._call import current_call
from ._code_tool import ChatAnswer, CodeTool, CodeToolOptions, ConversationOptions
from ._core_schemas import Node, around, core_schema_of, inline_keys, rewrite
from ._errors import OutcomeUnknown, RunsdkError, ScriptError
from ._functions import Effect, HostFunction, ToolOptions
from ._inputs import Input, checked_by
from ._outcome import Event
from ._runtime import Runtime

__all__ = ["CodeToolset", "ScriptEvent", "from_tools"]

_Context = ai.RunContext[Any]
_DEFAULT_TIMEOUT_MS = 600_000
_FAILURES = (ai.ModelRetry, ai.ToolFailed)


def from_tools(
    tools: Iterable[ai.Tool[Any] | Callable[..., Any]],
    *,
    effects: Mapping[str, Effect] | None = None,
    **options: Unpack[ToolOptions],
) -> dict[str, HostFunction]:
    """They get the agent's RunContext. What needs approval there pauses the script.

    `effects` gives the effect of tools by name. That of any other is "write".
    """
    wrapped = [tool if isinstance(tool, ai.Tool) else ai.Tool(tool) for tool in tools]
    own = _agents.options_by_name([tool.name for tool in wrapped], effects, options)
    return {tool.name: _function_of(tool, own[tool.name]) for tool in wrapped}


def _without_prose(part: Any) -> Any:
    if isinstance(part, dict):
        prose = {key for key in ("title", "description") if isinstance(part.get(key), str)}
        return {key: _without_prose(member) for key, member in part.items() if key not in prose}
    return list(map(_without_prose, part)) if isinstance(part, list) else part


def _core_schema_of(tool: ai.Tool[Any]) -> Node | None:
    """None if the tool's schema is not the one that its function's signature gives."""
    seen: list[Node] = []

    # A tool shows its core schema only to the generator of its JSON Schema.
    class Watching(GenerateToolJsonSchema):
        def generate(self, schema: Any, mode: Any = "validation") -> Any:
            seen.append(schema)
            return super().generate(schema, mode)

    try:
        twin = ai.Tool(
            tool.function_schema.function,
            name=tool.name,
            takes_ctx=tool.takes_ctx,
            docstring_format=tool.docstring_format,
            schema_generator=Watching,
        )
    except Exception:
        return None
    ours, theirs = (_without_prose(one.function_schema.json_schema) for one in (twin, tool))
    return seen[0] if ours == theirs else None


def _without_forced_downloads(node: Node, config: Node) -> Node:
    """Only the application may let a file's URL reach private addresses."""

    def reset(file: ai.FileUrl) -> ai.FileUrl:
        file.force_download = False
        return file

    is_file = node["type"] == "dataclass" and issubclass(node["cls"], ai.FileUrl)
    return around("after", reset, node) if is_file else node


class _ToolInput(Input):
    def check(self, value: Any, where: str, *, refuse_unknown_keys: bool) -> Any:
        """A validator of the tool's parameters may raise the same failures as the tool."""
        try:
            return super().check(value, where, refuse_unknown_keys=refuse_unknown_keys)
        except _FAILURES as failure:
            raise ScriptError("TOOL_ERROR", failure.message) from failure


def _input_of(tool: ai.Tool[Any]) -> Input:
    schema = tool.function_schema
    # `Tool.from_schema` checks nothing.
    if getattr(schema.validator, "title", None) == "any":
        return Input(core_schema_of(dict[str, Any]), schema.json_schema)
    # The fields of a lone model are the tool's, though the validator puts it under its name.
    name = schema.single_arg_name
    then = None if name is None else operator.itemgetter(name)
    if (core := _core_schema_of(tool)) is None:
        return _ToolInput(checked_by(schema.validator.validate_python), schema.json_schema, then)
    return _ToolInput(rewrite(inline_keys(core), _without_forced_downloads), then=then)


def _result_type_of(tool: ai.Tool[Any]) -> Any:
    returns = _agents.return_type_of(tool.function_schema.function)
    if typing.get_origin(returns) is ai.ToolReturn:
        return typing.get_args(returns)[0]
    choices = (returns, *typing.get_args(returns))
    is_wrapped = any((typing.get_origin(one) or one) is ai.ToolReturn for one in choices)
    return Any if is_wrapped else returns


def _function_of(tool: ai.Tool[Any], options: ToolOptions) -> HostFunction:
    if tool.prepare is not None:
        problem = f"the tool {tool.name} has `prepare`, which cannot hide it from a script"
        raise RunsdkError("INVALID_OPTION", problem)
    schema = tool.function_schema

    async def attempt(arguments: dict[str, Any], approved: bool) -> Any:
        call = current_call()
        names: Any = {"tool_name": tool.name, "tool_call_id": call.idempotency_key}
        context = call.context
        if isinstance(context, ai.RunContext):
            context = dataclasses.replace(context, **names, tool_call_approved=approved)
        if tool.args_validator is not None:
            checked = tool.args_validator(context, **arguments)
            await checked if inspect.isawaitable(checked) else None
        async with asyncio.timeout(tool.timeout):
            result = await schema.call(arguments, context)
        if isinstance(result, _FAILURES):
            raise result
        value = result.return_value if isinstance(result, ai.ToolReturn) else result
        return _agents.unless_mcp_error(value)

    async def run(checked: Any) -> Any:
        arguments = {schema.single_arg_name: checked} if schema.single_arg_name else checked
        try:
            try:
                return await attempt(arguments, tool.requires_approval)
            except ai.ApprovalRequired as required:
                details = {"confirm": True, "metadata": required.metadata}
                if current_call().ask(f"May {tool.name} go on?", details) is not True:
                    raise ScriptError("APPROVAL_DENIED", f"{tool.name} was denied") from None
                return await attempt(arguments, True)
        except _FAILURES as failure:
            raise ScriptError("TOOL_ERROR", failure.message) from failure
        except TimeoutError as late:
            raise OutcomeUnknown from late

    if tool.timeout is not None and tool.timeout * 1000 > _DEFAULT_TIMEOUT_MS:
        options = {"timeout_ms": int(tool.timeout * 1000), **options}
    return _agents.ToolFunction(
        run,
        _input_of(tool),
        _result_type_of(tool),
        description=tool.description or "",
        approval=tool.requires_approval,
        group="pydantic-ai" if tool.sequential else "",
        **options,
    )


@dataclasses.dataclass(kw_only=True)
class ScriptEvent(ai.CustomEvent):
    """Comes in the agent's stream of events for each of a script's."""

    event: Event


class CodeToolset(AbstractToolset[Any]):
    """One tool that runs scripts in `runtime`, which needs a store. A pause defers its call.

    `options` are those of each run. `identify` gives more of them, such as `principal` and `scope`,
    from the RunContext. `by` is who answers a deferred call that `answered_by` of the
    DeferredToolResults does not name; by default, the principal.
    """

    def __init__(
        self,
        runtime: Runtime,
        *,
        name: str = "run_code",
        by: str | None = None,
        identify: Callable[[_Context], _agents.Identity] | None = None,
        **options: Unpack[ConversationOptions],
    ) -> None:
        self._runtime, self._name, self._by = runtime, name, by
        self._options, self._identify = options, identify

    @property
    def id(self) -> str:
        return self._name

    async def get_tools(self, ctx: _Context) -> dict[str, ToolsetTool[Any]]:
        await self._end_denied(ctx)
        code = CodeTool(self._runtime, **self._in_conversation(ctx))
        definition = ai.ToolDefinition(
            name=self._name,
            description=code.description,
            parameters_json_schema=code.input_schema,
            # A script may use the variables of the one before it in the same message.
            sequential=True,
        )
        validator = SchemaValidator(core_schema.dict_schema())
        tool = ToolsetTool(
            toolset=self, tool_def=definition, max_retries=3, args_validator=validator
        )
        return {self._name: tool}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: _Context, tool: ToolsetTool[Any]
    ) -> object:
        self._refuse_unseen_turns(ctx)
        # Pydantic AI shows `answered_by` to a tool only here.
        by = getattr(ctx, "_answered_by", None) or self._by
        result = await self._tool_for(ctx).call(
            tool_args,
            idempotency_key=self._key_of(ctx, ctx.tool_call_id, tool_args),
            answer=ChatAnswer(True, by) if ctx.tool_call_approved else None,
            show=True,
        )
        if result.mistake:
            raise ai.ModelRetry(result.text)
        if result.awaits_answer and result.resume and not ctx.tool_call_approved:
            raise ai.ApprovalRequired(metadata=_agents.shown(result))
        files = [
            ai.BinaryContent(base64.b64decode(one.data), media_type=one.media_type)
            for one in result.attachments
        ]
        return [result.text, *files] if files else result.text

    def _options_for(self, ctx: _Context) -> CodeToolOptions:
        identity = self._identify(ctx) if self._identify else {}
        return _agents.options_of(self._options, identity, {"context": ctx})

    def _in_conversation(self, ctx: _Context) -> CodeToolOptions:
        options = self._options_for(ctx)
        options["conversation"] = options.get("conversation") or ctx.conversation_id or ""
        return options

    def _tool_for(self, ctx: _Context) -> CodeTool:
        async def tell(event: Event) -> None:
            await ctx.emit(ScriptEvent(event=event))

        options = _agents.with_listener(self._in_conversation(ctx), tell)
        parts = (part for message in ctx.messages for part in message.parts)
        # The conversation's id names the session, so the results are read only for their labels.
        results = (part.content for part in parts if isinstance(part, ToolReturnPart))
        options["history"] = [_agents.history_text(one, is_own=False) for one in results]
        options["new_session"] = ""
        return CodeTool(self._runtime, **options)

    def _refuse_unseen_turns(self, ctx: _Context) -> None:
        """The provider adds turns that the messages lack, and the model may copy from those."""
        policy = self._runtime._options["policy"]
        may_use_labels = policy == "callback" or re.search("[lL]abels?':", repr(policy))
        if not may_use_labels or _agents.keeps_labels(self._runtime, self._options_for(ctx)):
            return
        for name, value in (ctx.model_settings or {}).items():
            is_link = name.endswith(("_previous_response_id", "_conversation_id"))
            if is_link and value not in (None, "auto"):
                problem = f"with {name}, the labels of earlier turns are not in the messages"
                advice = "give CodeToolset the option `conversation` in every turn"
                raise RunsdkError("INVALID_OPTION", f"{problem}; {advice}")

    def _key_of(self, ctx: _Context, call_id: str | None, arguments: dict[str, Any]) -> str:
        # Some models use an id again.
        parts = (part for message in ctx.messages for part in message.parts)
        uses = sum(
            isinstance(part, ToolCallPart) and part.tool_call_id == call_id for part in parts
        )
        principal = self._options_for(ctx).get("principal")
        return _agents.key_of(
            arguments, "pydantic-ai", ctx.conversation_id, call_id, uses, principal
        )

    async def _end_denied(self, ctx: _Context) -> None:
        """The framework answers a denied call itself. Its requests would wait for ever, and the
        model would not learn what the script had done by then."""
        parts = [part for message in ctx.messages[-2:] for part in message.parts]
        calls = {part.tool_call_id: part for part in parts if isinstance(part, ToolCallPart)}
        for part in parts:
            if not isinstance(part, ToolReturnPart) or part.outcome != "denied":
                continue
            if part.tool_call_id not in calls:
                continue
            code, arguments = self._tool_for(ctx), calls[part.tool_call_id].args_as_dict()
            key = self._key_of(ctx, part.tool_call_id, arguments)
            run_id = (await code.inspect(arguments, idempotency_key=key)).run_id
            if run_id is None or run_id in str(part.content):
                continue
            no = ChatAnswer(False, part.answered_by or self._by, cancel=True)
            result = await code.call(arguments, idempotency_key=key, answer=no)
            part.content = f"{part.content}\n{run_id}: {result.text}"
