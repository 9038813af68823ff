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
from langchain_core.messages import ToolMessage
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from mcp.types import CallToolResult, TextContent
from pydantic_ai.models.function import FunctionModel

AGENTS = Path(__file__).with_name("agents.py")
graph_of = runpy.run_path(str(AGENTS))["graph_of"]
THREAD = {"configurable": {"thread_id": "1"}}
NEW_FATE = ["New variables, from script-1:", "  fate: Function"]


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
    assert turn("pydantic_ai", True) == {
        "text": "Completed. Result: [5,500,600]\n"
        "New variables, from script-1:\n  paid: number[] (length 3)"
    }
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
    assert result.splitlines() == [
        'Completed. Result: ["a","INVALID_ARGUMENTS","TOOL_ERROR","aaa"]',
        *NEW_FATE,
    ]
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
        lambda results: None if results else {"code": code, "check": False},
    )

    async def main():
        told = [
            part async for part in graph.astream({"messages": ["go"]}, THREAD, stream_mode="custom")
        ]
        assert [part["runsdk"].kind for part in told] == ["call", "request"]
        answer = {"request_id": told[1]["runsdk"].request.id, "action": "answer", "value": "b"}
        return await graph.ainvoke(Command(resume=[answer]), THREAD)

    result = asyncio.run(main())["messages"][-1].content
    assert result.splitlines() == [
        'Completed. Result: ["b","HOST_ERROR","TOOL_ERROR","INVALID_ARGUMENTS"]',
        *NEW_FATE,
    ]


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


def deciders_in(runtime):
    receipts = [one for one in runtime.receipts_sync() if one["kind"] == "decision"]
    return [(one["details"]["by"], one["result"]) for one in receipts]


def test_each_answer_in_langgraph_can_name_its_person(stored):
    stored.add({"pay": runsdk.HostFunction(lambda n: n, approval=True)})
    code = "await pay(1); await pay(2); return pay(3).catch((error) => error.message)"
    tool = runsdk.langgraph.code_tool(stored, by="desk")
    graph = graph_of(tool, InMemorySaver(), lambda results: None if results else {"code": code})
    graph.invoke({"messages": ["go"]}, THREAD)
    for wrong in ({"approved": "no"}, {"approved": True, "user": "bea"}):
        assert "error" in graph.invoke(Command(resume=wrong), THREAD)["__interrupt__"][0].value
    no = {"approved": False, "by": "cy", "reason": "too much"}
    for answer in ({"approved": True, "by": "bea"}, True, no):
        state = graph.invoke(Command(resume=answer), THREAD)
    assert "too much" in state["messages"][-1].content
    assert deciders_in(stored) == [("bea", "approve"), ("desk", "approve"), ("cy", "deny")]


def test_each_answer_in_pydantic_ai_can_name_its_person(stored):
    def model(messages, _):
        ticket = re.search(r'\{"resume.*\}', str(messages[-1].parts[0].content))
        call = ticket[0] if ticket else {"code": "await pay(1); await pay(2)"}
        goes_on = ticket or len(messages) == 1
        return ai.ModelResponse(
            [ai.ToolCallPart("run_code", call) if goes_on else ai.TextPart(".")]
        )

    stored.add({"pay": runsdk.HostFunction(lambda n: n, approval=True)})
    toolsets = [runsdk.pydantic_ai.CodeToolset(stored, by="desk")]
    agent = ai.Agent(
        FunctionModel(model), toolsets=toolsets, output_type=[str, ai.DeferredToolRequests]
    )
    result = agent.run_sync("go")
    for yes, person in ((True, "bea"), (False, "cy")):
        call = result.output.approvals[0].tool_call_id
        answers = ai.DeferredToolResults(approvals={call: yes}, answered_by={call: person})
        result = agent.run_sync(
            message_history=result.all_messages(), deferred_tool_results=answers
        )
    assert deciders_in(stored) == [("bea", "approve"), ("cy", "deny")]


class Parcel(pydantic.BaseModel):
    grams: int


@pytest.mark.parametrize("adapter", ["langgraph", "pydantic_ai"])
def test_converted_tools_take_effects_and_keep_their_return_types(runtime, adapter):
    def parcels() -> list[Parcel]:
        """Lists."""
        return [{"grams": 5, "cost": 1}]

    def drop() -> int:
        """Drops."""
        return 1

    from_tools = getattr(runsdk, adapter).from_tools
    tools = [tool(one) if adapter == "langgraph" else one for one in (parcels, drop)]
    runtime.add(from_tools(tools, effects={"parcels": "read"}))
    outcome = runtime.run_sync("return [await parcels(), await drop()]")
    assert outcome.value == [[{"grams": 5}], 1]
    assert [call.effect for call in outcome.calls] == ["read", "write"]
    assert "grams" in runtime.check_sync("(await parcels())[0].gram").problems[0].message
    with pytest.raises(runsdk.RunsdkError, match="effects names parcel,"):
        from_tools(tools, effects={"parcel": "read"})


