import asyncio
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import pydantic
import pydantic_ai as ai
import pytest
import runsdk
import runsdk.langgraph
import runsdk.pydantic_ai
from langchain_core.tools import InjectedToolArg, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic_ai.models.function import FunctionModel

AGENTS = Path(__file__).with_name("agents.py")
graph_of = runpy.run_path(str(AGENTS))["graph_of"]
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def turn(tmp_path):
    def take(framework, *answer):
        environment = {**os.environ, "PYTHONPATH": str(Path(runsdk.__file__).parents[1])}
        command = [sys.executable, AGENTS, framework, tmp_path, *map(json.dumps, answer)]
        return json.loads(subprocess.check_output(command, env=environment, timeout=120))

    return take


@pytest.fixture
def stored(tmp_path):
    with runsdk.Runtime(store=tmp_path / "runs.db") as opened:
        yield opened


def asked(amount):
    return {"asked": [f"refund_large(amount: {amount})"]}


def test_pydantic_ai_defers_each_pause_and_goes_on_in_a_new_process(turn, tmp_path, stored):
    assert turn("pydantic_ai") == asked(500)
    first = (tmp_path / "messages.json").read_bytes()
    assert turn("pydantic_ai", True) == asked(600)
    # As from a page that sends its answer twice.
    (tmp_path / "messages.json").write_bytes(first)
    assert turn("pydantic_ai", True) == asked(600)
    assert turn("pydantic_ai", True) == {"text": "Completed. Result: [5,500,600]"}
    assert (tmp_path / "refunds").read_text() == "5 500 600 "
    assert len(stored.runs_sync()) == 1


def test_a_denial_in_pydantic_ai_ends_the_run(turn, tmp_path, stored):
    turn("pydantic_ai")
    assert re.search(
        "denied.*refund at line 3 took effect", turn("pydantic_ai", False)["text"], re.S
    )
    assert stored.pending_sync() == []
    assert (tmp_path / "refunds").read_text() == "5 "


def test_a_langgraph_node_finds_its_run_each_time_that_it_is_executed(turn, tmp_path, stored):
    assert turn("langgraph") == asked(500)
    assert turn("langgraph", True) == asked(600)
    assert turn("langgraph", False)["text"].startswith(
        'Completed. Result: [5,500,"APPROVAL_DENIED"]'
    )
    assert (tmp_path / "refunds").read_text() == "5 500 "
    assert len(stored.runs_sync()) == 1


def test_pydantic_ai_tools_keep_their_context_checks_and_approvals(stored):
    def greet(ctx: ai.RunContext[str], times: int = 1) -> str:
        if times < 0:
            raise ai.ModelRetry("not so few")
        if times > 2 and not ctx.tool_call_approved:
            raise ai.ApprovalRequired
        return ctx.deps * times

    code = """const fate = (times) => greet({ times }).catch((error) => error.code);
    return [await greet(), await fate("x"), await fate(-1), await fate(3)]"""
    calls = iter([{"search": "greet"}, {"resume": "run_none@1"}, {"code": code}])

    def model(messages, _):
        call = next(calls, None)
        return ai.ModelResponse([ai.ToolCallPart("run_code", call) if call else ai.TextPart("end")])

    stored.add(runsdk.pydantic_ai.from_tools([greet]))
    toolset = runsdk.pydantic_ai.CodeToolset(stored, identify=lambda ctx: {"principal": ctx.deps})
    agent = ai.Agent(
        FunctionModel(model), toolsets=[toolset], output_type=[str, ai.DeferredToolRequests]
    )
    paused = agent.run_sync("go", deps="a")
    assert stored.pending_sync()[0].principal == "a"
    answers = paused.output.build_results(approve_all=True)
    done = agent.run_sync(
        message_history=paused.all_messages(), deferred_tool_results=answers, deps="a"
    )
    found, mistake, result = (m.parts[0].content for m in done.all_messages()[2::2])
    assert "times?: number }): Promise<string>" in " ".join(found.split())
    assert "there is no run" in mistake
    assert result == 'Completed. Result: ["a","INVALID_ARGUMENTS","TOOL_ERROR","aaa"]'
    with pytest.raises(runsdk.RunsdkError, match="prepare"):
        runsdk.pydantic_ai.from_tools([ai.Tool(greet, prepare=lambda *_: None)])


def test_langgraph_streams_events_and_takes_decisions_of_any_kind(stored):
    @tool
    def nosy() -> str:
        """Takes an answer that is not its own, if it can."""
        return interrupt("anything")

    @tool
    def picky(n: int) -> int:
        """Refuses."""
        raise ToolException("not that one")

    stored.add(runsdk.langgraph.from_tools([nosy, picky]))
    stored.add({"which": lambda: runsdk.current_call().ask("Which?")})
    code = """const fate = (call) => call.catch((error) => error.code);
    return [await which(), await fate(nosy()),
            await fate(picky({ n: 1 })), await fate(picky({}))]"""
    graph = graph_of(
        runsdk.langgraph.code_tool(stored),
        InMemorySaver(),
        lambda results: None if results else {"code": code},
    )

    async def main():
        told = [
            part async for part in graph.astream({"messages": ["go"]}, THREAD, stream_mode="custom")
        ]
        assert [part["runsdk"].kind for part in told] == ["call", "request"]
        answer = {"request_id": told[1]["runsdk"].request.id, "action": "answer", "value": "b"}
        return await graph.ainvoke(Command(resume=[answer]), THREAD)

    result = asyncio.run(main())["messages"][-1].content
    assert result == 'Completed. Result: ["b","HOST_ERROR","TOOL_ERROR","INVALID_ARGUMENTS"]'


