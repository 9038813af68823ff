"""A real Temporal server, a real PostgreSQL, and two worker processes."""

import asyncio
import contextlib
import datetime as dt
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import runsdk
from temporalio.client import Client, WorkflowFailureError, WorkflowUpdateFailedError
from temporalio.common import RetryPolicy

TEMPORAL = Path(sys.prefix) / "bin/temporal"


def until(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError


class Fleet:
    def __init__(self, store, folder, stack):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        self.address = f"127.0.0.1:{port}"
        self.store, self.book, self.stack = store, folder / "book", stack
        self.environment = {"HOME": str(folder), "PYTHONPATH": os.pathsep.join(sys.path)}
        self.book.touch()
        self.workers = {}
        server = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
        self.spawn(TEMPORAL, *server, "--log-level", "never", stdout=subprocess.DEVNULL)
        until(
            lambda: self.cli("operator", "namespace", "describe", "-n", "default").returncode == 0
        )
        self.runtime = stack.enter_context(runsdk.Runtime(store=store, keys=[b"\1" * 32]))

    def spawn(self, *command, **options):
        child = self.stack.enter_context(subprocess.Popen(command, env=self.environment, **options))
        self.stack.callback(child.kill)
        return child

    def have_two_workers(self):
        self.workers = {pid: one for pid, one in self.workers.items() if one.poll() is None}
        command = [sys.executable, "-B", Path(__file__).with_name("temporal_worker.py")]
        for _ in range(2 - len(self.workers)):
            worker = self.spawn(
                *command, self.address, self.store, self.book, stdout=subprocess.PIPE
            )
            assert worker.stdout.readline() == b"ready\n"
            self.workers[worker.pid] = worker

    def cli(self, *arguments):
        command = [TEMPORAL, *arguments, "--address", self.address, "--output", "json"]
        return subprocess.run(command, env=self.environment, capture_output=True, timeout=90)

    def notes(self, workflow_id):
        lines = [line.split() for line in self.book.read_text().splitlines()]
        return [(what, int(pid)) for whose, what, pid in lines if whose == workflow_id]

    def drive(self, workflow_id, start, story, **options):
        async def main():
            client = await Client.connect(self.address)
            handle = await client.start_workflow(
                "runsdk.run", start, id=workflow_id, task_queue="q", **options
            )
            return await asyncio.wait_for(story(handle), 90)

        return asyncio.run(main())


@pytest.fixture(scope="module")
def started(new_database, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Fleet(new_database(), tmp_path_factory.mktemp("temporal"), stack)


@pytest.fixture
def fleet(started):
    started.have_two_workers()
    return started


def approval(outcome, **more):
    return {"requestId": outcome["requests"][0]["id"], "action": "approve", "by": "ann", **more}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "shut-down"])
def test_the_other_worker_carries_a_run_on_and_repeats_nothing(fleet, how):
    source = "await linger(await note('charge')); await note('refund'); return input.n + 1"

    async def story(handle):
        ((_, pid),) = until(lambda: fleet.notes(how.name))
        run_id = fleet.runtime.runs_sync()[-1].run_id
        until(lambda: fleet.runtime.get_sync(run_id).calls[0].status == "succeeded")
        fleet.workers[pid].send_signal(how)
        fleet.workers[pid].wait(60)
        paused = await handle.execute_update("decide")
        assert await handle.execute_update("decide", approval(paused)) == await handle.result()
        return await handle.result()

    assert fleet.drive(how.name, {"source": source, "input": {"n": 1}}, story)["value"] == 2
    (charge, first), (refund, second) = fleet.notes(how.name)
    assert (charge, refund) == ("charge", "refund")
    assert first != second


def test_workflows_share_a_session_and_keep_results_of_writes_out_of_the_history(fleet):
    def drive(name, source, **options):
        start = {"source": source, "session": "shared", **options}
        return fleet.drive(name, start, lambda handle: handle.result())

    failed = drive("broken", "const first = await note('once'); throw 1")
    assert "result" not in failed["calls"][0]
    assert drive("checked", "frist", check=True)["error"]["code"] == "TYPE_ERROR"
    fixed = drive("fixed", "return first === await note('once')", onRepeat="reuse")
    assert (fixed["value"], fleet.notes("fixed")) == (True, [])


def test_a_worker_that_shuts_down_finishes_its_write_and_begins_no_other(fleet):
    async def story(handle):
        ((_, pid),) = until(lambda: fleet.notes("drained"))
        fleet.workers[pid].terminate()
        fleet.workers[pid].wait(60)
        return await handle.execute_update("decide")

    outcome = fleet.drive("drained", "await transfer(4); await transfer(0)", story)
    assert (outcome["status"], outcome.get("requests")) == ("completed", None)
    notes = fleet.notes("drained")
    assert [what for what, _ in notes] == ["began", "ended"] * 2
    assert notes[0][1] == notes[1][1] != notes[2][1]


def test_heartbeats_reach_the_server_long_before_their_time_out(fleet):
    async def story(handle):
        beats = set()
        while len(beats) < 4:
            for pending in (await handle.describe()).raw_description.pending_activities:
                if pending.HasField("last_heartbeat_time"):
                    beats.add(pending.last_heartbeat_time.ToDatetime())
            await asyncio.sleep(0.1)
        events = (await handle.fetch_history()).events
        await handle.cancel()
        with pytest.raises(WorkflowFailureError):
            await handle.result()
        scheduled = (e.activity_task_scheduled_event_attributes for e in events)
        return sorted(beats), max(one.heartbeat_timeout.ToTimedelta() for one in scheduled)

    beats, timeout = fleet.drive("beats", "await linger(await note('charge'))", story)
    assert min(b - a for a, b in itertools.pairwise(beats)) < timeout / 2


