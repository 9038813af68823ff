"""The code tool in a plain tool loop, with no framework."""

import asyncio
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import runsdk
from runsdk._agents import key_of


@pytest.fixture
def shop(tmp_path):
    functions = {
        "read": runsdk.HostFunction(lambda: "the salary", effect="read", labels=["private"]),
        "pay": runsdk.HostFunction(lambda amount: amount, approval=True),
        "send": lambda text: "sent",
    }
    policy = {
        "default": "allow",
        "rule": [{"verdict": "deny", "function": "send", "label": "private"}],
    }
    with runsdk.Runtime(store=tmp_path / "runs.db", functions=functions, policy=policy) as runtime:
        yield runtime


def test_a_tool_loop_goes_on_once_the_application_has_decided(shop):
    tool = runsdk.CodeTool(shop, principal="ada")
    assert (tool.name, list(tool.input_schema["properties"])) == (
        "run_code",
        ["code", "search", "resume", "onRepeat", "check", "reset"],
    )
    assert "pay(" in tool.description
    assert "pay(" in tool.call_sync({"search": "pay"}).text

    paused = tool.call_sync('{"code": "return pay(5)"}')
    ticket = {"resume": paused.resume}
    assert (paused.status, paused.requests[0].arguments) == ("paused", {"amount": 5})
    assert tool.call_sync({**ticket, "answer": {"approved": True}}).status == "paused"
    assert tool.inspect_sync(ticket).prompt == 'pay {"amount":5}'
    stranger = runsdk.CodeTool(shop, principal="bob")
    assert stranger.call_sync(ticket, answer=runsdk.ChatAnswer(True)).mistake == "UNKNOWN_RUN"
    shop.decide_sync(paused.requests[0].approve("ada"))
    done = asyncio.run(tool.call(ticket))
    assert (done.text, done.run_id, done.outcome.value) == (
        "Completed. Result: 5",
        paused.run_id,
        5,
    )


@pytest.mark.parametrize(
    "given",
    [None, 7, "", '{"code', "\ud800", [], {}, {"code": float("nan")}, {"resume": "x"}],
    ids=ascii,
)
def test_bad_input_from_a_model_is_text(shop, given):
    result = runsdk.CodeTool(shop).call_sync(given)
    assert (result.status, result.mistake) == ("failed", "INVALID_ARGUMENTS")
    assert "resume" in result.text


def test_a_bad_option_is_an_error(shop):
    for options in ({"principle": "ada"}, {"idempotency_key": "all"}, {"history": "one text"}):
        with pytest.raises(runsdk.RunsdkError) as raised:
            runsdk.CodeTool(shop, **options).call_sync({"code": "1"})
        assert raised.value.code == "INVALID_OPTION"


def test_labels_last_for_one_tool_and_for_a_tool_that_is_given_its_history(shop):
    tool, send = runsdk.CodeTool(shop), {"code": "return send('the salary')"}
    text = tool.call_sync({"code": "return read()"}).text
    assert text.endswith("\nLabels of this conversation: private")
    for one in (tool, runsdk.CodeTool(shop, history=["\ud800", text])):
        assert "POLICY_DENIED" in one.call_sync(send).text
    assert runsdk.CodeTool(shop).call_sync(send).outcome.value == "sent"


def test_the_functions_and_context_of_the_tool_reach_a_resume(shop):
    functions = {"who": lambda: runsdk.current_call().context}
    tool = runsdk.CodeTool(shop, functions=functions, context="ada")
    paused = tool.call_sync({"code": "await pay(1); return who()"})
    done = tool.call_sync({"resume": paused.resume}, decisions=[paused.requests[0].approve()])
    assert done.outcome.value == "ada"


def test_a_repeated_call_takes_over_from_a_process_that_has_died(tmp_path):
    dying = """import os, sys, runsdk
read = runsdk.HostFunction(lambda: os._exit(0), effect="read")
runtime = runsdk.Runtime(store=sys.argv[1], lease_ms=2000, functions={"read": read})
runsdk.CodeTool(runtime).call_sync({"code": "return read()"}, idempotency_key="call")"""
    environment = {**os.environ, "PYTHONPATH": str(Path(runsdk.__file__).parents[1])}
    read = runsdk.HostFunction(lambda: 1, effect="read")
    with runsdk.Runtime(store=tmp_path / "runs.db", functions={"read": read}) as runtime:
        subprocess.check_call([sys.executable, "-c", dying, tmp_path / "runs.db"], env=environment)
        done = runsdk.CodeTool(runtime).call_sync({"code": "return read()"}, idempotency_key="call")
        assert (done.text, len(runtime.runs_sync())) == ("Completed. Result: 1", 1)


def test_the_keys_of_stored_tool_calls_stay_the_same():
    stored = hashlib.sha256(b"['langgraph', '1', None, 'call0', 'pay(1)']").hexdigest()
    assert key_of({"code": "pay(1)", "search": ""}, "langgraph", "1", None, "call0") == stored
