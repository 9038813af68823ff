"""Policies and approvers see defaults, and the function gets the ones that were approved."""

import dataclasses
import datetime as dt
import itertools
import random
import uuid
from decimal import Decimal
from typing import Annotated

import pydantic
import pytest
import runsdk
import runsdk.langgraph
import runsdk.pydantic_ai
from langchain_core.tools import tool
from pydantic import BaseModel, Field
from pydantic_ai import Tool

Cents = Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)]
SECONDS = itertools.count()


def clock(zone=None):
    return dt.datetime.fromtimestamp(next(SECONDS), zone)


@dataclasses.dataclass(frozen=True)
class Line:
    cents: Cents
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)
    at: dt.datetime = dataclasses.field(default_factory=clock)


class Payment(BaseModel):
    lines: list[Line]
    at: dt.datetime = Field(default_factory=lambda: clock(dt.UTC), alias="paidAt")
    fee: Decimal = Field(default_factory=lambda: Decimal(random.getrandbits(40)) / 100)
    nonce: bytes | None = None

    @pydantic.model_validator(mode="after")
    def draw(self):
        self.nonce = random.randbytes(8)
        return self


def test_a_policy_sees_the_default_of_a_parameter_and_of_a_field():
    class Refund(BaseModel):
        amount: int = 10

    def plain(amount: int = 10, large: int = 9000):
        return amount

    def nested(refund: Refund):
        return refund.amount

    rules = [
        {"verdict": "allow", "function": "plain", "args": {"amount": {"max": 100}}},
        {"verdict": "allow", "function": "nested", "args": {"refund.amount": {"max": 100}}},
    ]
    functions = {"plain": plain, "nested": nested}
    with runsdk.Runtime(functions=functions, policy={"rule": rules}) as runtime:
        outcome = runtime.run_sync("return [await plain(), await nested({})]")
    assert (outcome.value, outcome.calls[0].args) == ([10, 10], [10, 9000])


def test_undefined_takes_the_default_and_an_invalid_date_is_not_none(runtime, value_of):
    class Query(BaseModel):
        limit: int | None = 100
        since: dt.datetime | None = None

    @runtime.function()
    def find(query: Query):
        return query.limit

    assert value_of("return find({ limit: undefined, other: undefined })") == 100
    assert value_of("return find({ limit: null })") is None
    for date in ("new Date('last week')", "new Date(8e15)"):
        error = runtime.run_sync(f"await find({{ since: {date} }})").error
        assert error.code == "INVALID_ARGUMENTS"


def test_a_default_that_holds_a_secret_is_not_shown(runtime):
    class Settings(BaseModel):
        key: pydantic.SecretStr

    settings = Settings(key="hush")

    @runtime.function(approval=True)
    def pay(amount: int, settings=settings, note="n"):
        pass

    paused = runtime.run_sync("await pay(1)")
    assert (paused.requests[0].args, "hush" in repr(paused)) == ([1, None, "n"], False)


@pytest.mark.parametrize("kind", ["function", "langgraph", "pydantic_ai"])
def test_what_was_drawn_for_the_approver_is_what_runs(runtime, kind):
    got = []

    def pay(payment: Payment, key: uuid.UUID = Field(default_factory=uuid.uuid4)) -> list:  # noqa: B008
        """Pays."""
        got.append((payment, key))
        (line,) = payment.lines
        lines = [{"cents": line.cents, "id": line.id, "at": line.at.isoformat()}]
        return [{**payment.model_dump(by_alias=True), "lines": lines}, key]

    given = "{ lines: [{ cents: 5 }] }"
    if kind == "function":
        runtime.add({"pay": runsdk.HostFunction(pay, approval=True)})
    elif kind == "langgraph":
        runtime.add(runsdk.langgraph.from_tools([tool(pay)], approval=["pay"]))
    else:
        runtime.add(runsdk.pydantic_ai.from_tools([Tool(pay, requires_approval=True)]))
    paused = runtime.run_sync(
        f"return pay({given if kind == 'function' else f'{{ payment: {given} }}'})"
    )
    (request,) = paused.requests
    done = runtime.resume_sync(continuation=paused.continuation, decisions=request.approve())
    assert done.value == [request.arguments["payment"], request.arguments["key"]]
    ((payment, key),) = got
    assert payment.lines[0].cents == 500
    assert [type(one) for one in (key, payment.fee, payment.lines[0].id)] == [
        uuid.UUID,
        Decimal,
        uuid.UUID,
    ]


def test_rules_get_the_approved_default_too():
    seen = []

    def pay(key: uuid.UUID = Field(default_factory=uuid.uuid4)):  # noqa: B008
        seen.append(key)

    functions = {"pay": runsdk.HostFunction(pay, approval=lambda key: not seen.append(key))}

    def policy(call, args):
        return bool(seen.extend(args))

    with runsdk.Runtime(keys=[b"\1" * 32], functions=functions, policy=policy) as runtime:
        paused = runtime.run_sync("await pay()")
        decision = paused.requests[0].approve()
        runtime.resume_sync(continuation=paused.continuation, decisions=decision)
    assert seen == [uuid.UUID(paused.requests[0].args[0])] * 5


def test_a_function_with_any_number_of_arguments_gets_the_approved_defaults(runtime):
    @runtime.function(approval=True)
    def pay(*lines: Line):
        return lines[0].id

    paused = runtime.run_sync("return pay({ cents: 5 })")
    (request,) = paused.requests
    done = runtime.resume_sync(continuation=paused.continuation, decisions=request.approve())
    assert done.value == request.args[0]["id"]
    assert "pay(...args: unknown[])" in runtime.types()
    assert "pay(" in runtime.search("pay")


def test_a_model_whose_fields_are_all_optional_may_be_left_out():
    class Filter(BaseModel):
        limit: int = 5

    def orders(customer: str, where: Filter) -> int:
        return where.limit

    with runsdk.Runtime(functions={"orders": orders}) as runtime:
        assert "where?: " in runtime.types()
        assert runtime.run_sync("orders('ann')", check=True).value == 5
        assert runtime.run_sync("orders()").error.code == "INVALID_ARGUMENTS"
