"""A runtime as one tool of LangGraph, and its tools as host functions. See docs/frameworks.md."""

import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any, Unpack

try:
    from langchain_core.messages import AIMessage
    from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
    from langgraph.errors import GraphInterrupt
    from langgraph.prebuilt import ToolRuntime
    from langgraph.types import interrupt
except ImportError as error:
    raise ImportError("runsdk.langgraph needs: pip install 'runsdk[langgraph]'") from error
import pydantic

from . import _agents
from ._blocking import blocking
from ._errors import RunsdkError, ScriptError
from ._functions import HostFunction
from ._options import StartOptions
from ._outcome import Outcome
from ._runtime import Runtime

__all__ = ["code_tool", "from_tools"]


def from_tools(
    tools: Iterable[BaseTool], *, approval: Collection[str] = ()
) -> dict[str, HostFunction]:
    """`approval` names those that pause the script. No middleware sees the calls inside one."""
    functions = {tool.name: _function_of(tool, tool.name in approval) for tool in tools}
    if stray := set(approval) - set(functions):
        raise RunsdkError("INVALID_OPTION", f"approval names {min(stray)}, which is no tool here")
    return functions


class _Checked(dict[str, Any]):
    """The arguments as the tool will see them. It makes them itself, of `given`."""

    given: dict[str, Any]


def _function_of(tool: BaseTool, approval: bool) -> HostFunction:
    model: Any = tool.tool_call_schema
    whole: Any = tool.get_input_schema()
    is_json = isinstance(model, dict)
    if not is_json and set(whole.model_fields) - set(model.model_fields):
        problem = f"the tool {tool.name} takes injected arguments, which only a graph can give"
        raise RunsdkError("INVALID_OPTION", problem)

    def validate(given: Any) -> _Checked:
        checked = _Checked(pydantic.TypeAdapter(dict[str, Any]).validate_python(given))
        if not is_json:
            made, fields = whole.model_validate(given), whole.model_fields
            names = [name for name in fields if name in made.model_fields_set]
            checked = _Checked({fields[name].alias or name: getattr(made, name) for name in names})
        checked.given = given
        return checked

    async def run(arguments: _Checked) -> Any:
        # With the graph's own entries, an `interrupt` in the tool would take an answer of ours.
        config = var_child_runnable_config.get() or {}
        kept = {k: v for k, v in config.get("configurable", {}).items() if k[:8] != "__pregel"}
        var_child_runnable_config.set({**config, "configurable": kept})
        try:
            return await tool.ainvoke(arguments.given)
        except ToolException as error:
            raise ScriptError("TOOL_ERROR", str(error)) from error

    schema = model if is_json else whole.model_json_schema()
    return _agents.ToolFunction(
        run, validate, schema, {}, description=tool.description, approval=approval
    )


def code_tool(
    runtime: Runtime,
    *,
    name: str = "run_code",
    by: str | None = None,
    identify: Callable[[RunnableConfig], StartOptions] | None = None,
    **options: Unpack[StartOptions],
) -> BaseTool:
    """One tool that runs scripts in `runtime`, which needs a store. A pause is an `interrupt`.

    `options` are those of each run. `identify` gives more of them, such as `principal` and `scope`,
    from the config. `by` is who answers with True or False; by default, the principal.
    """
    ours = runtime

    # LangGraph knows this parameter by its name and its type.
    async def call(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
        # A sibling's interrupt cancels this task, and the run must outlast that.
        given: StartOptions = {"on_stop": "interrupt", **options}
        given |= identify(runtime.config) if identify else {}
        given = _agents.lend(given, runtime, lambda event: runtime.stream_writer({"runsdk": event}))
        where = runtime.config.get("configurable", {})
        place = [where.get("thread_id"), where.get("checkpoint_ns"), runtime.tool_call_id]
        try:
            step = _agents.Step(ours, given, arguments, ["langgraph", *place])
            if step.search:
                return step.found()
            outcome = await step.advance()
            return await _ask(step, outcome, by) if _is_alone(runtime) else _agents.report(outcome)
        except RunsdkError as error:
            if error.code in _agents.MISTAKES:
                raise ToolException(error.message) from error
            raise

    return StructuredTool(
        name=name,
        description=_agents.describe(ours, options),
        args_schema=_agents.PARAMETERS,
        coroutine=call,
        func=blocking(call),
        handle_tool_error=True,
    )


def _is_alone(runtime: ToolRuntime[Any, Any]) -> bool:
    """The calls of a node share its answers, in any order, so one of several must not ask."""
    state = runtime.state
    fields = state.values() if isinstance(state, dict) else getattr(state, "__dict__", {}).values()
    for messages in [state, *fields]:
        for message in reversed(messages) if isinstance(messages, list) else ():
            calls = message.tool_calls if isinstance(message, AIMessage) else []
            if any(call["id"] == runtime.tool_call_id for call in calls):
                return len(calls) == 1
    return not isinstance(state, list) or len(state) == 1


async def _ask(step: _agents.Step, outcome: Outcome, by: str | None) -> str:
    """Each time that the node runs, its interrupts get their old answers again, in order.

    So each pause takes one answer, which counts only while the run is in that pause. For the same
    reason no answer may raise: it would do so for ever.
    """
    for pause in itertools.count(step.pause):
        if outcome.status != "paused" or not outcome.requests or pause > outcome.usage.pauses:
            break
        shown = _agents.shown(outcome)
        try:
            while not isinstance(answer := interrupt(shown), bool | list):
                shown = {**shown, "error": "resume with True, False or a list of decisions"}
        except GraphInterrupt:
            # Nobody was asked in a pause that is over, and their answer now would count for that.
            if pause < outcome.usage.pauses:
                break
            raise
        if pause < outcome.usage.pauses:
            continue
        decisions = step.decisions(outcome, answer, by) if isinstance(answer, bool) else answer
        try:
            outcome = await step.resume(outcome, decisions)
        except RunsdkError as error:
            return f"The answer was not taken: {error.message}\n{_agents.report(outcome)}"
    return _agents.report(outcome)
