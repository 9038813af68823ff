"""A runtime as one tool of LangGraph, and its tools as host functions. See docs/frameworks.md."""

import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any, Unpack

try:
    from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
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
from ._outcome import Decision, Event, Outcome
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


def _function_of(tool: BaseTool, approval: bool) -> HostFunction:
    model: Any = tool.tool_call_schema
    whole: Any = tool.get_input_schema()
    is_json = isinstance(model, dict)
    if not is_json and set(whole.model_fields) - set(model.model_fields):
        problem = f"the tool {tool.name} takes injected arguments, which only a graph can give"
        raise RunsdkError("INVALID_OPTION", problem)

    def validate(given: Any) -> dict[str, Any]:
        if is_json:
            return pydantic.TypeAdapter(dict[str, Any]).validate_python(given)
        return {name: value for name, value in model.model_validate(given) if name in given}

    async def run(arguments: dict[str, Any]) -> Any:
        # With the graph's own entries, an `interrupt` in the tool would take an answer of ours.
        config = var_child_runnable_config.get() or {}
        kept = {k: v for k, v in config.get("configurable", {}).items() if k[:8] != "__pregel"}
        var_child_runnable_config.set({**config, "configurable": kept})
        try:
            return await tool.ainvoke(arguments)
        except ToolException as error:
            raise ScriptError("TOOL_ERROR", str(error)) from error

    schema = model if is_json else model.model_json_schema()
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
        def tell(event: Event) -> object:
            runtime.stream_writer({"runsdk": event})
            return (also := options.get("on_event")) and also(event)

        given: StartOptions = {**options, **(identify(runtime.config) if identify else {})}
        given |= {"context": runtime, "on_event": tell}
        where = runtime.config.get("configurable", {})
        place = [where.get("thread_id"), where.get("checkpoint_ns"), runtime.tool_call_id]
        try:
            step = _agents.Step(ours, given, arguments, ["langgraph", *place])
            return step.found() if step.search else _agents.report(await _drive(step, by))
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


async def _drive(step: _agents.Step, by: str | None) -> Outcome:
    """Each time that the node runs, its interrupts get their old answers again, in order.

    So there is one for each pause, and an answer counts only while the run is in that pause.
    """
    outcome = await step.advance()
    for pause in itertools.count(step.pause):
        if outcome.status != "paused" or not outcome.requests or pause > outcome.usage.pauses:
            break
        answer = interrupt(_agents.shown(outcome))
        if pause == outcome.usage.pauses:
            outcome = await step.resume(outcome, _decisions(step, outcome, answer, by))
    return outcome


def _decisions(
    step: _agents.Step, outcome: Outcome, answer: object, by: str | None
) -> list[Decision]:
    if isinstance(answer, bool):
        return step.decisions(outcome, answer, by)
    if isinstance(answer, list):
        return answer
    raise RunsdkError("INVALID_DECISION", "resume with True, False or a list of decisions")
