"""A script may name its arguments, and everything then sees the same call as by position."""

import functools
import uuid
from typing import Annotated

import pydantic
import pytest
import runsdk


class Order(pydantic.BaseModel):
    id: int
    key: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)


def untyped(a, b):
    return [a, b]


def typed(a: int, b: str = "b", c: bool = False):
    return [a, b, c]


def either(data, limit=10):
    return [data, limit]


def ship(order: Order, note: str = ""):
    return [order.id, note]


def find(
    text: str, *, filters: dict | None = None, limit: Annotated[int, pydantic.Field(ge=1)] = 10
):
    return [text, filters, limit]


def only(call: runsdk.Call, *, order: Order):
    return order.id


def positional(a: int, /, b: int = 0):
    return [a, b]


FUNCTIONS = {one.__name__: one for one in (untyped, typed, either, ship, find, only, positional)}
FUNCTIONS |= {"none": lambda: 0, "bound": functools.partial(typed, c=True)}
FUNCTIONS |= {"lenient": runsdk.HostFunction(typed, unknown_keys="drop")}


@pytest.fixture(scope="module")
def runtime():
    with runsdk.Runtime(store=":memory:", functions=FUNCTIONS) as opened:
        yield opened


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("untyped({ b: 2, a: 1 })", [1, 2]),
        ("untyped({ a: 1, b: 2 }, 3)", [{"a": 1, "b": 2}, 3]),
        ("typed({ a: 1, c: true })", [1, "b", True]),
        ("typed(1, { c: true, b: undefined })", [1, "b", True]),
        ("typed({ ...JSON.parse('{\"a\": 1}'), b: 'x' })", [1, "x", False]),
        ("typed(Object.fromEntries([['a', 1]]))", [1, "b", False]),
        ("either({ data: 1, limit: 2 })", [1, 2]),
        ("either({ data: 1 })", [{"data": 1}, 10]),
        ("ship({ id: 1 })", [1, ""]),
        ("ship({ order: { id: 1 }, note: 'x' })", [1, "x"]),
        ("find('a', { filters: { limit: 1 } })", ["a", {"limit": 1}, 10]),
        ("find('a', {})", ["a", None, 10]),
        ("find({ text: 'a', limit: 2 })", ["a", None, 2]),
        ("find('a', { kind: 1 }, 2)", ["a", {"kind": 1}, 2]),
        ("only({ order: { id: 1 } })", 1),
        ("positional(1, { b: 2 })", [1, 2]),
        ("none({})", 0),
        ("lenient({ a: 1, more: 2 })", [1, "b", False]),
    ],
)
def test_an_object_names_the_arguments_where_it_can_mean_nothing_else(value_of, call, expected):
    assert value_of(f"return {call}", check=True) == expected


@pytest.mark.parametrize(
    ("call", "problem", "reported"),
    [
        ("typed({ a: 1, bb: 'x' })", 'bb: no such parameter; the nearest is "b"', "no key bb"),
        ("typed({ b: 'x' })", "a: it is missing", "needs the key a"),
        ("typed({ a: [] })", "a: Input should be a valid integer", "options.a must be"),
        ("typed(1, { a: 2 })", "a: it is given twice", "no key a"),
        ("find('a', { limt: 1 })", 'the nearest is "limit"', "Did you mean limit?"),
        ("only({ order: { idd: 1 } })", "order.idd: no such field", "Did you mean id?"),
        ("positional({ a: 1 })", "a: Input should be a valid integer", "a must be"),
        ("bound({ a: 1, c: false })", "c: no such parameter", "no key c"),
        ("only({ order: { id: 1 }, call: 1 })", "call: no such parameter", "no key call"),
    ],
)
def test_a_wrong_name_fails_the_call_and_the_check(runtime, call, problem, reported):
    error = runtime.run_sync(f"await {call}").error
    assert (error.code, problem in error.message) == ("INVALID_ARGUMENTS", True), error
    assert reported in runtime.check_sync(f"await {call}").problems[0].message


def test_keyword_only_parameters_are_declared_as_an_object(runtime):
    declared = runtime.types()
    assert "find(text: string, options?: { filters?: " in declared
    assert "limit?: number }): Promise<unknown>" in declared
    assert "only(options: { order: " in declared


def resumed(runtime, paused, functions, **edit):
    decision = paused.requests[0].approve(**edit)
    return runtime.resume_sync(run_id=paused.run_id, decisions=decision, functions=functions)


