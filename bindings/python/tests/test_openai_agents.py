"""The adapter for the OpenAI Agents SDK, with the real SDK and a scripted model."""

import asyncio
import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Annotated

import agents
import pydantic
import pytest
import runsdk
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from runsdk.openai_agents import code_tool, from_tools

agents.set_tracing_disabled(True)

Guard = agents.ToolGuardrailFunctionOutput
RESUME = "resume"


def scripted(*plan):
    """Sends each script in turn, or a (tool, arguments), or the last ticket for RESUME. It then
    repeats the last result."""
    left = list(plan)

    def respond(call):
        results = [one["output"] for one in call.input if one.get("type") == "function_call_output"]
        if not left:
            return [assistant_message(results[-1])]
        step = left.pop(0)
        if step == RESUME:
            step = "run_code", re.findall(r'\{"resume.*\}', "\n".join(results))[-1]
        name, arguments = ("run_code", {"code": step}) if isinstance(step, str) else step
        return [function_call(name, arguments, call_id=uuid.uuid4().hex)]

    return ScriptedModel([ModelStep(responder=respond)] * (len(plan) + 1))


def open_shop(folder):
    @agents.function_tool(needs_approval=lambda ctx, arguments, call_id: arguments["amount"] > 100)
    def refund(amount: int) -> int:
        """Refund an order."""
        with (folder / "refunds").open("a") as book:
            book.write(f"{amount} ")
        return amount

    functions = {
        **from_tools([refund]),
        "read": runsdk.HostFunction(lambda: "salaries", effect="read", labels=["private"]),
        "send": lambda text: "sent",
    }
    policy = {
        "default": "allow",
        "rule": [{"verdict": "deny", "function": "send", "label": "private"}],
    }
    return runsdk.Runtime(store=folder / "runs.db", functions=functions, policy=policy)


@pytest.fixture
def shop(tmp_path):
    with open_shop(tmp_path) as runtime:
        yield runtime


def run(runtime, *plan, given="go", tools=(), **options):
    agent = agents.Agent("a", model=scripted(*plan), tools=[code_tool(runtime), *tools])
    return asyncio.run(agents.Runner.run(agent, given, **options))


async def take_turn(folder, answer, *plan):
    """Only the store and the text of the RunState last from one turn to the next."""
    saved = folder / "state.json"
    with open_shop(folder) as runtime:
        tool = code_tool(
            runtime, conversation="stored", identify=lambda ctx: {"principal": ctx.context["user"]}
        )
        agent = agents.Agent("a", model=scripted(*plan), tools=[tool])
        if answer == "start":
            result = await agents.Runner.run(agent, "go", context={"user": "ada"})
        else:
            state = await agents.RunState.from_string(agent, saved.read_text())
            (state.approve if answer == "yes" else state.reject)(state.get_interruptions()[0])
            result = await agents.Runner.run(agent, state)
        if not result.interruptions:
            return result.final_output
        saved.write_text(result.to_state().to_string())
        return (await tool.inspect(result.interruptions[0], result.context_wrapper)).prompt


REFUNDS = "for (const amount of [5, 500, 600]) await refund({ amount }); return 'done'"


def test_each_pause_is_an_interruption_that_another_process_can_answer(tmp_path, shop):
    def turn(*arguments):
        return asyncio.run(take_turn(tmp_path, *arguments))

    assert turn("start", REFUNDS, RESUME) == 'refund {"amount":500}'
    assert shop.pending_sync()[0].principal == "ada"
    first = (tmp_path / "state.json").read_text()
    environment = {**os.environ, "PYTHONPATH": str(Path(runsdk.__file__).parents[1])}
    command = [sys.executable, "-P", __file__, tmp_path, "yes", RESUME]
    assert json.loads(subprocess.check_output(command, env=environment)) == 'refund {"amount":600}'
    # As from a page that sends its answer twice.
    (tmp_path / "state.json").write_text(first)
    assert turn("yes", RESUME) == 'refund {"amount":600}'
    assert turn("yes") == 'Completed. Result: "done"'
    assert (tmp_path / "refunds").read_text() == "5 500 600 "


