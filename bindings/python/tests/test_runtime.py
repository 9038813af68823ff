import asyncio
import contextvars
import dataclasses
import datetime as dt
import functools
import threading
import uuid
from decimal import Decimal

import pydantic
import pytest
import runsdk
import service
from fastapi.testclient import TestClient


class Line(pydantic.BaseModel):
    item: str
    price: float


def test_a_run_pauses_is_decided_elsewhere_and_resumes(tmp_path):
    paid = []

    def refund(order: str, amount: Decimal, call: runsdk.Call, *, note: str = "none") -> None:
        paid.append((order, amount, note, call.principal))

    functions = {
        "payments.refund": runsdk.HostFunction(refund, approval=lambda o, amount, n: amount > 100)
    }
    store = tmp_path / "runs.db"
    with runsdk.Runtime(store=store, functions=functions) as first:
        source = (
            "await payments.refund('a', 5, undefined); await payments.refund('b', '500.10', 'x')"
        )
        paused = first.run_sync(source, principal="user:17", scope="acme")
    assert paused.requests[0].args == ["b", 500.1, "x"]
    assert paused.requests[0].created_at.tzinfo == dt.UTC

    with runsdk.Runtime(store=store, functions=functions) as second:
        assert second.pending_sync(scope="acme") == paused.requests
        second.decide_sync(paused.requests[0].approve(by="user:4"))
        outcome = second.resume_sync(run_id=paused.run_id, scope="acme")
        assert (
            second.describe_sync(paused.run_id).outcome == outcome == second.get_sync(paused.run_id)
        )
        assert second.cancel_sync(paused.run_id).status == "completed"
    assert paid == [("a", 5, "none", "user:17"), ("b", Decimal("500.10"), "x", "user:17")]


def test_annotations_check_the_arguments_and_give_the_declaration(runtime, value_of):
    @runtime.function("shop.total", effect="read")
    def total(lines: list[Line], at: dt.datetime | None = None) -> float:
        """Add up the prices."""
        return sum(line.price for line in lines)

    assert value_of("return shop.total([{ item: 'a', price: '2' }], new Date())") == 2
    assert (
        "/** Add up the prices. */\n"
        "  total(lines: Types.Line[], at?: Date | null): Promise<number>;\n"
        "};\ndeclare namespace Types {\n"
        "  type Line = { item: string; price: number };"
    ) in runtime.types()
    for args, problem in {
        "[{ item: 1, price: 1 }]": "lines[0].item: Input should be a valid string",
        "[{ item: 'a', price: 'nan' }]": "lines: expected only finite numbers",
        "": "lines: it is missing",
        "[], null, 1": "too many arguments",
    }.items():
        error = runtime.run_sync(f"await shop.total({args})").error
        assert (error.code, problem in error.message) == ("INVALID_ARGUMENTS", True), error


def test_a_script_cannot_reach_what_the_application_bound(runtime):
    def orders(query, tenant, session=threading.Lock, call: runsdk.Call | None = None):
        return [query, tenant, call.function]

    runtime.add(
        {
            "orders": functools.partial(orders, tenant="acme"),
            "f": functools.partial(lambda a, b: b, b=1),
        }
    )
    outcome = runtime.run_sync("return orders('x')")
    assert (outcome.value, outcome.calls[0].args) == (["x", "acme", "orders"], ["x"])
    assert "too many" in runtime.run_sync("await f(0, 'victim')").error.message


