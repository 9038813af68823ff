import asyncio
import contextlib
import threading
from decimal import Decimal

import pydantic
import pytest
from runsdk import (
    Call,
    HostFunction,
    Kv,
    OutcomeUnknown,
    RunsdkError,
    Runtime,
    ScriptError,
    Verdict,
    call_function,
    call_function_sync,
    current_call,
)


class Line(pydantic.BaseModel):
    count: int


def order(id: str, lines: tuple[Line, ...] = (), *, rush: bool = False):
    return [id, lines, rush]


def echo(value):
    return value


def wrong() -> int:
    return "seven"


async def hang():
    await asyncio.Event().wait()


def raising(error):
    def run():
        raise error

    return run


def pet(kind, key):
    return {"properties": {"kind": {"const": kind}, key: {}}, "required": ["kind"]}


PETS = {
    "type": "object",
    "properties": {"pets": {"items": {"$ref": "#/$defs/pet"}}, "notes": {"type": "object"}},
    "$defs": {"pet": {"oneOf": [pet("cat", "lives"), pet("dog", "tricks")]}},
}
CONDITIONAL = {
    "properties": {"a": {}},
    "if": {"required": ["a"]},
    "then": {"properties": {"b": {}}},
}
keeper = HostFunction(echo, input_schema=PETS)
dropper = HostFunction(echo, input_schema=PETS, unknown_keys="drop")

# Each has a function, its arguments, and the status, code or kind of request that it ends with.
CASES = [
    (order, ["A", [{"count": "2"}]], "completed"),
    (order, {"id": "A", "rush": True}, "completed"),
    (order, {"rush": True}, "INVALID_ARGUMENTS"),
    (order, {"id": "A", "tip": 1}, "INVALID_ARGUMENTS"),
    (order, [5], "INVALID_ARGUMENTS"),
    (order, ["A", [{"count": 2, "tip": 1}]], "INVALID_ARGUMENTS"),
    (HostFunction(order, unknown_keys="drop"), {"id": "A", "tip": 1}, "completed"),
    (keeper, {"pets": [{"kind": "cat", "lives": 9}], "notes": {"any": 1}}, "completed"),
    (keeper, [{"pets": [{"kind": "cat", "tricks": 2}]}], "INVALID_ARGUMENTS"),
    (keeper, [], "completed"),
    (dropper, [{"pets": [{"kind": "dog", "lives": 1}], "x": 1}], "completed"),
    (HostFunction(echo, input_schema=CONDITIONAL), [{"a": 1, "b": 2}], "completed"),
    (HostFunction(echo, input_schema=CONDITIONAL), [{"a": 1, "c": 2}], "INVALID_ARGUMENTS"),
    (HostFunction(echo, approval=True), [1], "approval"),
    (HostFunction(echo, approval=lambda n: n > 1), [1], "completed"),
    (HostFunction(echo, approval=lambda n: Verdict("ask", "large")), [1], "approval"),
    (HostFunction(echo, approval=lambda n: Verdict("deny", "never")), [1], "POLICY_DENIED"),
    (HostFunction(echo, approval=lambda n: None), [1], "POLICY_DENIED"),
    (HostFunction(echo, approval=lambda n: 1 / 0), [1], "POLICY_DENIED"),
    (HostFunction(echo, approval=lambda n: current_call().ask("Why?")), [1], "POLICY_DENIED"),
    (raising(ScriptError("NO_ORDER", "no such order")), [], "NO_ORDER"),
    (raising(KeyError("secret")), [], "HOST_ERROR"),
    (raising(OutcomeUnknown()), [], "unknown_outcome"),
    (HostFunction(raising(OutcomeUnknown()), effect="read"), [], "HOST_ERROR"),
    (HostFunction(wrong, effect="read"), [], "NOT_SERIALIZABLE"),
    (HostFunction(hang, effect="read", timeout_ms=20), [], "CALL_TIMEOUT"),
    (HostFunction(hang, timeout_ms=20), [], "unknown_outcome"),
    (HostFunction(lambda: current_call().add_label("eu"), labels=["private"]), [], "completed"),
    (lambda: current_call().add_label("Not a label"), [], "HOST_ERROR"),
    (lambda: current_call().ask("Which?", {"of": [1, 2]}), [], "question"),
    (lambda: current_call().require_auth("bank"), [], "auth"),
]


def summary(result, request):
    ending = result.error.code if result.error else request.kind if request else result.status
    text = result.error.message if result.error else request.reason if request else ""
    # These texts come from parts of the core that call_function does not have.
    if ending in ("INVALID_ARGUMENTS", "unknown_outcome") or "gave no verdict" in text:
        text = ""
    return ending, result.value, list(result.labels), text, request and request.details


