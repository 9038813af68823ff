"""A runtime as one tool of LangGraph, and its tools as host functions. See docs/frameworks.md."""

import contextlib
import inspect
import itertools
import secrets
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, NoReturn, Unpack

try:
    from langchain_core.messages import AIMessage, ToolCall, ToolMessage, convert_to_messages
    from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
    from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
    from langgraph.errors import GraphInterrupt
    from langgraph.prebuilt import ToolRuntime
    from langgraph.types import Command, interrupt
except ImportError as error:
    raise ImportError("runsdk.langgraph needs the package langgraph") from error
import pydantic
from pydantic.json_schema import SkipJsonSchema

from . import _agents
from ._blocking import blocking
from ._call import CURRENT
from ._call_order import CallOrder
from ._code_tool import ChatAnswer, CodeResult, CodeTool, ConversationOptions, apart_from
from ._core_schemas import core_schema_of
from ._errors import RunsdkError, ScriptError
from ._functions import Effect, HostFunction, ToolOptions
from ._inputs import Input
from ._runtime import Runtime
from ._shown import Fields, fields_of

__all__ = ["code_tool", "from_tools"]

_HOW_TO_ANSWER = 'resume with True, False, {"approved": ..., "by": ...} or a list of decisions'
_Content = str | list[dict[str, Any]]

_NOTHING_KEPT = "In this conversation, no variables are kept from one script to the next."


def from_tools(
    tools: Iterable[BaseTool],
    *,
    approval: Collection[str] = (),
    effects: Mapping[str, Effect] | None = None,
    **options: Unpack[ToolOptions],
) -> dict[str, HostFunction]:
    """`approval` names those that pause the script. No middleware sees the calls inside one.

    `effects` gives the effect of tools by name. That of any other is "write".
    """
    named = {tool.name: tool for tool in tools}
    _agents.check_names("approval", approval, named)
    own = _agents.options_by_name(named, effects, options)
    return {name: _function_of(tool, name in approval, own[name]) for name, tool in named.items()}


def _code_of(tool: BaseTool) -> Any:
    return getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run


def _result_type_of(tool: BaseTool) -> Any:
    returns = _agents.return_type_of(_code_of(tool))
    if tool.response_format == "content_and_artifact":
        # A script gets only the content.
        is_pair = typing.get_origin(returns) is tuple
        returns = typing.get_args(returns)[0] if is_pair else Any
    choices = (returns, *typing.get_args(returns))
    is_wrapped = any((typing.get_origin(one) or one) in (ToolMessage, Command) for one in choices)
    return Any if is_wrapped else returns


def _keywords_of(model: Any) -> Fields:
    """What LangChain would pass for a model: its fields, but not its stand-ins for `**kwargs`."""
    fields = fields_of(model) or Fields()
    hidden = {name for name, field in type(model).model_fields.items() if field.exclude}
    hidden |= {"args", "kwargs"}.intersection(fields.defaults)
    members = {name: member for name, member in fields.items() if name not in hidden}
    return Fields(members, spelling=fields.spelling, defaults=fields.defaults)


def _refuse(given: Any) -> NoReturn:
    raise ValueError("the tool does not take this field")


def _without_excluded(tool: BaseTool, model: Any) -> Any:
    """LangChain never passes a field with `exclude=True`, so a script must not think that it does.

    A field that the function has no parameter for is there for the model's validators, and stays.
    """
    excluded = {name: field for name, field in model.model_fields.items() if field.exclude}
    if not excluded:
        return model
    parameters = inspect.signature(_code_of(tool)).parameters
    takes_any = any(one.kind == one.VAR_KEYWORD for one in parameters.values())
    refusal = (pydantic.Field(validate_default=False), pydantic.BeforeValidator(_refuse))
    undeclared: Any = SkipJsonSchema
    refused: dict[str, Any] = {}
    for name, field in excluded.items():
        if name not in parameters and not takes_any:
            continue
        if field.is_required():
            problem = f"the tool {tool.name} requires {name}, but exclude=True keeps it back"
            raise RunsdkError("INVALID_OPTION", problem)
        refused[name] = Annotated[field.annotation, field, *refusal, undeclared()]
    return pydantic.create_model(model.__name__, __base__=model, __doc__=model.__doc__, **refused)


def _input_of(tool: BaseTool) -> Input:
    if isinstance(tool.args_schema, type) and not issubclass(tool.args_schema, pydantic.BaseModel):
        problem = f"the args_schema of the tool {tool.name} is no model of pydantic 2"
        raise RunsdkError("INVALID_OPTION", f"{problem}; import from pydantic, not pydantic.v1")
    declared: Any = tool.tool_call_schema
    if isinstance(declared, dict):
        return Input(core_schema_of(dict[str, Any]), declared)
    whole: Any = tool.get_input_schema()
    if isinstance(tool, Tool) and tool.args_schema is None:
        whole = pydantic.create_model(tool.name, tool_input=(str, ...))
    elif set(whole.model_fields) - set(declared.model_fields):
        problem = f"the tool {tool.name} takes injected arguments, which only a graph can give"
        raise RunsdkError("INVALID_OPTION", problem)
    return Input(core_schema_of(_without_excluded(tool, whole)), then=_keywords_of)