def test_the_approver_sees_all_that_the_function_will_get(runtime):
    class Payment(pydantic.BaseModel):
        to: str = pydantic.Field("own", exclude=True)
        note: pydantic.SecretStr
        id: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)

    @runtime.function(approval=True)
    def pay(payment: Payment, within: dt.timedelta):
        return [payment.to, payment.note.get_secret_value(), payment.id]

    paused = runtime.run_sync("return pay({ to: 'other', note: 'n' }, 60)")
    drawn = paused.requests[0].args[0]["id"]
    assert paused.requests[0].args == [{"to": "other", "note": "[secret]", "id": drawn}, "PT1M"]
    decision = paused.requests[0].approve()
    done = runtime.resume_sync(continuation=paused.continuation, decisions=decision)
    assert done.value == ["other", "n", drawn]


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        ("-5000", "greater than 0"),
        ("", "it is missing"),
        ("2n ** 53n + 1n", "does not fit a float"),
        ("1, [2 ** 53 + 2]", "lost digits"),
        ("1, Array(6e4)", "more than 50000 values"),
        ("1, [], new Date(NaN)", "a Date is invalid"),
    ],
)
def test_what_pydantic_alone_would_let_through(runtime, value_of, args, problem):
    @runtime.function()
    def f(
        amount: float = pydantic.Field(gt=0),
        ids: list[int] = pydantic.Field(default_factory=list),  # noqa: B008
        at: dt.datetime | None = None,
    ):
        return ids

    error = runtime.run_sync(f"await f({args})").error
    assert (error.code, problem in error.message) == ("INVALID_ARGUMENTS", True), error
    assert value_of("return [await f(1), await f(1e300, [2n ** 60n])]") == [[], [2**60]]


def test_a_result_has_only_the_fields_of_its_annotation(runtime, value_of):
    class Costed(Line):
        cost: float

    @runtime.function()
    def lines() -> list[Line]:
        return [Costed(item="a", price=2, cost=1)]

    assert value_of("return lines()") == [{"item": "a", "price": 2}]


def test_functions_run_where_they_should_with_the_callers_variables(runtime):
    tenant = contextvars.ContextVar("tenant")

    async def on_loop():
        return [tenant.get(), threading.get_ident(), runsdk.current_call().context]

    def on_thread():
        return [tenant.get(), threading.get_ident(), runsdk.current_call().context]

    async def serve(name):
        tenant.set(name)
        return (await runtime.run("return Promise.all([onLoop(), onThread()])", context=name)).value

    async def main():
        return await asyncio.gather(serve("a"), serve("b"))

    runtime.add({"onLoop": on_loop, "onThread": on_thread})
    for name, (looped, threaded) in zip("ab", asyncio.run(main()), strict=True):
        assert looped == [name, threading.get_ident(), name]
        assert threaded[::2] == [name, name]
        assert threaded[1] != threading.get_ident()


@pytest.mark.parametrize(
    "raised", [ValueError("password"), StopIteration("password"), SystemExit(1)]
)
def test_an_exception_is_hidden_from_the_script_and_given_to_the_application(runtime, raised):
    def fail():
        raise raised

    outcome = runtime.run_sync("await fail()", functions={"fail": fail})
    assert outcome.error.code == "HOST_ERROR"
    assert raised in (outcome.error.cause, outcome.error.cause.__cause__)
    assert "password" not in repr(outcome) + repr(dataclasses.asdict(outcome))


def test_the_exceptions_that_mean_something(runtime):
    async def throw(which):
        raise [
            runsdk.ScriptError("NO_ORDER", "none"),
            runsdk.OutcomeUnknown(),
            asyncio.CancelledError(),
        ][which]

    runtime.add({"f": throw, "odd": lambda: {"lock": threading.Lock()}})
    assert runtime.run_sync("await f(0)").error.code == "NO_ORDER"
    for which in (1, 2):
        assert runtime.run_sync(f"await f({which})").requests[0].kind == "unknown_outcome"
    assert (
        "result.lock is of type lock"
        in runtime.run_sync("await odd().catch(() => {})").error.message
    )


def test_rules_give_verdicts_and_deny_when_they_do_not():
    async def policy(call, args):
        return {"a": runsdk.Verdict("deny", "not you"), "b": None, "c": False}[call.principal]

    with runsdk.Runtime(functions={"f": lambda: 1}, policy=policy) as runtime:
        assert "not you" in runtime.run_sync("await f()", principal="a").error.message
        assert runtime.run_sync("await f()", principal="b").error.code == "POLICY_DENIED"
        assert runtime.run_sync("return f()", principal="c").value == 1


