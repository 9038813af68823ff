"""Compiled scripts, modules, and what a model is told."""

import datetime as dt
import decimal
import enum
import os
import pickle
from decimal import Decimal

import pandas
import pydantic
import pytest
import runsdk


def test_compile_run_and_map():
    with runsdk.Runtime() as runtime:
        with pytest.raises(runsdk.CompileError) as caught:
            runtime.compile_sync("qty *\n)")
        assert (caught.value.code, caught.value.line) == ("SYNTAX_ERROR", 2)
        assert pickle.loads(pickle.dumps(caught.value)).line == 2

        @runtime.function(effect="read")
        def rebate(qty: int, call: runsdk.Call) -> int:
            if qty > 100:
                raise LookupError(call.context)
            return 1

        script = runtime.compile_sync(
            "qty * price - (qty > 9 ? await rebate(qty) : 0)",
            input_as_globals=True,
            globals={"price": 2},
            context="acme",
        )
        assert script.run_sync({"qty": 3}).value == 6
        outcomes = script.map_sync({"qty": qty} for qty in (1, object(), 10, 101, 20))
        assert [o.error.code if o.error else o.value for o in outcomes] == [
            2,
            "NOT_SERIALIZABLE",
            19,
            "HOST_ERROR",
            39,
        ]
        assert outcomes[3].error.cause.args == ("acme",)
        with pytest.raises(runsdk.RunsdkError, match="list of inputs"):
            script.map_sync({"qty": 1})


def test_a_formula_gives_plain_values_errors_and_paused_rows():
    with runsdk.Runtime(keys=[b"1" * 32]) as runtime:

        @runtime.function(approval=lambda qty: qty == 10)
        def confirm(qty: int) -> int:
            if qty > 10:
                raise LookupError(qty)
            return qty

        options = {"fields": ("Date", "price", "qty"), "helpers": "const half = (n) => n / 2"}
        with pytest.raises(runsdk.CompileError, match="Did you mean price") as caught:
            runtime.compile_sync("qty * prcie", **options)
        assert (caught.value.line, caught.value.column) == (1, 7)
        with pytest.raises(runsdk.RunsdkError, match="fields"):
            runtime.compile_sync("1", fields="qty")
        script = runtime.compile_sync(
            "qty > 9 ? await confirm(qty) : ROUND(half(qty * price) * rate, 2)",
            globals={"rate": 1, "since": dt.datetime(2025, 1, 1)},
            **options,
        )
        assert script.fields == ["price", "qty"]

        rows = [{"qty": qty, "price": Decimal("2.01")} for qty in (1, None, 10, 11, object(), 2)]
        mapped = script.map_values_sync(rows)
        assert mapped.values == [1.01, None, None, None, None, 2.01]
        assert [(failed.index, failed.error.code) for failed in mapped.errors] == [
            (1, "SCRIPT_ERROR"),
            (3, "HOST_ERROR"),
            (4, "NOT_SERIALIZABLE"),
        ]
        assert mapped.errors[0].error.details == {"field": "qty"}
        assert mapped.errors[1].error.cause.args == (11,)
        assert (mapped.stopped, [paused.index for paused in mapped.paused]) == (False, [2])
        outcome = mapped.paused[0].outcome
        decisions = [outcome.requests[0].approve(by="a")]
        resumed = runtime.resume_sync(continuation=outcome.continuation, decisions=decisions)
        assert resumed.value == 10

        many = ({} if i in (5, 20_500) else {"qty": 2, "price": i} for i in range(45_000))
        mapped = script.map_values_sync(many, max_failures=2)
        assert [failed.index for failed in mapped.errors] == [5, 20_500]
        assert (mapped.stopped, mapped.skipped) == (True, list(range(20_501, 45_000)))
        assert (len(mapped.values), mapped.values[20_499]) == (45_000, 20_499)
        assert script.map_values_sync([]) == runsdk.MappedValues()