def test_policies_rules_and_approvers_see_one_call():
    def pay(to: str, amount: int, *, note: str = "-"):
        return [to, amount, note]

    seen = []
    hosted = runsdk.HostFunction(pay, approval=lambda *args: seen.append(args) or False)
    rule = {"verdict": "ask", "function": "pay", "args": {"amount": {"above": 100}}}
    policy = {"default": "allow", "rule": [rule]}
    with runsdk.Runtime(store=":memory:", functions={"pay": hosted}, policy=policy) as runtime:
        assert runtime.run_sync("return pay({ to: 'a', amount: 5 })").value == ["a", 5, "-"]
        seen.clear()
        for given in ("'a', 500", "{ amount: 500, to: 'a' }", "'a', { amount: 500 }"):
            paused = runtime.run_sync(f"return pay({given})")
            assert paused.requests[0].arguments == {"to": "a", "amount": 500, "note": "-"}
            assert paused.requests[0].args == ["a", 500, "-"]
            assert resumed(runtime, paused, {}).value == ["a", 500, "-"]
        assert set(seen) == {("a", 500, "-")}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["b", {"limit": 1}], ["b", {"limit": 1}, 10]),
        ([{"text": "b", "limit": 3}], ["b", None, 3]),
    ],
)
def test_an_edit_is_by_position_unless_it_cannot_be(runtime, edit, expected):
    functions = {"f": runsdk.HostFunction(find, approval=True)}
    paused = runtime.run_sync("return f({ text: 'a' })", functions=functions)
    assert resumed(runtime, paused, functions, args=edit).value == expected


def test_an_object_that_was_approved_by_position_stays_there(runtime):
    before = {"f": runsdk.HostFunction(lambda text, filters, limit=10: 0, approval=True)}
    paused = runtime.run_sync("return f('a', { kind: 1 })", functions=before)
    after = {"f": runsdk.HostFunction(find, approval=True)}
    assert resumed(runtime, paused, after).value == ["a", {"kind": 1}, 10]


def test_a_random_default_keeps_the_value_that_was_approved(runtime):
    def send(note: str, order: Order):
        return order.key

    functions = {"f": runsdk.HostFunction(send, approval=True)}
    paused = runtime.run_sync("return f({ order: { id: 1 }, note: '' })", functions=functions)
    assert resumed(runtime, paused, functions).value == paused.requests[0].args[1]["key"]


def login(password: pydantic.SecretStr, user: str, pin: str = ""):
    return [password.get_secret_value() == "hush-1", pin == "hush-2"]


@pytest.mark.parametrize(
    ("given", "approval"),
    [
        ("{ user: 'ada', password, pin }", True),
        ("password, { user: 'ada', pin }", True),
        ("{ user: 'ada', password, pin }", lambda *args: runsdk.Verdict("deny")),
        ("{ user: 5, password, pin }", True),
    ],
)
def test_a_secret_that_is_given_by_name_is_hidden(runtime, given, approval):
    functions = {"f": runsdk.HostFunction(login, secret=["pin"], approval=approval)}
    source = f"""const [password, pin] = ['1', '2'].map((n) => 'hu' + 'sh-' + n);
    console.log('ada', password, pin); return f({given})"""
    events = []
    outcome = runtime.run_sync(source, functions=functions, on_event=events.append)
    assert outcome.logs[0].text == "ada [secret] [secret]"
    assert "hush" not in repr([outcome, events]) + runtime.export_receipts_sync()
    if outcome.requests:
        assert outcome.requests[0].args == ["[secret]", "ada", "[secret]"]
        with pytest.raises(runsdk.RunsdkError, match="give its value"):
            resumed(runtime, outcome, functions, args=[outcome.requests[0].arguments])
        assert resumed(runtime, outcome, functions).value == [True, True]


def test_a_secret_under_a_misspelt_name_is_hidden(runtime):
    source = "await f({ user: 'ada', pasword: 'hu' + 'sh' })"
    assert runtime.run_sync(source, functions={"f": login}).calls[0].args == ["[secret]"]


def test_an_object_with_only_the_names_of_several_parameters_names_them(value_of):
    functions = {"seek": lambda query, limit=10: [query, limit]}
    source = "return [await seek({ query: 'x', limit: 5 }), await seek({ query: 'x' })]"
    assert value_of(source, functions=functions, check=True) == [["x", 5], [{"query": "x"}, 10]]


def test_a_secret_that_is_named_in_the_wrong_argument_is_not_shown(runtime):
    def pay(amount: int, card: str): ...

    functions = {"charge": runsdk.HostFunction(pay, secret=["card"])}
    outcome = runtime.run_sync("charge({ amount: 1, card: '42' + '42' }, {})", functions=functions)
    assert outcome.error.code == "INVALID_ARGUMENTS"
    assert "4242" not in repr(outcome.calls[0].args)
