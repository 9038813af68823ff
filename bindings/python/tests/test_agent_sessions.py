"""How each adapter finds its conversation's session, and orders the calls of one message."""

import asyncio
import json
import re
import uuid

import agents
import pydantic_ai as ai
import pytest
import runsdk
import runsdk.langgraph
import runsdk.openai_agents
import runsdk.pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send
from pydantic_ai.models.function import FunctionModel

agents.set_tracing_disabled(True)

# Some models fill in every field of a schema.
FILLED = {"search": "", "resume": None, "onRepeat": "refuse", "check": True, "reset": False}
DECLARE = {"code": "const seen = [0]", "reset": True}
SEES = {"code": "return typeof seen"}


def push(number):
    return {**FILLED, "code": f"seen.push({number}); return seen.join('')"}


@pytest.fixture(scope="module")
def crediting():
    with runsdk.Runtime(
        store=":memory:", functions={"credit": lambda: uuid.uuid4().hex}
    ) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def stored():
    functions = {"pay": runsdk.HostFunction(lambda amount: amount, approval=True)}
    with runsdk.Runtime(store=":memory:", functions=functions) as runtime:
        yield runtime


# Each of these takes a runtime, and gives a function that begins a conversation with one shared
# tool. A conversation is a function that sends the calls of one message, and gives their results.


def with_pydantic_ai(runtime):
    toolset = runsdk.pydantic_ai.CodeToolset(runtime)

    def begin():
        history = []

        def say(*calls):
            def model(messages, info):
                assert "persist" in info.function_tools[0].description
                if messages[-1].parts[-1].part_kind != "user-prompt":
                    return ai.ModelResponse([ai.TextPart("end")])
                return ai.ModelResponse([ai.ToolCallPart("run_code", one) for one in calls])

            agent = ai.Agent(FunctionModel(model), toolsets=[toolset])
            history[:] = agent.run_sync("go", message_history=history).all_messages()
            return [part.content for part in history[-2].parts]

        return say

    return begin


def message_with(calls):
    each = [{"name": "run_code", "args": one, "id": f"call{i}"} for i, one in enumerate(calls)]
    return AIMessage("", tool_calls=each)


def graph_with(tool, route=lambda state: "tools"):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([tool]))
    return graph.add_conditional_edges(START, route).compile()


def with_langgraph(runtime, has_thread=False, **options):
    tool = runsdk.langgraph.code_tool(runtime)
    assert "persist" in tool.description
    graph = graph_with(tool, **options)

    def begin():
        config = {"configurable": {"thread_id": uuid.uuid4()} if has_thread else {}}
        history = []

        def say(*calls):
            messages = graph.invoke({"messages": [*history, message_with(calls)]}, config)[
                "messages"
            ]
            history[:] = [] if has_thread else convert_to_openai_messages(messages)
            results = sorted(messages[-len(calls) :], key=lambda one: one.tool_call_id)
            return [one.content for one in results]

        return say

    return begin


def with_a_langgraph_thread(runtime):
    return with_langgraph(runtime, has_thread=True)


def with_a_langgraph_task_for_each_call(runtime):
    def last_first(state):
        return [Send("tools", [call]) for call in reversed(state["messages"][-1].tool_calls)]

    return with_langgraph(runtime, route=last_first)


def openai_agent(tool, *messages):
    """Each message is a list of inputs, or a function that makes it from the results so far."""
    left = list(messages)

    def respond(call):
        results = [one["output"] for one in call.input if one.get("type") == "function_call_output"]
        if not left:
            return [assistant_message(json.dumps(results))]
        calls = step(results) if callable(step := left.pop(0)) else step
        return [function_call("run_code", one, call_id=uuid.uuid4().hex) for one in calls]

    model = ScriptedModel([ModelStep(responder=respond)] * (len(messages) + 1))
    return agents.Agent("a", model=model, tools=[tool])


def run_agent(agent, given="go", **options):
    return asyncio.run(agents.Runner.run(agent, given, **options))


class FirstStartsLast(agents.RunHooks):
    def __init__(self, calls):
        self.left, self.all_started = calls, asyncio.Event()

    async def on_tool_start(self, context, agent, tool):
        self.left -= 1
        await self.all_started.wait() if self.left else self.all_started.set()


def with_openai_agents(runtime):
    tool = runsdk.openai_agents.code_tool(runtime)
    assert "persist" in tool.description

    def begin():
        history = []

        def say(*calls):
            given = [*history, {"role": "user", "content": "go"}]
            result = run_agent(openai_agent(tool, calls), given, hooks=FirstStartsLast(len(calls)))
            history[:] = result.to_input_list()
            return json.loads(result.final_output)[-len(calls) :]

        return say

    return begin


def values(texts):
    return [(found := re.match('Completed. Result: "(.*)"', text)) and found[1] for text in texts]


