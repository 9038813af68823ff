"""As measure.js, for the engines of Python, each by its blocking API where it has one."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

Work = Callable[[], object]
Begin = Callable[[str], Work]

REST_S = 0.01
BUDGET_S = 1.5
WARM_UP_RUNS = 50
ROWS = [
    {"id": i, "name": f"Customer {i}", "status": "closed" if i % 5 else "open", "total": i % 100}
    for i in range(5000)
]


def runsdk_engine() -> dict[str, Begin]:
    import runsdk

    def open_runtime(**options: Any) -> runsdk.Runtime:
        runtime = runsdk.Runtime(keys=[b"k" * 32], **options)
        runtime.function("tools.next")(lambda number: number + 1)
        runtime.function("tools.rows")(lambda: ROWS)
        runtime.function("tools.gate", approval=True)(lambda: None)
        return runtime

    runtimes = {"parks": open_runtime()}

    def pause(kind: str, source: str) -> Work:
        runtime = runtimes.get(kind) or runtimes.setdefault(
            kind, open_runtime(pool={"max_parked": 0})
        )
        paused = runtime.run_sync(source)
        decisions = [paused.requests[0].approve(by="bench")]
        return lambda: (
            runtime.resume_sync(continuation=paused.continuation, decisions=decisions).value
        )

    def follow(source: str, earlier: int, parked: bool = True) -> Work:
        runtime = runtimes["parks"]
        runtime.remove_session_sync("bench")
        for i in range(earlier):
            runtime.run_sync(f"const v{i} = {i};", session="bench")
        if not parked:
            # A preview leaves the variables as they were, and keeps no task.
            runtime.run_sync("", session="bench", preview=True)
        return lambda: runtime.run_sync(source, session="bench").value

    return {
        "second": lambda source: follow(source, 1),
        "twoHundredth": lambda source: follow(source, 199),
        "sessionBack": lambda source: follow(source, 50, parked=False),
        "run": lambda source: lambda: runtimes["parks"].run_sync(source).value,
        "park": lambda source: pause("parks", source),
        "pause": lambda source: pause("replays", source),
    }


def monty_engine() -> dict[str, Begin]:
    from pydantic_monty import Monty

    pool = Monty().__enter__()
    tools = {"next_number": lambda number: number + 1, "rows": lambda: ROWS}

    def run(source: str) -> object:
        with pool.checkout() as session:
            return session.feed_run(source, external_lookup=tools)

    def resume(dump: bytes) -> object:
        with pool.checkout() as session:
            return session.load_snapshot(dump).resume({"return_value": None}).output

    def pause(source: str) -> Work:
        with pool.checkout() as session:
            snapshot = session.feed_start(source, external_lookup=tools)
            while snapshot.function_name != "gate":
                snapshot = snapshot.resume_auto()
            dump = snapshot.dump()
        return lambda: resume(dump)

    live = ExitStack()

    def session_after(earlier: int) -> Any:
        live.close()
        session = live.enter_context(pool.checkout())
        for i in range(earlier):
            session.feed_run(f"v{i} = {i}")
        return session

    def follow(source: str, earlier: int) -> Work:
        session = session_after(earlier)
        return lambda: session.feed_run(source)

    def bring_back(source: str) -> Work:
        dump = session_after(50).dump()
        live.close()

        def work() -> object:
            with pool.checkout() as session:
                session.load_session(dump)
                return session.feed_run(source)

        return work

    return {
        "run": lambda source: lambda: run(source),
        "pause": pause,
        "second": lambda source: follow(source, 1),
        "twoHundredth": lambda source: follow(source, 199),
        "sessionBack": bring_back,
    }


def mini_racer_engine() -> dict[str, Begin]:
    import asyncio

    from py_mini_racer import MiniRacer, mini_racer

    async def next_number(number: int) -> int:
        return number + 1

    async def rows() -> str:
        return json.dumps(ROWS)

    async def with_tools(source: str) -> object:
        with mini_racer() as racer:
            async with (
                racer.wrap_py_function(next_number) as one,
                racer.wrap_py_function(rows) as other,
            ):
                script = racer.eval(
                    "async (next, rowsText) => {"
                    "const tools = { next, rows: async () => JSON.parse(await rowsText()) };"
                    f"\n{source}}}"
                )
                return await script(one, other)

    def run(source: str) -> object:
        if "tools." in source:
            return asyncio.run(with_tools(source))
        with MiniRacer() as racer:
            return racer.eval(f"(() => {{\n{source}}})()")

    return {"run": lambda source: lambda: run(source)}


ENGINES = {"runsdk": runsdk_engine, "pydantic-monty": monty_engine, "mini-racer": mini_racer_engine}
NAME, *WANTED = sys.argv[1:]
IS_PYTHON = NAME == "pydantic-monty"
numbers = count(1000)


def read(name: str, calls: int = 0, gated: bool = False) -> str:
    file = Path(__file__).parent / "scripts" / f"{name}.{'py' if IS_PYTHON else 'js'}.txt"
    gate = "gate()\n" if IS_PYTHON else "await tools.gate();\n"
    script = file.read_text().replace("COUNT", str(calls))
    return re.sub(r"(?=.*\n\Z)(?<=\n)", gate, script) if gated else script


def time_once(script: str, begin: Begin, rest_s: float = 0) -> float:
    number = next(numbers)
    work = begin(script.replace("NUMBER", str(number)))
    if rest_s:
        time.sleep(rest_s)
    start = time.perf_counter()
    result = work()
    took = time.perf_counter() - start
    assert result == number + 1, result
    return took * 1000


def median(script: str, begin: Begin) -> float:
    times: list[float] = []
    end = time.perf_counter() + BUDGET_S
    while len(times) < 6 or time.perf_counter() < end:
        times.append(time_once(script, begin, REST_S))
    return statistics.median(times[len(times) // 3 :])


def back_to_back(script: str, begin: Begin) -> float:
    start = time.perf_counter()

    def caller(_: int) -> int:
        done = 0
        while time.perf_counter() < start + BUDGET_S:
            time_once(script, begin)
            done += 1
        return done

    with ThreadPoolExecutor() as threads:
        done = sum(threads.map(caller, range(2)))
    return (time.perf_counter() - start) * 1000 / done


def main() -> None:
    engine: dict[str, Begin] = {}

    def start(source: str) -> object:
        engine.update(ENGINES[NAME]())
        return engine["run"](source)()

    figures = {"first": time_once(read("trivial"), lambda source: lambda: start(source))}
    for _ in range(WARM_UP_RUNS):
        time_once(read("trivial"), engine["run"])
    time.sleep(1)
    for workload, measure, script, way in [
        ("trivial", median, read("trivial"), "run"),
        ("backToBack", back_to_back, read("trivial"), "run"),
        ("calls", median, read("calls", 200), "run"),
        ("rows", median, read("rows"), "run"),
        ("heavy", median, read("heavy"), "run"),
        ("callsParked", median, read("calls", 20, gated=True), "park"),
        ("callsRestored", median, read("calls", 20, gated=True), "pause"),
        ("heavyParked", median, read("heavy", gated=True), "park"),
        ("heavyRestored", median, read("heavy", gated=True), "pause"),
        ("second", median, read("session"), "second"),
        ("twoHundredth", median, read("session"), "twoHundredth"),
        ("sessionBack", median, read("session"), "sessionBack"),
    ]:
        if way in engine and (not WANTED or workload in WANTED):
            figures[workload] = measure(script, engine[way])
    print(json.dumps(figures))


main()
