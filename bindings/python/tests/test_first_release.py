from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import runsdk


class Point(NamedTuple):
    x: int
    y: int


def numbers() -> Iterable[int]:
    yield from range(3)


def point() -> Point:
    return Point(1, 2)


def add(a: int, b: int = 0) -> int:
    return a + b


FUNCTIONS = {
    "numbers": numbers,
    "point": point,
    "add": add,
    "confirm": runsdk.HostFunction(lambda: True, approval=True),
}


def test_a_paused_run_calls_functions_as_they_were_declared_to_it():
    """The first release declared `numbers` as giving an array. It paused this script:

    const look = async () => [await point(), await add({ a: 1, b: 2 }).catch((e) => e.code)];
    const before = await look();
    await confirm();
    return [before, await look(), await numbers()];
    """
    request_id, continuation = Path(__file__).with_name("paused-1-shapes.txt").read_text().split()
    with runsdk.Runtime(keys=[b"\1" * 32], functions=FUNCTIONS) as runtime:
        decision = runsdk.Decision(request_id, "approve")
        done = runtime.resume_sync(continuation=continuation, decisions=decision)
        look = [[1, 2], "INVALID_ARGUMENTS"]
        assert done.value == [look, look, [0, 1, 2]]
        new = runtime.run_sync("return [await point(), await add({ a: 1, b: 2 })]")
        assert new.value == [{"x": 1, "y": 2}, 3]
