"""The calls of a long run stay in the core until they are read, and are a plain list even so."""

import copy
import dataclasses
import pickle
import tracemalloc

import pydantic
import pytest
import runsdk

SOURCE = "for (let i = 0; i < input; i++) await echo(i)"
CALLS = [runsdk.CallRecord(i, "echo", "succeeded", [i], line=1, effect="write") for i in range(50)]
ECHO = {"echo": lambda x: x}


@pytest.mark.parametrize(
    "read",
    [
        lambda outcome: outcome.calls,
        lambda outcome: vars(outcome)["calls"],
        lambda outcome: copy.copy(outcome).calls,
        lambda outcome: copy.deepcopy(outcome).calls,
        lambda outcome: dataclasses.replace(outcome).calls,
        lambda outcome: pickle.loads(pickle.dumps(outcome)).calls,
        lambda outcome: [runsdk.CallRecord(**c) for c in dataclasses.asdict(outcome)["calls"]],
        lambda outcome: [
            runsdk.CallRecord(**c)
            for c in pydantic.TypeAdapter(runsdk.Outcome).dump_python(outcome)["calls"]
        ],
    ],
)
def test_the_calls_are_a_plain_list_also_once_the_runtime_has_closed(read):
    with runsdk.Runtime(functions=ECHO) as runtime:
        outcome = runtime.run_sync(SOURCE, input=50)
    calls = read(outcome)
    assert type(calls) is list
    assert calls == CALLS
    assert outcome.calls is outcome.calls
    assert vars(outcome).keys() == {field.name for field in dataclasses.fields(outcome)}


def test_every_way_to_an_outcome_gives_its_calls(tmp_path):
    functions = {**ECHO, "gate": runsdk.HostFunction(lambda: None, approval=True)}
    with runsdk.Runtime(store=tmp_path / "runs.db", functions=functions) as runtime:
        paused = runtime.run_sync(f"{SOURCE}; await gate()", input=50)
        assert repr(CALLS)[:-1] in repr(runtime.get_sync(paused.run_id))
        assert runtime.get_sync(paused.run_id) == runtime.describe_sync(paused.run_id).outcome
        assert "echo at line 1 took effect (50 times)" in paused.to_model_text()
        seen = []
        runtime.decide_sync([paused.requests[0].approve("ann")])
        runtime.tick_sync(prepare=lambda run: seen.append(run.outcome), on_outcome=seen.append)
        assert [outcome.calls[:50] for outcome in seen] == [CALLS, CALLS]


def test_an_unread_call_has_its_cause(runtime):
    error = KeyError("lost")

    def fail():
        raise error

    source = f"{SOURCE}; await fail().catch(() => 0)"
    outcome = runtime.run_sync(source, input=50, functions={**ECHO, "fail": fail})
    assert outcome.calls[50].error.cause is error


def test_calls_that_nobody_reads_are_not_converted(tmp_path):
    with runsdk.Runtime(store=tmp_path / "runs.db") as runtime:
        echo = runsdk.HostFunction(lambda x: x, effect="read")
        run_id = runtime.run_sync(SOURCE, input=1000, functions={"echo": echo}).run_id
        tracemalloc.start()
        try:
            outcome = runtime.get_sync(run_id)
            assert tracemalloc.get_traced_memory()[1] < 200_000
            assert len(outcome.calls) == 1000
            assert tracemalloc.get_traced_memory()[1] > 200_000
        finally:
            tracemalloc.stop()