def _without_checks(tool: BaseTool) -> BaseTool:
    """A copy that passes its input on as it is, and raises its errors.

    The tool would check its input again, and so draw new defaults and convert a second time.
    """
    options = {"args_schema": {}, "handle_tool_error": False, "handle_validation_error": False}
    # Bound to the original, which may keep state.
    return tool.model_copy(update={**options, "_run": tool._run, "_arun": tool._arun})


def _function_of(tool: BaseTool, approval: bool, options: ToolOptions) -> HostFunction:
    async def run(arguments: dict[str, Any]) -> Any:
        # With the graph's own entries, an `interrupt` in the tool would take an answer of ours.
        config = var_child_runnable_config.get() or {}
        kept = {k: v for k, v in config.get("configurable", {}).items() if k[:8] != "__pregel"}
        var_child_runnable_config.set({**config, "configurable": kept})
        # Bare arguments that look like a tool call would be taken for one.
        call = ToolCall(type="tool_call", name=tool.name, args=dict(arguments), id=None)
        try:
            result = await _without_checks(tool).ainvoke(call)
        except ToolException as error:
            raise ScriptError("TOOL_ERROR", str(error)) from error
        if isinstance(result, ToolMessage) and result.status == "error":
            raise ScriptError("TOOL_ERROR", _agents.text_of(result.content))
        return _agents.unless_mcp_error(result)

    return _agents.ToolFunction(
        run,
        _input_of(tool),
        _result_type_of(tool),
        description=tool.description,
        approval=approval,
        **options,
    )


def code_tool(
    runtime: Runtime,
    *,
    name: str = "run_code",
    by: str | None = None,
    identify: Callable[[RunnableConfig], _agents.Identity] | None = None,
    **options: Unpack[ConversationOptions],
) -> BaseTool:
    """One tool that runs scripts in `runtime`, which needs a store. A pause is an `interrupt`.

    `options` are those of each run. `identify` gives more of them, such as `principal` and `scope`,
    from the config. `by` is who answers, unless the answer says so; by default, the principal.
    """
    ours, order, secret = runtime, CallOrder(), secrets.token_hex()

    # LangGraph knows this parameter by its name and its type.
    async def call(runtime: ToolRuntime[Any, Any], **arguments: Any) -> _Content:
        message, call_id = _message_of(runtime), runtime.tool_call_id
        siblings = message.tool_calls if message else []
        step = _step_of(runtime, message)
        order.expect(step, (one["id"] for one in siblings if one["name"] == name))
        async with order.turn(step, call_id):
            return await take_turn(runtime, arguments, secret + step if message else "")

    async def take_turn(
        runtime: ToolRuntime[Any, Any], arguments: dict[str, Any], new_session: str
    ) -> _Content:
        where = runtime.config.get("configurable", {})
        thread = where.get("thread_id")
        # A sibling's interrupt cancels this task, and the run must outlast that.
        defaults = {"on_stop": "interrupt", "conversation": "" if thread is None else str(thread)}
        identity = identify(runtime.config) if identify else {}
        earlier = {"history": list(_history_in(runtime, name)), "new_session": new_session}
        given = _agents.options_of(defaults, options, identity, earlier, {"context": runtime})
        given = _agents.options_of(given, _own_session(where, given))
        given = _agents.with_listener(given, lambda event: runtime.stream_writer({"runsdk": event}))
        place = [thread, where.get("checkpoint_ns"), runtime.tool_call_id]
        tool = CodeTool(ours, **given)
        key = _agents.key_of(arguments, "langgraph", *place)
        result = await tool.call(arguments, idempotency_key=key, show=True)
        if result.mistake:
            raise ToolException(result.text)
        result = await _ask(tool, result, by) if _is_alone(runtime) else result
        # The description is fixed before any call, and says that variables persist.
        if result.outcome and not result.outcome.session:
            result.text = f"{_NOTHING_KEPT}\n{result.text}"
        return _content_of(result)

    described = CodeTool(ours, **options, history=[])
    return StructuredTool(
        name=name,
        description=described.description,
        args_schema=described.input_schema,
        coroutine=call,
        func=blocking(call),
        handle_tool_error=True,
    )


def _content_of(result: CodeResult) -> _Content:
    files = [
        {"type": one.type, "base64": one.data, "mime_type": one.media_type}
        | ({"extras": {"filename": one.name or "file.pdf"}} if one.type == "file" else {})
        for one in result.attachments
    ]
    return [{"type": "text", "text": result.text}, *files] if files else result.text