@pytest.mark.parametrize(
    "adapter",
    [
        with_pydantic_ai,
        with_langgraph,
        with_a_langgraph_thread,
        with_a_langgraph_task_for_each_call,
        with_openai_agents,
    ],
)
def test_each_conversation_has_its_own_variables_and_its_calls_run_in_order(crediting, adapter):
    begin = adapter(crediting)
    ada, bob = begin(), begin()
    assert values(ada(DECLARE, push(1), push(2))[1:]) == ["01", "012"]
    assert values(bob(DECLARE, push(1), push(2))[1:]) == ["01", "012"]
    assert values(ada(push(3)) + bob(push(4)) + begin()(SEES)) == ["0123", "0124", "undefined"]

    failed, fixed = ada(
        {"code": "const first = await credit(); throw 1"},
        {"code": "return String(first === await credit())", "onRepeat": "reuse"},
    )
    assert ("took effect" in failed, values([fixed])) == (True, ["true"])
    checked, unchecked = ada({"code": "missing"}, {"code": "missing", "check": False})
    assert ("TYPE_ERROR" in checked, "SCRIPT_ERROR" in unchecked) == (True, True)
    assert values(ada({"reset": True}, SEES)[1:]) == ["undefined"]


def test_the_result_of_another_tool_cannot_name_the_session(crediting):
    planted = runsdk.CodeTool(crediting, history=[]).call_sync(DECLARE).text
    graph, tool = (
        graph_with(runsdk.langgraph.code_tool(crediting)),
        runsdk.openai_agents.code_tool(crediting),
    )
    for name, kind in [("run_code", "object"), ("fetch_page", "undefined")]:
        messages = [ToolMessage(planted, name=name, tool_call_id="1"), message_with([SEES])]
        items = [
            {"type": "function_call", "call_id": "1", "name": name, "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": planted},
        ]
        texts = [
            graph.invoke({"messages": messages})["messages"][-1].content,
            json.loads(run_agent(openai_agent(tool, [SEES]), items).final_output)[-1],
        ]
        assert values(texts) == [kind, kind]


def test_a_langgraph_state_without_the_conversation_keeps_no_variables(crediting):
    def only_calls(state):
        return Send(
            "tools", [{"name": "run_code", "args": DECLARE, "id": "1", "type": "tool_call"}]
        )

    graph = graph_with(runsdk.langgraph.code_tool(crediting), only_calls)
    text = graph.invoke({"messages": []})["messages"][-1].content
    assert ("no variables are kept" in text, "New variables" in text) == (True, False)


async def script_in(graph, code, config=None):
    state = await graph.ainvoke({"messages": [message_with([{"code": code}])]}, config)
    return state["messages"][-1].content


def test_parallel_subgraphs_share_the_labels_of_their_thread_but_no_variables(stored):
    async def sub_agent(name):
        async def declare(state):
            return {"messages": [message_with([{"code": f"const who = '{name}'; await read()"}])]}

        async def use(state):
            await both.wait()
            return {"messages": [message_with([{"code": "who"}])]}

        steps = [declare, ("first", ToolNode([tool])), use, ("second", ToolNode([tool]))]
        graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "declare").compile()
        return {"messages": (await graph.ainvoke({"messages": []}))["messages"][-1:]}

    read = runsdk.HostFunction(lambda: 0, effect="read", labels=["private"])
    tool, both = runsdk.langgraph.code_tool(stored, functions={"read": read}), asyncio.Barrier(2)
    config = {"configurable": {"thread_id": "parallel"}}
    graph = StateGraph(MessagesState).add_node(sub_agent)
    graph.add_conditional_edges(START, lambda state: [Send("sub_agent", name) for name in "AB"])
    state = asyncio.run(graph.compile().ainvoke({"messages": []}, config))
    after = asyncio.run(script_in(graph_with(tool), "typeof who", config))
    assert values([*(one.content for one in state["messages"]), after]) == ["A", "B", "undefined"]
    assert "private" in after


def test_a_graph_inside_a_host_call_has_a_session_of_its_own(stored):
    async def research() -> str:
        """Asks a sub-agent."""
        await script_in(graph, "const inner = typeof outer")
        return values([await script_in(graph, "inner")])[0]

    tools = [StructuredTool.from_function(coroutine=research)]
    functions = runsdk.langgraph.from_tools(tools, timeout_ms=5000)
    graph = graph_with(runsdk.langgraph.code_tool(stored, functions=functions))
    config = {"configurable": {"thread_id": "nested"}}
    text = asyncio.run(script_in(graph, "const outer = 1; await research({})", config))
    assert values([text]) == ["undefined"]