def test_a_function_can_ask_for_a_login_and_for_an_answer(runtime):
    @runtime.function()
    def book(call: runsdk.Call):
        try:
            call.require_auth("rail")
            return call.ask("Which seat?", ["window"])
        except Exception:
            pytest.fail("a suspension is no ordinary exception")

    login = runtime.run_sync("return book()")
    asked = runtime.resume_sync(
        continuation=login.continuation, decisions=[login.requests[0].authenticated()]
    )
    assert asked.requests[0].details == ["window"]
    answer = asked.requests[0].answer("window", by="user:4")
    assert (
        runtime.resume_sync(continuation=asked.continuation, decisions=[answer]).value == "window"
    )


def test_cancelling_the_task_cancels_the_run_and_its_functions(tmp_path):
    async def main():
        started, seen = asyncio.Queue(), []

        async def wait(call: runsdk.Call):
            started.put_nowait(call.run_id)
            try:
                await asyncio.sleep(600)
            finally:
                seen.append("coroutine")

        def block(call: runsdk.Call):
            loop.call_soon_threadsafe(started.put_nowait, call.run_id)
            seen.append(call.cancelled.wait(30) and "thread")

        loop = asyncio.get_running_loop()
        functions = {"wait": wait, "block": block}
        async with runsdk.Runtime(
            store=tmp_path / "runs.db", functions=functions, grace_ms=60_000
        ) as runtime:
            task = asyncio.create_task(runtime.run("await Promise.all([wait(), block()])"))
            await started.get()
            run_id = await started.get()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            outcome = await runtime.get(run_id)
        assert sorted(seen) == ["coroutine", "thread"]
        assert outcome.error.code == "CANCELLED"
        assert [call.status for call in outcome.calls] == ["unknown", "succeeded"]

    asyncio.run(main())


def test_a_group_runs_one_call_at_a_time(runtime, value_of):
    inside = []

    @runtime.function(group="db")
    async def query():
        inside.append(1)
        await asyncio.sleep(0.002)
        return len(inside) * inside.pop()

    assert value_of("return Promise.all([query(), query(), query()])") == [1, 1, 1]


def test_run_sync_works_inside_a_loop_and_inside_a_function(runtime):
    runtime.add({"nested": lambda: runtime.run_sync("return 1").value})

    async def main():
        return runtime.run_sync("return nested()").value

    assert asyncio.run(main()) == 1


def test_events_and_files(runtime, tmp_path):
    events = []
    files = {"files": runsdk.Files(write=tmp_path)}
    paused = runtime.run_sync(
        "console.log('a'); await files.write('x', '')", functions=files, on_event=events.append
    )
    assert [event.log or event.request for event in events] == [
        runsdk.LogLine("log", "a"),
        *paused.requests,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": {"cpu": 1}}, "limits: there is no option cpu"),
        ({"lease_ms": "5"}, "lease_ms: expected an integer"),
        ({"keys": [b"short"]}, "32 bytes"),
        ({"functions": {"f": 1}}, "must be a function"),
        ({"functions": {"f": runsdk.HostFunction(len, aproval=True)}}, "no option aproval"),
    ],
)
def test_a_mistake_in_the_options_is_named(options, message):
    with pytest.raises(runsdk.RunsdkError, match=message):
        runsdk.Runtime(**options)


def test_a_closed_runtime_refuses(runtime):
    runtime.close()
    with pytest.raises(runsdk.RunsdkError, match="RUNTIME_CLOSED"):
        runtime.run_sync("")


def test_the_fastapi_example_keeps_tenants_apart(tmp_path):
    with TestClient(service.create_app(str(tmp_path / "runs.db"))) as client:

        def post(who, path, **body):
            return client.post(path, json=body, headers={"Authorization": f"Bearer {who}-token"})

        source = "await orders.refund('A-1', 200); return orders.list()"
        (request,) = post("acme-agent", "/runs", source=source).json()["requests"]
        listed = client.get("/requests", headers={"Authorization": "Bearer acme-manager-token"})
        assert listed.json()[0]["args"] == ["A-1", 200]
        for who, status in {"nobody": 401, "acme-agent": 403, "globex-manager": 404}.items():
            assert post(who, f"/requests/{request}", approve=True).status_code == status
        assert post("acme-manager", f"/requests/{request}", approve=True).json()["value"] == {
            "A-1": 50
        }
        assert post("acme-manager", f"/requests/{request}", approve=False).status_code == 409