def test_a_langchain_tool_is_declared_by_what_a_script_gets_of_it(runtime, value_of):
    @tool(response_format="content_and_artifact")
    def pair() -> tuple[str, bytes]:
        """Has an artifact."""
        return "content", b"artifact"

    class Count(BaseTool):
        def _run(self) -> int:
            return 1

    runtime.add(runsdk.langgraph.from_tools([pair, Count(name="count", description="Counts.")]))
    assert value_of("return [await pair(), await count()]") == ["content", 1]
    assert re.findall("Promise<(.*)>", runtime.types()) == ["number", "string"]


def test_tool_failed_is_passed_on_from_a_validator_and_as_a_result(value_of):
    def refuse(order):
        raise ai.ToolFailed("no such order")

    def find(order: Annotated[str, pydantic.AfterValidator(refuse)]) -> str:
        return order

    def pay() -> str:
        return ai.ToolFailed("no funds")

    source = """const fate = (call) => call.catch((error) => `${error.code} ${error.message}`);
    return [await fate(find({ order: 'a' })), await fate(pay())]"""
    said = value_of(source, functions=runsdk.pydantic_ai.from_tools([find, pay]))
    assert said == ["TOOL_ERROR no such order", "TOOL_ERROR no funds"]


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


@pytest.mark.parametrize("takes_any_key", [False, True])
def test_arguments_that_look_like_a_tool_call_are_not_taken_for_one(stored, takes_any_key):
    def refund(order_id: str, amount: int, **others) -> list:
        """Refunds."""
        return [order_id, amount]

    schema = {"args_schema": {"type": "object"}} if takes_any_key else {}
    tools = [StructuredTool.from_function(refund, **schema)]
    options = {"approval": ["refund"], "unknown_keys": "drop"}
    stored.add(runsdk.langgraph.from_tools(tools, **options))
    paused = stored.run_sync("""return refund({ order_id: 'A-1', amount: 1, type: 'tool_call',
        id: 'x', args: { order_id: 'B-2', amount: 99999 } })""")
    done = stored.resume_sync(run_id=paused.run_id, decisions=paused.requests[0].approve())
    assert done.value == ["A-1", 1]


def test_each_kind_of_langchain_tool_runs_with_its_state_and_its_callbacks(stored):
    class Counter(BaseTool):
        name: str = "count"
        description: str = "Counts."
        total: int = 0

        def _run(self, by: int = 1, run_manager=None) -> list:
            self.total += by
            return [self.total, run_manager is not None]

    counter = Counter()
    stored.add(runsdk.langgraph.from_tools([counter, Tool("shout", str.upper, "Shouts.")]))
    source = "await count(); return [await count({ by: 2 }), await shout({ tool_input: 'a' })]"
    assert (stored.run_sync(source).value, counter.total) == ([[3, True], "A"], 3)


def test_a_pydantic_ai_tool_gets_the_model_that_the_person_was_shown(stored):
    class Refund(pydantic.BaseModel):
        order_id: str
        amount: int = 0

    def refund(request: Refund) -> list:
        return [request.order_id, request.amount]

    stored.add(runsdk.pydantic_ai.from_tools([ai.Tool(refund, requires_approval=True)]))
    paused = stored.run_sync("return refund({ order_id: 'A-1' })")
    assert paused.requests[0].arguments == {"order_id": "A-1", "amount": 0}
    done = stored.resume_sync(run_id=paused.run_id, decisions=paused.requests[0].approve())
    assert done.value == ["A-1", 0]


@pytest.mark.parametrize(
    ("adapter", "failure"),
    [
        ("langgraph", ToolException("no funds")),
        ("langgraph", ToolMessage("no funds", tool_call_id="x", status="error")),
        ("langgraph", {"isError": True, "content": [{"type": "text", "text": "no funds"}]}),
        ("pydantic_ai", ai.ToolFailed("no funds")),
        ("pydantic_ai", CallToolResult(is_error=True, content=[TextContent(text="no funds")])),
    ],
)
def test_a_tool_that_reports_a_failure_has_not_succeeded(stored, adapter, failure):
    def pay():
        """Pays."""
        if isinstance(failure, Exception):
            raise failure
        return failure

    # With this, LangChain gives the text of an error as the tool's result.
    handling = StructuredTool.from_function(pay, handle_tool_error=True)
    stored.add(getattr(runsdk, adapter).from_tools([handling if adapter == "langgraph" else pay]))
    outcome = stored.run_sync("await pay()")
    assert (outcome.error.code, outcome.calls[0].status) == ("TOOL_ERROR", "failed")
    assert "no funds" in outcome.error.message


def pydantic_ai_conversation(runtime, folder, **options):
    """Gives a function that takes a turn with one script. Only JSON lasts between turns."""
    saved = "[]"

    def say(code):
        nonlocal saved

        def model(messages, _):
            last = messages[-1].parts[-1]
            if last.part_kind == "user-prompt":
                return ai.ModelResponse([ai.ToolCallPart("run_code", {"code": code})])
            return ai.ModelResponse([ai.TextPart(last.content)])

        toolsets = [runsdk.pydantic_ai.CodeToolset(runtime, **options)]
        kinds = [str, ai.DeferredToolRequests]
        agent = ai.Agent(FunctionModel(model), toolsets=toolsets, output_type=kinds)
        history = ai.ModelMessagesTypeAdapter.validate_json(saved)
        result = agent.run_sync("go", message_history=history)
        saved = result.all_messages_json()
        return result.output

    return say