def test_rows_that_are_encoded_together_cross_as_they_do_alone():
    class Size(enum.IntEnum):
        LARGE = 2**60

    odd = [2**53, -(2**53), float("nan"), float("inf"), -0.0, "\ud800", "é", Size.LARGE, (1,)]
    odd += [Decimal("1.5"), Decimal("-0"), dt.date(2025, 1, 2), dt.datetime(2025, 1, 2), b"a"]
    rows = [*({"a": a} for a in odd), {1: 2}, {None: 2}, {"$runsdk": "undefined"}, {"\ud800": 1}]
    with runsdk.Runtime() as runtime:
        source = "console.log(input)"
        script = runtime.compile_sync(source, time_zone="Asia/Tokyo")
        for row in rows:
            alone = runtime.run_sync(source, input=row, time_zone="Asia/Tokyo")
            assert script.map_sync([row])[0].logs == alone.logs, row
        inexact = [{"a": 1}] * 20 + [{"a": Decimal(1) / 3}] + [{"a": 1}] * 20
        assert [failed.index for failed in script.map_values_sync(inexact).errors] == [20]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_script_compiled_before_a_fork_works_on_both_sides():
    with runsdk.Runtime() as runtime:
        script = runtime.compile_sync("input + 1", reuse=True)
        child = os.fork()
        if child == 0:
            status = 1
            try:
                status = script.run_sync(41).value
                runtime.close()
            finally:
                os._exit(status)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 42
        assert script.run_sync(1).value == 2


def test_modules_eval_and_synchronous_functions():
    async def load(name):
        return f"export default '{runsdk.current_call().scope}'" if name == "b" else None

    functions = {"two": runsdk.HostFunction(lambda: 2, synchronous=True)}
    modules = {"a": "export { default } from 'b'"}
    with runsdk.Runtime(
        functions=functions, modules=modules, load_module=load, allow_eval=True
    ) as runtime:
        assert runtime.run_sync("import a from 'a'; a + eval('two()')", scope="s").value == "s2"
        assert runtime.run_sync("import 'c'").error.code == "MODULE_NOT_FOUND"


def test_an_undeliverable_result_is_the_cause_of_no_other_failure():
    functions = {"odd": runsdk.HostFunction(lambda: object(), effect="read")}
    with runsdk.Runtime(functions=functions) as runtime:
        assert runtime.run_sync("await odd()").error.cause is not None
        outcome = runtime.run_sync("await odd().catch(() => {}); return { f() {} }")
        assert (outcome.error.code, outcome.error.cause) == ("NOT_SERIALIZABLE", None)


class Folder(pydantic.BaseModel):
    name: str = pydantic.Field(description="As shown")
    inside: list["Folder"] = []


def test_what_a_model_is_told():
    with runsdk.Runtime(keys=[b"1" * 32]) as runtime:

        @runtime.function("drive.make-folder", approval=True)
        def make(folder: Folder) -> Folder:
            """Creates a directory."""
            return folder

        runtime.add({"mail.send": lambda: None})
        assert "make_folder(folder: Types.Folder)" in runtime.types()
        assert "/** As shown */ name: string;" in runtime.types()
        assert "inside?: Types.Folder[]" in runtime.types()
        assert "drive" not in runtime.types(allow=["mail.*"])
        assert "mail" not in runtime.search("new directories", max_chars=1000)
        assert "globals: drive, mail." in runtime.instructions()

        def text(source, **options):
            return runtime.run_sync(source).to_model_text(**options)

        assert text("console.warn(1); [2n, new Date(0)]") == (
            "Completed. Result: [2,Date(1970-01-01T00:00:00Z)]\nLogs:\n  warn: 1"
        )
        assert 'approval of drive.make-folder(folder: {"name":"a"' in text(
            "drive.make_folder({name: 'a'})"
        )
        assert text("await sleep(1e9)").startswith("Paused until 2")
        assert text("await mail.send();\nnull.x").endswith(
            "mail.send at line 1 took effect\n    () gave null"
        )
        assert len(text("'x'.repeat(9999)", max_chars=100)) <= 100


def test_inputs_from_a_generator_or_a_table(runtime):
    def reusing():
        row = {"list": [0]}
        for row["list"][0] in range(3):
            yield row

    script = runtime.compile_sync("input.list[0]")
    assert script.map_values_sync(reusing()).values == [0, 1, 2]
    formula = runtime.compile_sync("qty * 2", fields=["qty"])
    table = pandas.DataFrame({"qty": [1.5, 2], "note": ["a", None]})
    assert formula.map_values_sync(table).values == [3, 4]
    assert [outcome.value for outcome in formula.map_sync(table)] == [3, 4]
    ragged = {"qty": 1, None: ["extra"], "third": decimal.Decimal(1) / 3}
    assert formula.map_values_sync([ragged]).values == [2]
    assert formula.run_sync(ragged).value == 2