def _own_session(where: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that give an inner graph a session of its own, though it inherits the thread.

    Otherwise parallel subgraphs would overwrite each other's variables. The conversation stays the
    same, so all the graphs of a thread share its labels.
    """
    if given.get("session") or not given.get("conversation"):
        return {}
    apart: dict[str, Any] = {}
    call = CURRENT.get(None)
    if call and isinstance(call.context, ToolRuntime):
        outer = call.context.config.get("configurable", {})
        if outer.get("thread_id") == where.get("thread_id"):
            apart = apart_from(call, given)
    # The last part of the namespace is the node's own task, and the rest leads to its graph.
    if graph := where.get("checkpoint_ns", "").rpartition("|")[0]:
        place = [given["conversation"], apart.get("session"), graph]
        apart["session"] = f"subgraph_{_agents.key_of({}, *place)}"
    return apart


def _messages_in(runtime: ToolRuntime[Any, Any]) -> Iterator[Any]:
    """The members of each list in the state, the newest first, since any may hold the messages."""
    state = runtime.state
    fields = state.values() if isinstance(state, dict) else getattr(state, "__dict__", {}).values()
    for messages in [state, *fields]:
        yield from reversed(messages) if isinstance(messages, list | tuple) else ()


def _history_in(runtime: ToolRuntime[Any, Any], name: str) -> Iterator[str]:
    """The texts of the tool results in the state, oldest first. `name` is the code tool's."""
    called: dict[object, object] = {}
    for message in reversed(list(_messages_in(runtime))):
        if isinstance(message, AIMessage | ToolMessage):
            kind, fields = message.type, vars(message)
        elif isinstance(message, dict):
            kind = "tool" if message.get("role") == "tool" else message.get("type", "")
            fields = message["data"] if isinstance(message.get("data"), dict) else message
        else:
            continue
        if kind == "tool":
            is_own = (fields.get("name") or called.get(fields.get("tool_call_id"))) == name
            yield _agents.history_text(fields.get("content"), is_own=is_own)
        elif isinstance(calls := fields.get("tool_calls"), list):
            each = (one for one in calls if isinstance(one, dict))
            called |= {one.get("id"): one.get("function", one).get("name") for one in each}


def _message_of(runtime: ToolRuntime[Any, Any]) -> AIMessage | None:
    """The message that made this tool call, if the state has it."""
    for message in _messages_in(runtime):
        if isinstance(message, dict) and message.get("tool_calls"):
            # Any list in the state may hold such a dict, and it need not be a message.
            with contextlib.suppress(ValueError, KeyError, TypeError, NotImplementedError):
                (message,) = convert_to_messages([message])
        calls = message.tool_calls if isinstance(message, AIMessage) else []
        if any(call["id"] == runtime.tool_call_id for call in calls):
            return typing.cast("AIMessage", message)
    return None


def _step_of(runtime: ToolRuntime[Any, Any], message: AIMessage | None) -> str:
    """Text that the tool calls of one message share, and that no other tool call has.

    The ids of messages and calls may repeat in another conversation. The id of a checkpoint does
    not, and a graph without a checkpointer has such ids too.
    """
    if message is None or runtime.execution_info is None:
        return secrets.token_hex()
    return repr([runtime.execution_info.checkpoint_id, message.id, message.tool_calls])


def _is_alone(runtime: ToolRuntime[Any, Any]) -> bool:
    """The calls of a node share its answers, in any order, so one of several must not ask."""
    if message := _message_of(runtime):
        return len(message.tool_calls) == 1
    return not isinstance(runtime.state, list) or len(runtime.state) == 1


def _options_of(answer: object, by: str | None) -> dict[str, Any] | None:
    """What to call the code tool with, for the value that an interrupt was resumed with."""
    match answer:
        case list():
            return {"decisions": answer}
        case bool():
            return {"answer": ChatAnswer(answer, by)}
        case {"approved": bool(approved), **more} if more.keys() <= {"by", "reason"}:
            given: Any = {"by": by, **more}
            if all(isinstance(one, str) for one in more.values()):
                return {"answer": ChatAnswer(approved, **given)}
    return None


async def _ask(tool: CodeTool, result: CodeResult, by: str | None) -> CodeResult:
    """Each time that the node runs, its interrupts get their old answers again, in order.

    So each pause takes one answer, which counts only while the run is in that pause. For the same
    reason no answer may raise: it would do so for ever.
    """
    for pause in itertools.count(result.pause):
        reached = result.outcome.usage.pauses if result.outcome else 0
        if result.status != "paused" or not (result.requests and result.resume) or pause > reached:
            break
        shown = _agents.shown(result)
        try:
            while (said := _options_of(interrupt(shown), by)) is None:
                shown = {**shown, "error": _HOW_TO_ANSWER}
        except GraphInterrupt:
            # Nobody was asked in a pause that is over, and their answer now would count for that.
            if pause < reached:
                break
            raise
        if pause < reached:
            continue
        try:
            result = await tool.call({"resume": result.resume}, **said, show=True)
        except RunsdkError as error:
            result.text = f"The answer was not taken: {error.message}\n{result.text}"
            break
    return result