def test_a_run_that_its_wall_limit_has_ended_is_not_tried_again(fleet):
    start = {"source": "await linger(await note('charge'))", "limits": {"wallMs": 5000}}
    error = fleet.drive("late", start, lambda handle: handle.result())["error"]
    assert (error["code"], error["resumable"]) == ("TIME_LIMIT", True)


def test_a_client_in_another_language_starts_and_decides_a_run(fleet):
    start = json.dumps({"source": "await note('refund'); return 2n", "principal": "p"})
    run = ["--workflow-id", "cli"]
    fleet.cli("workflow", "start", *run, "--type", "runsdk.run", "-t", "q", "--input", start)

    def decide(decisions):
        update = ["workflow", "update", "execute", *run, "--name", "decide"]
        return json.loads(fleet.cli(*update, "--input", json.dumps(decisions)).stdout)["result"]

    paused = decide([])
    assert paused["requests"][0]["principal"] == "p"
    assert decide([approval(paused)])["value"] == {"$runsdk": "bigint", "value": "2"}


def test_a_timer_is_temporals_and_the_history_has_no_secret(fleet):
    source = """await new Promise((done) => setTimeout(done, 1500));
                return note('refund', ['hu', 'sh'].join(''))"""

    async def story(handle):
        while not (outcome := await handle.query("outcome")).get("requests"):
            await asyncio.sleep(0.1)
        edit = approval(outcome, args=["refund", "[secret]"])
        assert (await handle.execute_update("decide", [edit]))["value"] == "hsuh"
        await handle.result()
        return (await handle.fetch_history()).events

    events = fleet.drive("timer", {"source": source}, story)
    assert any(event.HasField("timer_fired_event_attributes") for event in events)
    assert not any(b"hush" in event.SerializeToString() for event in events)


def test_bad_decisions_fail_their_update_and_one_in_the_store_is_found(fleet):
    gate = runsdk.HostFunction(lambda: 1, approval=True)
    foreign = fleet.runtime.run_sync("await gate()", functions={"gate": gate}).requests[0]

    async def story(handle):
        paused = await handle.execute_update("decide")
        for decision, code in [
            (approval(paused, requestId=foreign.id), "UNKNOWN_REQUEST"),
            (approval(paused, action="retry"), "INVALID_DECISION"),
            ("yes", "INVALID_DECISION"),
        ]:
            with pytest.raises(WorkflowUpdateFailedError) as refused:
                await handle.execute_update("decide", decision)
            assert refused.value.cause.type == code
        await fleet.runtime.decide(runsdk.Decision(paused["requests"][0]["id"], "deny"))
        await handle.signal("wake")
        return await handle.result()

    assert fleet.drive("bad", "await note('refund')", story)["error"]["code"] == "APPROVAL_DENIED"


@pytest.mark.parametrize("source", ["await note('refund')", "await linger(await note('charge'))"])
def test_cancelling_the_workflow_cancels_the_run(fleet, source):
    async def story(handle):
        if "refund" in source:
            await handle.execute_update("decide")
        else:
            until(lambda: fleet.notes("cancel"))
        await handle.cancel()
        with pytest.raises(WorkflowFailureError):
            await handle.result()

    fleet.drive("cancel", {"source": source}, story)
    assert fleet.runtime.get_sync(fleet.runtime.runs_sync()[-1].run_id).error.code == "CANCELLED"


def test_a_stored_run_is_taken_over_with_its_own_identity(fleet):
    functions = {"note": runsdk.HostFunction(lambda what: 0, approval=True)}
    paused = fleet.runtime.run_sync("await note('x')", principal="alice", functions=functions)
    fleet.runtime.decide_sync(paused.requests[0].approve())
    outcome = fleet.drive("taken", {"runId": paused.run_id}, lambda handle: handle.result())
    assert outcome["status"] == "completed"
    assert len(fleet.notes("alice")) == 1


def test_a_retried_workflow_finds_its_run(fleet):
    async def story(handle):
        with pytest.raises(WorkflowFailureError):
            await handle.result()
        started = (await handle.fetch_history()).events[0]
        return started.workflow_execution_started_event_attributes.attempt

    retried = {
        "run_timeout": dt.timedelta(seconds=2),
        "retry_policy": RetryPolicy(maximum_attempts=2),
    }
    assert (
        fleet.drive("retried", "await note('charge'); await note('refund')", story, **retried) == 2
    )
    assert len(fleet.notes("retried")) == 1


def test_an_input_that_makes_no_sense_fails_the_workflow_at_once(fleet):
    async def story(handle):
        with pytest.raises(WorkflowFailureError) as failed:
            await handle.result()
        return failed.value.cause.cause.message

    assert "no field scop" in fleet.drive("typo", {"source": "", "scop": "s"}, story)
    assert "no field principal" in fleet.drive("posing", {"runId": "r", "principal": "p"}, story)
    assert "source" in fleet.drive("none", {}, story)
