import asyncio
import sqlite3
import threading
from collections.abc import AsyncIterator, Iterator

import pydantic
import pytest
import runsdk
from runsdk import HostFunction

KEYS = [b"\1" * 32]
CONFIRM = HostFunction(lambda: True, approval=True)
PAUSES_AT_1 = """const seen = [];
try {
  for await (const n of numbers()) if (seen.push(n) === 2) await confirm();
} catch (error) { seen.push(error.code) }
return seen;"""


def read(run, **options):
    return HostFunction(run, effect="read", **options)


def sync_counter(log, count=1000):
    def numbers():
        try:
            for n in range(count):
                log.append(n)
                yield n
        finally:
            log.append("closed")

    return numbers


def async_counter(log, count=1000):
    async def numbers():
        try:
            for n in range(count):
                log.append(n)
                yield n
        finally:
            await asyncio.sleep(0)
            log.append("closed")

    return numbers


def approval_of(paused):
    return {"continuation": paused.continuation, "decisions": [paused.requests[0].approve("ann")]}


either_kind = pytest.mark.parametrize("counter", [sync_counter, async_counter])


def test_100_000_rows_come_from_a_cursor_that_must_stay_on_its_thread(runtime):
    def rows(count: int) -> Iterator[tuple[int]]:
        return sqlite3.connect(":memory:").execute(
            "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < ?) "
            "SELECT id FROM n",
            [count],
        )

    source = "let sum = 0; for await (const [id] of rows(100000)) sum += id; return sum"
    outcome = runtime.run_sync(source, functions={"rows": read(rows)})
    assert outcome.value == 5_000_050_000, outcome.error
    assert len(outcome.calls) < 1000
    assert outcome.calls[1].continues == 0


def test_the_annotation_declares_and_checks_each_item(runtime, value_of):
    class Order(pydantic.BaseModel):
        id: int

    async def orders() -> AsyncIterator[Order]:
        yield {"id": 1, "cost": 5}
        yield {"id": "two"}

    functions = {"orders": read(orders), "hidden": lambda: orders()}
    assert "orders(): AsyncIterable<{ id: number }>" in runtime.types(functions=functions)
    source = """const seen = [];
    try { for await (const o of orders()) seen.push(o) } catch (e) { seen.push(e.code) }
    return [seen, (await Array.fromAsync(hidden())).length]"""
    assert value_of(source, functions=functions, check=True) == [[{"id": 1}, "NOT_SERIALIZABLE"], 2]


@either_kind
def test_leaving_the_loop_stops_a_write_and_closes_it_first(value_of, counter):
    log = []
    functions = {"numbers": counter(log), "note": lambda: log.append("next")}
    value_of("for await (const n of numbers()) if (n === 1) break; note()", functions=functions)
    assert log == [0, 1, "closed", "next"]


@either_kind
def test_a_write_goes_on_after_a_pause_in_the_same_process(runtime, counter):
    log = []
    functions = {"numbers": counter(log, 3), "confirm": CONFIRM}

    async def main():
        paused = await runtime.run(PAUSES_AT_1, functions=functions)
        return await runtime.resume(**approval_of(paused), functions=functions)

    assert asyncio.run(main()).value == [0, 1, 2]
    assert log == [0, 1, 2, "closed"]


@either_kind
@pytest.mark.parametrize(("effect", "last"), [("read", 2), ("write", "ITERATOR_LOST")])
def test_after_a_restart_only_a_read_starts_again(counter, effect, last):
    log = []
    numbers = HostFunction(counter(log, 3), effect=effect, batch_size=2)
    options = {"keys": KEYS, "functions": {"numbers": numbers, "confirm": CONFIRM}}
    with runsdk.Runtime(**options) as first:
        paused = first.run_sync(PAUSES_AT_1)
    assert log == [0, 1, "closed"]
    with runsdk.Runtime(**options) as second:
        assert second.resume_sync(**approval_of(paused)).value == [0, 1, last]
    assert log.count(0) == (2 if effect == "read" else 1)


@pytest.mark.parametrize(("effect", "last"), [("read", 2), ("write", "ITERATOR_LOST")])
def test_an_async_generator_whose_loop_has_ended_does_not_pass_for_finished(runtime, effect, last):
    numbers = HostFunction(async_counter([], 3), effect=effect, batch_size=2)
    functions = {"numbers": numbers, "confirm": CONFIRM}
    paused = runtime.run_sync(PAUSES_AT_1, functions=functions)
    assert runtime.resume_sync(**approval_of(paused), functions=functions).value == [0, 1, last]


def test_a_stream_that_waits_gives_what_it_has_and_can_be_left(runtime):
    ended = threading.Semaphore(0)

    def blocking(call: runsdk.Call):
        yield 1
        call.cancelled.wait(60)
        ended.release()

    async def waiting():
        try:
            yield 1
            await asyncio.sleep(60)
        finally:
            ended.release()

    for stream in (blocking, waiting):
        source = "for await (const n of stream()) return n"
        assert runtime.run_sync(source, functions={"stream": read(stream)}).value == 1
        assert ended.acquire(timeout=30)


def test_an_error_comes_after_the_earlier_items_and_has_its_cause(runtime):
    def numbers(call: runsdk.Call):
        call.add_label("private")
        yield 1
        raise KeyError("password")

    source = "for await (const n of numbers()) console.log(n)"
    outcome = runtime.run_sync(source, functions={"numbers": read(numbers)})
    assert (outcome.error.code, type(outcome.error.cause)) == ("HOST_ERROR", KeyError)
    assert ([line.text for line in outcome.logs], outcome.labels) == (["1"], ["private"])


def test_a_preview_takes_the_items_of_the_simulation(runtime):
    log = []
    numbers = HostFunction(sync_counter(log, 2), simulate=lambda: (n for n in (7, 8)))
    source = "console.log(await Array.fromAsync(numbers()))"
    outcome = runtime.run_sync(source, functions={"numbers": numbers}, preview=True)
    assert ([line.text for line in outcome.logs], log) == (["[ 7, 8 ]"], [])


def test_a_page_that_can_iterate_stays_an_object(value_of):
    class Page(pydantic.BaseModel):
        data: list[int]

        async def __aiter__(self):
            yield 1

    async def page() -> Page:
        return Page(data=[1])

    assert value_of("page()", functions={"page": page}) == {"data": [1]}


def test_generators_share_the_threads_of_their_scope():
    alone = threading.Lock()

    def numbers():
        for n in range(3):
            assert alone.acquire(blocking=False)
            threading.Event().wait(0.002)
            alone.release()
            yield n

    with runsdk.Runtime(max_threads=1, functions={"numbers": numbers}) as runtime:
        outcome = runtime.run_sync("Promise.all([1, 2, 3].map(() => Array.fromAsync(numbers())))")
    assert outcome.value == [[0, 1, 2]] * 3, outcome.error


def test_reads_past_the_limit_of_open_iterators_start_again(runtime):
    functions = {"numbers": read(async_counter([], 2), batch_size=1)}
    source = "Promise.all(Array.from({ length: 280 }, () => Array.fromAsync(numbers())))"
    assert runtime.run_sync(source, functions=functions).value == [[0, 1]] * 280