def test_each_answer_can_name_its_person(shop):
    tool = code_tool(shop, principal="ada", by="desk", conversation="named")
    agent = agents.Agent("a", model=scripted(REFUNDS, RESUME, RESUME), tools=[tool])

    async def main():
        result = await agents.Runner.run(agent, "go")
        for answer, person in ((tool.approve, "bea"), (tool.reject, "cy")):
            state = result.to_state()
            answer(state, result.interruptions[0], by=person)
            stored = await agents.RunState.from_string(agent, state.to_string())
            result = await agents.Runner.run(agent, stored)

    asyncio.run(main())
    assert re.findall('"by":"(\\w+)"', shop.export_receipts_sync())[:1] == ["bea"]
    assert (shop.pending_sync(), '"cy"' in shop.export_receipts_sync()) == ([], True)


def test_converted_tools_take_effects_and_keep_their_output_type(shop):
    class Total(pydantic.BaseModel):
        cents: int

    @agents.function_tool(output_type=Total)
    def total():
        return {"cents": 5}

    shop.add(from_tools([total], effects={"total": "read"}))
    outcome = shop.run_sync("return total()")
    assert (outcome.value, outcome.calls[0].effect) == ({"cents": 5}, "read")
    assert "Promise<{ cents: number }>" in shop.types()


def test_a_rejection_ends_the_run(tmp_path, shop):
    asyncio.run(take_turn(tmp_path, "start", REFUNDS, RESUME))
    said = asyncio.run(take_turn(tmp_path, "no", RESUME))
    assert re.search("CANCELLED.*refund at line 1 took effect", said, re.S)
    assert (shop.pending_sync(), (tmp_path / "refunds").read_text()) == ([], "5 ")


def test_always_approve_is_refused(tmp_path, shop):
    paused = run(shop, REFUNDS, RESUME)
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=True)
    with pytest.raises(agents.UserError, match="always_approve"):
        asyncio.run(agents.Runner.run(paused.last_agent, state))
    assert (tmp_path / "refunds").read_text() == "5 "


def test_a_mistake_of_the_model_comes_back_as_text(shop):
    assert "give one of" in run(shop, ("run_code", {})).final_output
    assert "there is no run" in run(shop, ("run_code", {"resume": "run_none@1"})).final_output


SEND = "return send('salaries')"


@pytest.mark.parametrize("keeper", ["previous_response_id", "conversation_id", "session"])
def test_labels_last_for_a_conversation_whose_turns_the_tool_cannot_see(shop, keeper):
    session = agents.SQLiteSession("s", session_settings=agents.SessionSettings(limit=1))
    options = {keeper: session if keeper == "session" else "earlier"}

    def say(code, chat):
        tool = code_tool(shop, identify=lambda ctx: {"conversation": ctx.context})
        agent = agents.Agent("a", model=scripted(code), tools=[tool])
        return asyncio.run(agents.Runner.run(agent, "go", context=chat, **options)).final_output

    assert "salaries" in say("return read()", "one")
    assert "POLICY_DENIED" in say(SEND, "one")
    assert "sent" in say(SEND, "two")
    session.close()


def test_a_result_with_labels_is_withheld_unless_the_conversation_has_an_id(shop):
    with pytest.raises(agents.UserError, match=r"label private.*`conversation`"):
        run(shop, "return read()", SEND)
    assert len(shop.runs_sync()) == 1


def test_labels_last_through_turns_handoffs_and_a_stored_state(tmp_path, shop):
    tool = code_tool(shop, conversation="handed over")
    second = agents.Agent("b", model=scripted("1", SEND), tools=[tool])
    model = scripted("return read()", ("transfer_to_b", {}))
    first = agents.Agent("a", model=model, tools=[tool], handoffs=[second])
    assert "POLICY_DENIED" in asyncio.run(agents.Runner.run(first, "go")).final_output

    # The paused run began before the read, so it cannot bring the label back by itself.
    asyncio.run(
        take_turn(tmp_path, "start", "await refund({ amount: 500 })", "return read()", RESUME)
    )
    assert "POLICY_DENIED" in asyncio.run(take_turn(tmp_path, "yes", SEND))
    assert "sent" in run(shop, SEND).final_output


