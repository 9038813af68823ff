"""Adding a function again, what is logged of one that fails, and `typing.TypedDict`."""

import asyncio
import dataclasses
import sys
import typing

import pydantic
import pytest
import runsdk


def approved(runtime, paused):
    decision = paused.requests[0].approve()
    return runtime.resume_sync(continuation=paused.continuation, decisions=decision)


def test_a_name_that_is_added_again_gets_the_new_function(runtime, value_of):
    runtime.add({"shop": {"total": lambda: "old", "other": lambda: "kept"}})

    @runtime.function("shop.total")
    def total(count: int) -> int:
        return count

    assert value_of("return [await shop.total(2), await shop.other()]") == [2, "kept"]
    assert "total(count: number): Promise<number>" in runtime.types()
    with pytest.raises(runsdk.RunsdkError, match="cannot both exist"):
        runtime.add({"shop.total": lambda: "lost", "shop.other.deeper": lambda: 0})
    # This closes the link to the core, which must then be told of the same functions again.
    runtime._before_fork()
    runtime._lock.release()
    assert value_of("return shop.total(3)") == 3


def test_a_built_in_function_is_never_replaced(runtime, tmp_path):
    runtime.add({"files": runsdk.Files(write=tmp_path)})
    for again in ({"files": runsdk.Files(read=tmp_path)}, {"files.read": lambda: ""}):
        with pytest.raises(runsdk.RunsdkError, match="there is already"):
            runtime.add(again)


@pytest.mark.parametrize(("version", "asks_again"), [({}, True), ({"version": "1"}, False)])
def test_an_approval_passes_to_the_new_function_only_by_its_version(runtime, version, asks_again):
    runtime.function("pay", approval=True, **version)(lambda: "old")
    paused = runtime.run_sync("return pay()")
    runtime.function("pay", approval=True, **version)(lambda: "new")
    outcome = approved(runtime, paused)
    assert (outcome.status == "paused") == asks_again
    assert (approved(runtime, outcome) if asks_again else outcome).value == "new"


def test_an_attempt_keeps_the_function_that_it_began_with(runtime):
    async def swap():
        runtime.function("pay", approval=True)(lambda: "unapproved")

    runtime.add({"pay": lambda: "old", "swap": swap})
    assert asyncio.run(runtime.run("await swap(); return pay()")).value == "old"
    assert runtime.run_sync("return pay()").status == "paused"


def test_a_hidden_exception_is_logged(runtime, caplog):
    def refuse():
        raise runsdk.ScriptError("NO", "for the script")

    guarded = runsdk.HostFunction(lambda: 0, approval=lambda: {}["rule"])
    runtime.add({"broken": lambda: 1 / 0, "refuse": refuse, "guarded": guarded})
    outcome = runtime.run_sync(
        "for (const f of [broken, refuse, guarded]) await f().catch(() => 0)"
    )
    assert [(one.name, one.message, one.exc_info[0]) for one in caplog.records] == [
        ("runsdk", f"{outcome.run_id}: broken raised", ZeroDivisionError),
        ("runsdk", f"{outcome.run_id}: the approval rule of guarded raised", KeyError),
    ]


def test_the_log_does_not_quote_a_secret(runtime, caplog):
    def typed(pin: pydantic.SecretStr):
        return int(pin.get_secret_value())

    runtime.add(
        {"typed": typed, "marked": runsdk.HostFunction(lambda pin: int(pin), secret=["pin"])}
    )
    runtime.run_sync("for (const f of [typed, marked]) await f('hu' + 'sh').catch(() => 0)")
    assert (caplog.text.count("ValueError"), "in typed" in caplog.text) == (2, True)
    assert "hush" not in caplog.text


def test_the_log_quotes_no_result_and_no_secret_of_another_function(runtime, caplog):
    class Login(pydantic.BaseModel):
        password: pydantic.SecretStr
        user: str

    def partial() -> Login:
        return {"password": "hu" + "sh"}

    runtime.run_sync("await partial().catch(() => 0)", functions={"partial": partial})
    token = runsdk.HostFunction(lambda: {"token": "hu" + "sh"}, secret=["result.token"])
    runtime.run_sync(
        "use((await token()).token)", functions={"token": token, "use": lambda t: int(t)}
    )
    assert len(caplog.records) == 2
    assert "hush" not in caplog.text


class Item(typing.TypedDict):
    name: str


class Tree(Item, total=False):
    size: typing.Required[typing.Annotated[int, pydantic.Field(ge=0)]]
    parts: "list[Tree]"


def test_a_typed_dict_of_typing_is_checked_and_declared(runtime, value_of):
    @runtime.function()
    def first(trees: list[Tree] | None) -> typing.Optional[Item]:  # noqa: UP045
        return trees[0]["parts"][0]

    tree = "{ name: 'a', size: 1, parts: [{ name: 'b', size: 0 }] }"
    assert value_of(f"return first([{tree}])") == {"name": "b"}
    assert "type Item = { name: string }" in runtime.types()
    for wrong in ("{ name: 'a' }", "{ size: 1 }", "{ name: 'a', size: -1 }"):
        assert runtime.run_sync(f"await first([{wrong}])").error.code == "INVALID_ARGUMENTS"


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="pydantic takes it from 3.12 on")
def test_a_typed_dict_that_is_out_of_reach_gets_the_right_advice(runtime):
    @dataclasses.dataclass
    class Box:
        item: Item

    def pack(box: Box):
        pass

    with pytest.raises(runsdk.RunsdkError, match="import TypedDict from typing_extensions"):
        runtime.add({"pack": pack})