def langgraph_conversation(runtime, folder, **options):
    """The same, with only a checkpoint between turns."""

    def say(code):
        calls = iter([{"code": code}, None])
        with SqliteSaver.from_conn_string(str(folder / "graph.db")) as saver:
            code_tool = runsdk.langgraph.code_tool(runtime, **options)
            graph = graph_of(code_tool, saver, lambda _: next(calls))
            state = graph.invoke({"messages": ["go"]}, {"configurable": {"thread_id": folder.name}})
        return state.get("__interrupt__") or state["messages"][-1].content

    return say


CONVERSATIONS = [pydantic_ai_conversation, langgraph_conversation]


@pytest.mark.parametrize("conversation", CONVERSATIONS)
@pytest.mark.parametrize("ending", ["return data", "throw new Error(data)", "await sleep(1e9)"])
def test_labels_last_for_the_conversation(tmp_path, conversation, ending):
    sent = []
    functions = {
        "read": runsdk.HostFunction(lambda: "salaries", effect="read", labels=["private"]),
        "send": sent.append,
    }
    rule = {"verdict": "deny", "function": "send", "label": "private"}
    policy = {"default": "allow", "rule": [rule]}
    with runsdk.Runtime(store=tmp_path / "runs.db", functions=functions, policy=policy) as runtime:
        say = conversation(runtime, tmp_path, labels=["own"])
        say("await send('hello')")
        assert "salaries" in say(f"const data = await read(); console.log(data); {ending}")
        runtime.prune_sync(older_than_ms=0)
        say("return 1")
        assert "POLICY_DENIED" in say("await send('salaries')")
        last = runtime.runs_sync(newest_first=True)[0]
        assert runtime.get_sync(last.run_id).labels == ["own", "private"]

        (tmp_path / "other").mkdir()
        conversation(runtime, tmp_path / "other")("await send('again')")
    assert sent == ["hello", "again"]


@pytest.fixture
def labelled(stored):
    read = runsdk.HostFunction(lambda: "salaries", effect="read", labels=["private"])
    stored.add({"read": read, "send": lambda: "sent"})
    rule = {"verdict": "deny", "function": "send", "label": "private"}
    stored.set_policy({"default": "allow", "rule": [rule]})
    return stored


def test_a_langgraph_thread_keeps_its_labels_without_its_messages(labelled, tmp_path):
    langgraph_conversation(labelled, tmp_path)("return read()")
    (tmp_path / "graph.db").unlink()
    assert "POLICY_DENIED" in langgraph_conversation(labelled, tmp_path)("return send()")


def say_without_history(runtime, code, options, **run_options):
    def model(messages, _):
        if len(messages) == 1:
            return ai.ModelResponse([ai.ToolCallPart("run_code", {"code": code})])
        return ai.ModelResponse([ai.TextPart(messages[-1].parts[-1].content)])

    toolsets = [runsdk.pydantic_ai.CodeToolset(runtime, **options)]
    return ai.Agent(FunctionModel(model), toolsets=toolsets).run_sync("go", **run_options).output


def test_a_pydantic_ai_conversation_keeps_its_labels_without_its_messages(labelled):
    say_without_history(labelled, "return read()", {}, conversation_id="one")
    for name, said in [("one", "POLICY_DENIED"), ("two", "sent")]:
        assert said in say_without_history(labelled, "return send()", {}, conversation_id=name)


@pytest.mark.parametrize("setting", ["openai_previous_response_id", "openai_conversation_id"])
def test_turns_that_a_provider_keeps_need_an_id_if_the_policy_uses_labels(labelled, setting):
    def send(value="earlier", **options):
        return say_without_history(
            labelled, "return send()", options, model_settings={setting: value}
        )

    say_without_history(labelled, "return read()", {"conversation": "one"})
    assert "POLICY_DENIED" in send(conversation="one")
    with pytest.raises(runsdk.RunsdkError, match=setting):
        send()
    with pytest.raises(runsdk.RunsdkError, match=setting):
        send(session="one")
    assert "sent" in send("auto")
    labelled.set_policy({"default": "allow"})
    assert "sent" in send()


@pytest.mark.parametrize("conversation", CONVERSATIONS)
def test_what_a_framework_is_given_of_a_pause_has_no_secret(stored, tmp_path, conversation):
    stored.add({"pay": runsdk.HostFunction(lambda card: 0, approval=True, secret=["card"])})
    events = []
    say = conversation(stored, tmp_path, on_event=events.append)
    waiting = repr(say("await pay(['hu', 'sh'].join(''))")) + repr(events)
    assert "'card': '[secret]'" in waiting
    assert "hush" not in waiting
    assert not any(b"hush" in file.read_bytes() for file in tmp_path.glob("graph.db*"))