def test_a_call_ends_as_it_does_in_a_run():
    with Runtime(store=":memory:") as runtime:
        for i, (tool, args, ending) in enumerate(CASES):
            given = [args] if isinstance(args, dict) else args
            outcome = runtime.run_sync(
                "return tool(...input)", functions={"tool": tool}, input=given
            )
            expected = summary(outcome, next(iter(outcome.requests), None))
            result = call_function_sync(tool, args, function="tool")
            assert (expected[0], summary(result, result.request)) == (ending, expected), i


def test_the_rule_and_the_function_see_the_given_call():
    given = {
        "run_id": "run_1",
        "index": 3,
        "function": "orders.get",
        "principal": "ada",
        "roles": ["clerk"],
        "labels": ["private"],
        "scope": "acme",
        "metadata": {"ticket": 7},
        "time_zone": "Asia/Tokyo",
        "idempotency_key": "key",
        "context": object(),
    }
    seen = []

    def look():
        seen.append({name: getattr(current_call(), name) for name in given})
        return False

    tool = HostFunction(lambda: look() or current_call().authorization(), approval=look)
    assert call_function_sync(tool, **given, authorization="jwt").value == "jwt"
    assert seen == [given, given]
    assert "option `authorization`" in str(call_function_sync(tool).error.cause)
    assert (
        len({call_function_sync(lambda: current_call().idempotency_key).value for _ in "ab"}) == 2
    )


def test_an_approval_lets_a_call_run_that_asks_but_not_one_that_is_denied():
    made = []
    tool = HostFunction(lambda n: made.append(n), approval=lambda n: n < 100 or Verdict("deny"))
    call_function_sync(tool, [1])
    call_function_sync(tool, [2], approved=True)
    call_function_sync(tool, [300], approved=True)
    assert made == [2]


def test_an_error_has_its_details_and_its_cause():
    cause = ScriptError("LATE", "too late", {"days": 3})
    error = call_function_sync(raising(cause)).error
    assert (error.code, error.details, error.cause) == ("LATE", {"days": 3}, cause)


def test_decimals_cross_as_in_a_runtime():
    assert call_function_sync(lambda: Decimal("1.50")).value == 1.5
    assert call_function_sync(lambda: Decimal("1.50"), decimals="string").value == "1.50"


def test_the_function_starts_again_after_each_answer():
    starts = []

    def tool(call: Call):
        starts.append(None)
        call.progress(len(starts))
        call.require_auth("bank", f"https://bank.test/{len(starts)}")
        return [call.ask("Which?"), call.ask("Which?")]

    result = call_function_sync(tool, answers=[True, "a", "b"])
    assert (result.value, [one.done for one in result.progress]) == (["a", "b"], [1, 2, 3, 4])
    assert call_function_sync(tool, answers=[True, "a"]).request.reason == "Which?"


@pytest.mark.parametrize("is_async", [False, True])
def test_an_iterator_gives_its_items_up_to_an_error_or_max_items_and_is_closed(is_async):
    steps = []

    def plain(last: str = ""):
        try:
            for page in (1, 2):
                steps.append(page)
                yield page
            if last == "ask":
                current_call().ask("More?")
            if last == "fail":
                raise ScriptError("GONE", "no third page")
        finally:
            steps.append("closed")
            if last == "stuck":
                raise ScriptError("STUCK", "it does not close")

    async def later(last: str = ""):
        with contextlib.closing(plain(last)) as pages:
            for page in pages:
                yield page

    pages = later if is_async else plain
    assert call_function_sync(pages, max_items=1).value == [1]
    assert steps == [1, "closed"]
    assert call_function_sync(pages, ["stuck"], max_items=1).error.code == "STUCK"
    failing = call_function_sync(pages, ["fail"])
    assert (failing.value, failing.error.code) == ([1, 2], "GONE")
    assert call_function_sync(pages, ["ask"], answers=[True]).error.code == "ITERATOR_LOST"
    read = call_function_sync(HostFunction(pages, effect="read"), ["ask"], answers=[True])
    assert (read.status, read.value) == ("completed", [1, 2])


def test_cancelling_the_task_signals_the_function():
    began, signalled = threading.Event(), threading.Event()

    def tool(call: Call):
        began.set()
        if call.cancelled.wait(60):
            signalled.set()

    async def main():
        task = asyncio.create_task(call_function(tool))
        await asyncio.to_thread(began.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert signalled.wait(60)


@pytest.mark.parametrize(
    ("function", "args", "options"),
    [
        (Kv(), [], {}),
        (echo, "text", {}),
        (echo, [1], {"principle": "ada"}),
        (echo, [1], {"max_items": 0}),
        (echo, [1], {"labels": ["No"]}),
    ],
)
def test_a_mistake_of_the_test_itself_is_raised(function, args, options):
    with pytest.raises(RunsdkError, match="INVALID_OPTION"):
        call_function_sync(function, args, **options)


def test_a_decorated_function_keeps_its_name_and_options():
    with Runtime() as runtime:

        @runtime.function("payments.refund", approval=True)
        def refund(call: Call) -> str:
            return call.function

    assert call_function_sync(refund).status == "paused"
    assert call_function_sync(refund, approved=True).value == "payments.refund"
