"""Sessions, repair and the check, as Python sees them. The core's tests cover their rules."""

import dataclasses
import datetime as dt
import enum
import os
import subprocess
import sys
import typing
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest
import runsdk
import typing_extensions

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def shared():
    with runsdk.Runtime(keys=[b"\1" * 32], session_limits={"scripts": 5}) as runtime:
        yield runtime


def test_a_session_can_be_listed_described_reset_and_removed(shared):
    owner = {"scope": "acme", "principal": "ada"}
    first = shared.run_sync("const rows = [1, 2, 3]", session="look", **owner)
    rows = runsdk.Variable("rows", "number[]", 3)
    assert first.session == runsdk.SessionOutcome("look", 1, "kept", [rows], expired=False)
    assert shared.run_sync("rows.length", session="look", **owner).value == 3
    assert shared.check_sync("rows.length", session="look", **owner) == runsdk.CheckReport([])
    assert shared.check_sync("\nrows.length", session="look").problems[0].line == 2

    (listed,) = shared.sessions_sync(scope="acme")
    assert (listed.name, listed.scripts, listed.used_at.tzinfo) == ("look", 2, dt.UTC)
    assert shared.sessions_sync(scope="acme", after=listed.id) == []
    (variable,) = shared.describe_session_sync("look", **owner).variables
    assert (variable.name, variable.bytes > 0) == ("rows", True)
    assert shared.reset_session_sync("look", **owner)
    assert shared.describe_session_sync("look", **owner).last_run_id is None
    assert [shared.remove_session_sync("look", **owner) for _ in range(2)] == [True, False]
    with pytest.raises(runsdk.RunsdkError, match="UNKNOWN_SESSION"):
        shared.describe_session_sync("look", **owner)

    changes = [shared.run_sync("1", session="long").session.change for _ in range(6)]
    assert changes == ["kept"] * 5 + ["dropped"]


def test_a_failed_script_is_repaired_without_a_second_write(shared):
    made = []
    functions = {
        "credit": lambda name: made.append(name) or {"id": len(made)},
        "mark": runsdk.HostFunction(lambda: made.append("mark"), repeatable=True),
    }
    options = {"session": "repair", "functions": functions}
    script = "await mark(); const receipt = await credit('ada');"
    failed = shared.run_sync(f"{script} throw Object.assign(Error('no'), {{ n: 7 }})", **options)
    assert (failed.calls[1].result, failed.error.details) == ({"id": 2}, {"n": 7})
    write = runsdk.SessionWrite(failed.run_id, 1, "credit", "done")
    assert shared.describe_session_sync("repair").writes == [write]
    assert shared.run_sync("await credit('ada')", **options).error.code == "ALREADY_DONE"
    fixed = shared.run_sync(f"{script} return receipt", on_repeat="reuse", **options)
    assert (fixed.value, [call.reused for call in fixed.calls]) == ({"id": 2}, [False, True])
    assert made == ["mark", "ada", "mark"]


def test_the_text_for_a_model_is_the_cores(shared):
    def pay(amount: float, note: str | None = None, tags: tuple[str, ...] = ()) -> None: ...

    functions = {"pay": pay, "echo": lambda x: x, "look": runsdk.HostFunction(len, effect="read")}
    tool = runsdk.CodeTool(shared, conversation="text", functions=functions, scope="text")
    writes = (
        "await pay(1); await pay(2, undefined, ['a']); await echo(new Map([[1, new Date(0)]]));"
    )
    for given in [
        {"code": f"const n = 1; {writes} throw new Error('no', {{ cause: new Error('why') }})"},
        {"code": f"{writes} return null", "onRepeat": "reuse"},
        {"code": "await look('a'); await echo(Array(9000).fill({ a: 'long' })); throw 1"},
        {"code": "for (let i = 0; i < 40; i++) await echo(i); throw 1", "reset": True},
        {"code": "return 1 +* 2"},
        {"code": "await pey(1)"},
    ]:
        result = tool.call_sync(given)
        assert result.outcome.to_model_text() == result.text
        dataclasses.asdict(result.outcome)
        assert result.outcome.to_model_text() == result.text


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


@dataclasses.dataclass
class Line:
    sku: str
    price: Decimal
    count: int = 1


