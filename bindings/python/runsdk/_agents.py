"""What the adapters for agent frameworks share. See docs/frameworks.md."""

import hashlib
import inspect
import json
import typing
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import Any, Unpack

import pydantic

from ._code_tool import CodeResult, CodeToolOptions, ConversationOptions
from ._errors import RunsdkError, ScriptError
from ._functions import Effect, FunctionOptions, HostFunction, ToolOptions
from ._inputs import Input
from ._options import StartOptions
from ._outcome import Event
from ._runtime import Runtime
from ._signature import ToolSignature

Identity = StartOptions | ConversationOptions
"""What an adapter's `identify` gives."""

SESSION_LINE = "Session: chat_"
"""Begins the line by which the core names the session in a result."""


class ToolFunction(HostFunction):
    """A framework's tool. `run` gets one object as `given` has checked it, and nothing else."""

    def __init__(
        self,
        run: Callable[[Any], Awaitable[Any]],
        given: Input,
        returns: Any,
        **options: Unpack[FunctionOptions],
    ) -> None:
        super().__init__(run, **options)
        self.signature = ToolSignature(given, returns)


def check_names(option: str, names: Iterable[str], tools: Collection[str]) -> None:
    """An option for a misspelt name would otherwise be ignored."""
    if stray := set(names) - set(tools):
        raise RunsdkError("INVALID_OPTION", f"{option} names {min(stray)}, which is no tool here")


def options_by_name(
    tools: Collection[str], effects: Mapping[str, Effect] | None, options: ToolOptions
) -> dict[str, Any]:
    """The options of each converted tool."""
    effects = effects or {}
    check_names("effects", effects, tools)
    return {name: {"effect": effects.get(name, "write"), **options} for name in tools}


def return_type_of(function: Callable[..., Any]) -> Any:
    try:
        hints = typing.get_type_hints(getattr(function, "func", function), include_extras=True)
    except (NameError, TypeError):
        return Any
    return hints.get("return", Any)


def unless_mcp_error(result: Any) -> Any:
    """A tool that passes on the result of an MCP server may report its failure only there."""
    fields = result
    if type(result).__name__ == "CallToolResult" and isinstance(result, pydantic.BaseModel):
        fields = result.model_dump(by_alias=True)
    if not isinstance(fields, dict) or fields.get("isError") is not True:
        return result
    if not isinstance(fields.get("content"), list):
        return result
    raise ScriptError("TOOL_ERROR", text_of(fields["content"]) or "the tool failed")


def text_of(content: object) -> str:
    """The text of a message, whose content is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))


def history_text(content: object, *, is_own: bool) -> str:
    """The text of a tool's result, for the option `history`.

    Any tool's result may add labels. Only the code tool's own may name the session, or a web page
    that another tool has fetched could put the conversation into a stranger's session.
    """
    text = text_of(content)
    return text if is_own else text.replace(SESSION_LINE, "Session  chat_")


def key_of(arguments: Mapping[str, Any], *place: object) -> str:
    """The idempotency key of a tool call. `place` is the same each time that the call is repeated.

    Stored runs have these keys, so the formula must not change.
    """
    return hashlib.sha256(repr([*place, arguments.get("code") or None]).encode()).hexdigest()


def shown(result: CodeResult) -> dict[str, Any]:
    """The requests of a call that was made with `show`, as data that a framework can store."""
    requests = json.loads(result.requests_json or "[]")
    return {
        "run_id": result.run_id,
        "requests": [{"details": None, "plan": None} | one for one in requests],
    }


def options_of(*layers: Mapping[str, Any]) -> CodeToolOptions:
    """Merges options. A later layer replaces what an earlier layer has."""
    merged = {name: value for layer in layers for name, value in layer.items()}
    return typing.cast("CodeToolOptions", merged)


def keeps_labels(runtime: Runtime, options: Mapping[str, Any]) -> bool:
    """Whether labels last without the texts of the earlier results.

    A session does not suffice. It belongs to one principal, and without a store a restart ends it.
    """
    return bool(options.get("conversation")) and runtime._has_store


def with_listener(options: CodeToolOptions, tell: Callable[[Event], object]) -> CodeToolOptions:
    """Adds the framework's listener to the application's."""

    async def on_event(event: Event) -> None:
        for listener in (tell, options.get("on_event")):
            if listener is not None and inspect.isawaitable(told := listener(event)):
                await told

    return {**options, "on_event": on_event}