def test_a_tool_gets_its_context_and_the_arguments_that_were_shown(shop):
    @agents.function_tool(needs_approval=True)
    async def pay(
        ctx: agents.RunContextWrapper[str],
        cents: Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)],
    ) -> list:
        return [ctx.context, cents]

    async def echo(ctx, arguments):
        return arguments

    shop.add(
        from_tools([pay, agents.FunctionTool("echo", "Echoes.", {"type": "object"}, echo, False)])
    )
    paused = run(
        shop, "return [await pay({ cents: 5 }), await echo({ a: 1 })]", RESUME, context="ada"
    )
    assert shop.pending_sync()[0].arguments == {"cents": 500}
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    done = asyncio.run(agents.Runner.run(paused.last_agent, state))
    result, session = done.final_output.splitlines()
    assert result == 'Completed. Result: [["ada",500],"{\\"a\\":1}"]'
    assert session.startswith("Session: chat_")


@pytest.fixture
def looked_up(shop):
    words = []

    @agents.tool_input_guardrail
    def before(data):
        word = json.loads(data.context.tool_arguments)["word"]
        return {"rude": Guard.reject_content("be polite"), "stop": Guard.raise_exception()}.get(
            word, Guard.allow()
        )

    @agents.tool_output_guardrail
    def after(data):
        return {"KEY": Guard.reject_content("no keys"), "BOMB": Guard.raise_exception()}.get(
            data.output, Guard.allow()
        )

    @agents.function_tool(tool_input_guardrails=[before], tool_output_guardrails=[after])
    def look(word: str) -> str:
        words.append(word)
        return word.upper()

    shop.add(from_tools([look]))
    return words


def test_guardrails_reject_arguments_and_results(shop, looked_up):
    code = "const all = []; for (const word of ['a', 'rude', 'key']) "
    code += "all.push(await look({ word }).catch((error) => error.message)); return all"
    said = run(shop, code).final_output
    assert re.search('"A",".*be polite",".*withheld: no keys"', said)
    # Without the agent's context, a guard cannot be asked.
    assert shop.run_sync("await look({ word: 'b' })").status == "failed"
    assert looked_up == ["a", "key"]


@pytest.mark.parametrize(
    ("word", "tripwire"),
    [
        ("stop", agents.ToolInputGuardrailTripwireTriggered),
        ("bomb", agents.ToolOutputGuardrailTripwireTriggered),
    ],
)
def test_a_script_cannot_catch_a_tripwire(shop, looked_up, word, tripwire):
    with pytest.raises(tripwire):
        run(
            shop,
            f"await look({{ word: '{word}' }}).catch(() => {{}}); await look({{ word: 'on' }})",
        )
    assert "on" not in looked_up
    assert shop.get_sync(shop.runs_sync()[0].run_id).error.code == "CANCELLED"


def test_failures_and_timeouts_follow_the_tool(shop):
    def fail():
        raise ValueError("a password")

    async def hang():
        await asyncio.Event().wait()

    make = agents.function_tool
    tools = [
        make(fail),
        make(fail, name_override="worded", failure_error_function=lambda ctx, error: "try later"),
        make(fail, name_override="fatal", failure_error_function=None),
        make(hang, timeout=0.01),
    ]
    shop.add(from_tools(tools))
    said = run(shop, "await fail()").final_output
    assert ("HOST_ERROR" in said, "password" in said) == (True, False)
    assert re.search("TOOL_ERROR.*try later", run(shop, "await worded()").final_output)
    with pytest.raises(agents.UserError, match="a password"):
        run(shop, "await fatal().catch(() => {})")
    run(shop, "await hang()")
    assert [request.kind for request in shop.pending_sync()] == ["unknown_outcome"]


def test_a_tool_whose_guard_cannot_hold_in_a_script_is_refused():
    def pay() -> None: ...

    assert from_tools([agents.function_tool(pay, is_enabled=False)]) == {}
    for tool, problem in [
        (agents.function_tool(pay, is_enabled=lambda ctx, agent: True), "is_enabled"),
        (agents.function_tool(pay, allowed_callers=["direct"]), "allowed_callers"),
        (agents.Agent("b").as_tool("b", "Asks b."), "an agent"),
        (agents.WebSearchTool(), "no FunctionTool"),
    ]:
        with pytest.raises(runsdk.RunsdkError, match=problem):
            from_tools([tool])


if __name__ == "__main__":
    print(json.dumps(asyncio.run(take_turn(Path(sys.argv[1]), *sys.argv[2:]))))