class Order(pydantic.BaseModel):
    order_id: str = pydantic.Field(alias="orderId")
    lines: list[Line] = []
    placed: dt.datetime | None = None
    level: Level = Level.LOW

    @pydantic.computed_field
    def total(self) -> Decimal:
        return sum((line.price for line in self.lines), Decimal())


class Query(typing_extensions.TypedDict):
    text: str
    since: typing.NotRequired[dt.date]


def save(order: Order, level: Level | None = None, *, tags: frozenset[str] = frozenset()) -> Order:
    return order


def find(query: Query, limit: int = 10, after: dt.datetime | None = None) -> dict[str, int]:
    return {"ada": limit}


def loose(amount: Decimal, *more: int) -> dict:
    return {"any": {"thing": amount}}


TYPED = {"save": save, "find": find, "loose": loose}


@pytest.mark.parametrize(
    "source",
    [
        """const order = await save({ orderId: 'a', lines: [{ sku: 'x', price: 1.5 }],
             placed: new Date(), level: 'high' }, null, ['rush']);
           const again = await save({ orderId: 'b' }, 'low', new Set(['a']));
           return [order.orderId, order.total.toFixed(2), order.lines[0].count,
                   order.placed.getTime(), again.level.toUpperCase()]""",
        """const query = { text: 'a', since: '2030-01-01' };
           const counts = await find(query, undefined, new Date());
           return [counts.ada + 1, Object.keys(await find({ text: 'b' }, 3))]""",
        "return (await loose(1.5, 1, 2)).any.thing",
        "return loose('1.50')",
    ],
    ids=range(4),
)
def test_the_check_passes_what_the_annotations_accept(shared, source):
    assert shared.run_sync(source, functions=TYPED).error is None
    assert shared.check_sync(source, functions=TYPED) == runsdk.CheckReport([])


def test_the_check_stops_a_script_before_its_first_call(shared):
    source = "const order = await save({ orderId: 'a' });\nreturn `${order.order_id}`"
    outcome = shared.run_sync(source, functions=TYPED, check=True)
    assert (outcome.error.code, outcome.error.line, outcome.calls) == ("TYPE_ERROR", 2, [])
    assert ("orderId" in outcome.error.message, outcome.error.excerpt) == (
        True,
        source.splitlines()[1],
    )


def test_a_code_tool_keeps_variables_only_for_a_conversation_that_it_can_identify(shared):
    def tool(**options):
        return runsdk.CodeTool(shared, scope="tools", **options)

    def sees(one):
        return one.call_sync({"code": "return typeof mine"}).outcome.value == "number"

    for options in ({}, {"conversation": "a"}, {"session": "b"}, {"history": []}):
        first = tool(**options)
        text = first.call_sync({"code": "const mine = 1"}).text
        assert ("persist" in first.description, sees(first)) == (bool(options), bool(options))
    assert (sees(tool(history=[text])), sees(tool(history=[]))) == (True, False)
    assert ("persist" in shared.instructions(in_session=True)) != (
        "persist" in shared.instructions()
    )


def test_a_fork_leaves_the_parent_its_sessions():
    program = """import os, runsdk
runtime = runsdk.Runtime()
runtime.run_sync("const kept = 1", session="s")
if os.fork() == 0:
    os._exit(len(runtime.sessions_sync()))
assert os.wait()[1] == 0
assert runtime.run_sync("kept", session="s").value == 1"""
    run_python(program)


def run_python(program, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(Path(runsdk.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", program, *arguments], env=environment, check=True)


def test_a_session_goes_from_node_to_python_and_on_to_another_process(tmp_path):
    store = tmp_path / "runs.db"
    in_node = """const { Runtime } = require(process.argv[1]);
const runtime = new Runtime({ store: process.argv[2], functions: { orders: () => [5, 7] } });
runtime.run('const rows = await orders()', { session: 's' }).then(() => runtime.close())"""
    subprocess.run(["node", "-e", in_node, ROOT, store], check=True)
    with runsdk.Runtime(store=store) as runtime:
        adding = "const total = () => rows.reduce((a, b) => a + b); rows.push(1)"
        assert runtime.run_sync(adding, session="s").error is None
        program = """import sys, runsdk
runtime = runsdk.Runtime(store=sys.argv[1])
assert runtime.run_sync("rows.push(2); total()", session="s").value == 15"""
        run_python(program, store)
        assert runtime.run_sync("total()", session="s").value == 15
        assert runtime.erase_sync(scope="", by="ada").sessions == 1
