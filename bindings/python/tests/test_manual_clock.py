import asyncio
import datetime as dt

import pytest
from runsdk import HostFunction, ManualClock, RunsdkError, Runtime, Verdict

HOUR = 3_600_000
START = dt.datetime(2030, 1, 1, tzinfo=dt.UTC)
GATE = {"gate": HostFunction(lambda: 1, approval=lambda: Verdict("ask", expires_in_ms=HOUR))}


def after(hours):
    return START + dt.timedelta(hours=hours)


def test_a_timer_fires_when_the_clock_reaches_it_and_each_one_sees_its_own_time():
    clock, seen = ManualClock(START), []
    source = f"for (let i = 0; i < 3; i++) {{ await sleep({HOUR}); await note(new Date()); }}"

    async def main(runtime):
        running = asyncio.create_task(runtime.run(source, limits={"wall_ms": 9 * HOUR}))
        await clock.advance(HOUR - 1)
        assert seen == []
        await asyncio.gather(clock.advance(1), clock.advance(dt.timedelta(hours=5)))
        assert (seen, clock.now()) == ([after(1), after(2), after(3)], after(6))
        assert (await running).status == "completed"

    with Runtime(clock=clock, functions={"note": lambda time: seen.append(time)}) as runtime:
        asyncio.run(main(runtime))


def test_a_request_expires():
    clock = ManualClock()
    with Runtime(clock=clock, functions=GATE, store=":memory:") as runtime:
        run_id = runtime.run_sync("await gate()").run_id
        clock.advance_sync(HOUR - 1)
        assert len(runtime.pending_sync()) == 1
        clock.advance_sync(1)
        assert runtime.pending_sync() == []
        assert runtime.resume_sync(run_id=run_id).error.code == "APPROVAL_EXPIRED"


def test_it_wakes_the_worker_of_another_runtime_at_each_time_that_a_run_waits_for(tmp_path):
    clock, values = ManualClock(START), []
    options = {"clock": clock, "functions": GATE, "store": tmp_path / "runs.db"}
    source = f"await sleep({HOUR}); await gate().catch(() => 0); return new Date()"

    async def main(worker):
        working = asyncio.create_task(
            worker.work(poll_ms=99 * HOUR, on_outcome=lambda outcome: values.append(outcome.value))
        )
        with Runtime(**options) as starter:
            await starter.run(source)
        await clock.advance(24 * HOUR)
        assert values == [after(2)]
        working.cancel()

    with Runtime(**options) as worker:
        asyncio.run(main(worker))


def test_it_refuses_what_is_no_time_and_stays_usable():
    clock = ManualClock(START)
    for mistake in (
        lambda: ManualClock(dt.datetime(2030, 1, 1)),
        lambda: Runtime(clock=dt.datetime.now),
        *(lambda by=by: clock.advance_sync(by) for by in (-1, 0.5, "5", 2**53)),
    ):
        with pytest.raises(RunsdkError, match="INVALID_OPTION"):
            mistake()
    clock.advance_sync(HOUR)
    assert clock.now() == after(1)
