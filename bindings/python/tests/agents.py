"""Agents with scripted models. Each call is one turn in a process of its own:

agents.py FRAMEWORK FOLDER [ANSWER] prints {"text": ...} or {"asked": [...]}.
"""

import json
import re
import sys
from pathlib import Path

import runsdk

SCRIPT = """const paid = [];
for (const amount of [5, 500, 600])
  paid.push(await (amount > 100 ? refund_large : refund)({ amount }).catch((error) => error.code));
return paid;"""


def next_call(results):
    """The model sends its script, and goes on with a run while it is told to."""
    if not results:
        return {"code": SCRIPT}
    advice = re.search(r'\{"resume.*\}', results[-1])
    return advice and json.loads(advice[0])


def refunds(folder):
    def refund(amount: int) -> int:
        """Refund an order."""
        with (folder / "refunds").open("a") as book:
            book.write(f"{amount} ")
        return amount

    return refund


def summaries(shown):
    return {"asked": [request["summary"] for request in shown["requests"]]}


def with_pydantic_ai(folder, answer):
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel
    from runsdk.pydantic_ai import CodeToolset, from_tools

    def model(messages, _):
        parts = [part for message in messages for part in message.parts]
        results = [part.content for part in parts if part.part_kind == "tool-return"]
        call = next_call(results)
        return ai.ModelResponse(
            [ai.ToolCallPart("run_code", call) if call else ai.TextPart(results[-1])]
        )

    large = ai.Tool(refunds(folder), name="refund_large", requires_approval=True)
    saved = folder / "messages.json"
    with runsdk.Runtime(
        store=folder / "runs.db", functions=from_tools([refunds(folder), large])
    ) as runtime:
        agent = ai.Agent(
            FunctionModel(model),
            toolsets=[CodeToolset(runtime, principal="user:17")],
            output_type=[str, ai.DeferredToolRequests],
        )
        if answer is None:
            result = agent.run_sync("Refund the orders")
        else:
            history = ai.ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
            answers = ai.DeferredToolResults(approvals={history[-1].parts[0].tool_call_id: answer})
            result = agent.run_sync(message_history=history, deferred_tool_results=answers)
    saved.write_bytes(result.all_messages_json())
    if isinstance(result.output, str):
        return {"text": result.output}
    return summaries(*result.output.metadata.values())


def graph_of(tool, checkpointer, plan=next_call):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    def think(state):
        results = [message.content for message in state["messages"] if message.type == "tool"]
        planned = plan(results) or []
        # The same ids each time, as some models give.
        calls = [
            {"name": "run_code", "args": args, "id": f"call{place}"}
            for place, args in enumerate([planned] if isinstance(planned, dict) else planned)
        ]
        reply = AIMessage("", tool_calls=calls) if calls else AIMessage(results[-1])
        return {
            "messages": [GenericFakeChatModel(messages=iter([reply])).invoke(state["messages"])]
        }

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([tool]))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition)
    return graph.add_edge("tools", "think").compile(checkpointer=checkpointer)


def with_langgraph(folder, answer):
    from langchain_core.tools import tool
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.types import Command
    from runsdk.langgraph import code_tool, from_tools

    tools = [tool(name)(refunds(folder)) for name in ("refund", "refund_large")]
    functions = from_tools(tools, approval=["refund_large"])
    with (
        runsdk.Runtime(store=folder / "runs.db", functions=functions) as runtime,
        SqliteSaver.from_conn_string(str(folder / "graph.db")) as saver,
    ):
        given = {"messages": ["Refund the orders"]} if answer is None else Command(resume=answer)
        state = graph_of(code_tool(runtime), saver).invoke(
            given, {"configurable": {"thread_id": "1"}}
        )
    if "__interrupt__" in state:
        return summaries(state["__interrupt__"][0].value)
    return {"text": state["messages"][-1].content}


if __name__ == "__main__":
    framework, folder, *answer = sys.argv[1:]
    turn = {"pydantic_ai": with_pydantic_ai, "langgraph": with_langgraph}[framework]
    print(json.dumps(turn(Path(folder), json.loads(answer[0]) if answer else None)))