def test_an_old_answer_in_langgraph_never_settles_a_later_pause(stored):
    paid = []
    stored.add({"pay": runsdk.HostFunction(paid.append, approval=True)})
    plan = lambda results: None if results else {"code": "await pay(1); await pay(2)"}  # noqa: E731
    graph = graph_of(runsdk.langgraph.code_tool(stored), InMemorySaver(), plan)
    graph.invoke({"messages": ["go"]}, THREAD)
    stored.decide_sync(stored.pending_sync()[0].approve("someone in the inbox"))
    state = graph.invoke(Command(resume=True), THREAD)
    assert (paid, state["__interrupt__"][0].value["requests"][0]["summary"]) == (
        [1],
        "pay(object: 2)",
    )


def test_a_langchain_tool_that_only_a_graph_can_call_is_refused():
    @tool
    def private(user: Annotated[str, InjectedToolArg]) -> str:
        """Takes what no model may give."""
        return user

    with pytest.raises(runsdk.RunsdkError, match="injected"):
        runsdk.langgraph.from_tools([private])
    with pytest.raises(runsdk.RunsdkError, match="no tool here"):
        runsdk.langgraph.from_tools([], approval=["misspelt"])


def test_pydantic_ai_streams_events_and_tells_calls_with_one_id_apart(stored):
    running, most = [], []

    async def work() -> None:
        running.append(1)
        await asyncio.sleep(0.01)
        most.append(len(running))
        running.pop()

    def model(messages, _):
        call = ai.ToolCallPart("run_code", {"code": "await Promise.all([work(), work()])"}, "same")
        return ai.ModelResponse([call if len(messages) < 4 else ai.TextPart("end")])

    async def main():
        agent = ai.Agent(FunctionModel(model), toolsets=[runsdk.pydantic_ai.CodeToolset(stored)])
        events = []
        async with agent.iter("go") as run:
            async for node in run:
                if agent.is_call_tools_node(node):
                    async with node.stream(run.ctx) as stream:
                        events += [event async for event in stream]
        return [e.event.number for e in events if isinstance(e, runsdk.pydantic_ai.ScriptEvent)]

    stored.add(runsdk.pydantic_ai.from_tools([ai.Tool(work, sequential=True)]))
    assert asyncio.run(main()) == [1, 2, 3, 4, 1, 2, 3, 4]
    assert most == [1, 1, 1, 1]


def test_pydantic_ai_takes_a_yes_for_what_is_left_of_a_pause(stored):
    def model(messages, _):
        code = "return Promise.all([1, 2].map((n) => pay(n).catch(() => 'no')))"
        if len(messages) > 1:
            return ai.ModelResponse([ai.TextPart(messages[-1].parts[0].content)])
        return ai.ModelResponse([ai.ToolCallPart("run_code", {"code": code})])

    stored.add({"pay": runsdk.HostFunction(lambda n: n, approval=True)})
    toolsets = [runsdk.pydantic_ai.CodeToolset(stored)]
    agent = ai.Agent(
        FunctionModel(model), toolsets=toolsets, output_type=[str, ai.DeferredToolRequests]
    )
    paused = agent.run_sync("go")
    stored.decide_sync(stored.pending_sync()[0].deny("a"))
    answers = paused.output.build_results(approve_all=True)
    done = agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers)
    assert done.output.startswith('Completed. Result: ["no",2]')


def test_parallel_calls_in_langgraph_ask_one_at_a_time_and_survive_a_bad_answer(stored):
    paid = []

    def plan(results):
        if not results:
            return [{"code": "await pay(5)"}, {"code": "await pay(9000)"}]
        return json.loads(re.search(r"\{.*\}", results[-2])[0]) if len(results) < 4 else None

    stored.add({"pay": runsdk.HostFunction(paid.append, approval=True)})
    graph = graph_of(runsdk.langgraph.code_tool(stored), InMemorySaver(), plan)

    def shown(given):
        value = graph.invoke(given, THREAD)["__interrupt__"][0].value
        return value["requests"][0]["summary"], "error" in value

    assert shown({"messages": ["go"]}) == ("pay(object: 5)", False)
    assert shown(Command(resume="yes")) == ("pay(object: 5)", True)
    assert shown(Command(resume=True)) == ("pay(object: 9000)", False)
    graph.invoke(Command(resume=False), THREAD)
    assert (paid, stored.pending_sync()) == ([5], [])


def test_a_langchain_tool_gets_what_the_person_was_shown(stored):
    class Order(pydantic.BaseModel):
        cents: Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)]

    @tool(args_schema=Order)
    def pay(cents: int) -> int:
        """Pays."""
        return cents

    stored.add(runsdk.langgraph.from_tools([pay], approval=["pay"]))
    paused = stored.run_sync("return pay({ cents: 5 })")
    assert paused.requests[0].arguments == {"cents": 500}
    assert (
        stored.resume_sync(run_id=paused.run_id, decisions=paused.requests[0].approve()).value
        == 500
    )


def test_a_no_in_langgraph_counts_after_a_pause_that_asked_nobody(tmp_path):
    paid = []
    functions = {"pay": runsdk.HostFunction(paid.append, approval=True)}

    def plan(results):
        if not results:
            return {"code": "await sleep(300); await pay(1)"}
        advice = re.search(r'\{"resume.*\}', results[-1])
        return advice and json.loads(advice[0])

    with runsdk.Runtime(store=tmp_path / "s.db", functions=functions, pause_after_ms=0) as runtime:
        graph = graph_of(runsdk.langgraph.code_tool(runtime), InMemorySaver(), plan)
        graph.invoke({"messages": ["go"]}, THREAD)
        state = graph.invoke(Command(resume=False), THREAD)
    assert "__interrupt__" not in state
    assert ("APPROVAL_DENIED" in state["messages"][-1].content, paid) == (True, [])