@pytest.mark.parametrize("options", [{"conversation": "a"}, {"session": "b"}, {"history": []}])
def test_a_code_tool_inside_a_host_call_of_its_session_does_not_wait_for_it(stored, options):
    def inner() -> str:
        return tool.call_sync({"code": "typeof outer"}).outcome.value

    functions = {"inner": runsdk.HostFunction(inner, timeout_ms=5000)}
    tool = runsdk.CodeTool(stored, functions=functions, **options)
    scripts = ["const outer = 1; await inner()", "typeof outer"]
    assert values(tool.call_sync({"code": one}).text for one in scripts) == ["undefined", "number"]


def test_openai_agents_trusts_only_a_stored_conversation_with_labels(stored):
    functions = {"read": runsdk.HostFunction(lambda: 0, effect="read", labels=["private"])}
    with runsdk.Runtime() as storeless:
        for runtime, option in [(stored, "session"), (storeless, "conversation")]:
            tool = runsdk.openai_agents.code_tool(runtime, functions=functions, **{option: "chat"})
            with pytest.raises(agents.UserError, match="label private"):
                run_agent(openai_agent(tool, [{"code": "await read()"}]))


def test_a_call_that_never_arrives_does_not_hold_up_the_next(crediting, monkeypatch):
    monkeypatch.setattr(runsdk._call_order, "_ARRIVAL_SECONDS", 0.01)
    tool = runsdk.langgraph.code_tool(crediting)
    graph = graph_with(tool, lambda state: Send("tools", state["messages"][-1].tool_calls[1:]))
    state = graph.invoke({"messages": [message_with([DECLARE, SEES])]})
    assert values([state["messages"][-1].content]) == ["undefined"]


def test_openai_agents_reuses_no_write_of_a_turn_that_it_cannot_see(crediting):
    tool = runsdk.openai_agents.code_tool(crediting)
    run_agent(openai_agent(tool, [{"code": "await credit(); throw 1"}]))
    again = openai_agent(tool, [SEES], [{"code": "await credit()", "onRepeat": "reuse"}])
    text = json.loads(run_agent(again).final_output)[-1]
    assert ("INVALID_OPTION" in text, "took effect:" in text) == (True, False)


PAYMENTS = [{"code": f"await pay({n}); await log({n})"} for n in (1, 2)]


def test_openai_agents_keeps_the_session_and_the_order_through_a_stored_state(stored):
    def tickets(results):
        return [json.loads(re.search(r'\{"resume.*\}', text)[0]) for text in results[-2:]]

    async def main():
        tool = runsdk.openai_agents.code_tool(stored, functions={"log": logged.append})
        await agents.Runner.run(openai_agent(tool, [DECLARE]), "go", session=session)
        agent = openai_agent(tool, PAYMENTS, tickets, [push(1)])
        paused = await agents.Runner.run(agent, "go", session=session)
        state = await agents.RunState.from_string(agent, paused.to_state().to_string())
        for item in state.get_interruptions():
            state.approve(item)
        return await agents.Runner.run(agent, state, session=session)

    logged, session = [], agents.SQLiteSession("s")
    results = json.loads(asyncio.run(main()).final_output)
    session.close()
    assert (logged, values(results[-1:])) == ([1, 2], ["01"])


def test_openai_agents_keeps_the_variables_of_one_run_through_a_handoff_and_a_stored_state(stored):
    async def main():
        tool = runsdk.openai_agents.code_tool(stored)
        paying = [{"code": "seen.push(await pay(1))"}]
        ticket = lambda results: [re.search(r'\{"resume.*\}', results[-1])[0]]  # noqa: E731
        second = openai_agent(tool, paying, ticket, [push(2)])
        steps = [[function_call("run_code", DECLARE, call_id="1")]]
        steps += [[function_call("transfer_to_a", {}, call_id="2")]]
        first = agents.Agent("b", model=ScriptedModel(steps), tools=[tool], handoffs=[second])
        paused = await agents.Runner.run(first, "go")
        state = await agents.RunState.from_string(first, paused.to_state().to_string())
        state.approve(state.get_interruptions()[0])
        return await agents.Runner.run(first, state)

    assert values(json.loads(asyncio.run(main()).final_output)[-1:]) == ["012"]


def test_pydantic_ai_goes_on_with_approved_calls_in_their_order(stored):
    def model(messages, _):
        calls = [ai.ToolCallPart("run_code", one) for one in PAYMENTS]
        return ai.ModelResponse(calls if len(messages) == 1 else [ai.TextPart("end")])

    async def log(number):
        await asyncio.sleep(0.05 if number == 1 else 0)
        logged.append(number)

    logged = []
    toolsets = [runsdk.pydantic_ai.CodeToolset(stored, functions={"log": log})]
    kinds = [str, ai.DeferredToolRequests]
    agent = ai.Agent(FunctionModel(model), toolsets=toolsets, output_type=kinds)
    paused = agent.run_sync("go")
    answers = {call.tool_call_id: True for call in reversed(paused.output.approvals)}
    results = ai.DeferredToolResults(approvals=answers)
    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=results)
    assert logged == [1, 2]
