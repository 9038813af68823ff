"""A HostFunction that is described by JSON Schemas."""

import datetime as dt
import functools

import pytest
import runsdk

REFUND = {
    "type": "object",
    "properties": {
        "order": {"type": "string", "pattern": "^A-\\d+$"},
        "amount": {"$ref": "#/$defs/amount"},
        "at": {"type": "string", "format": "date-time", "nullable": True},
    },
    "required": ["order", "amount"],
    "$defs": {"amount": {"type": "number", "maximum": 100, "multipleOf": 0.01}},
}


@pytest.fixture(scope="module")
def runtime():
    with runsdk.Runtime(keys=[b"\1" * 32]) as opened:
        yield opened


def hosted(function, schema=REFUND, **options):
    return {"f": runsdk.HostFunction(function, input_schema=schema, **options)}


def by_keyword(call: runsdk.Call, order, amount, at=None):
    return {"order": order, "amount": amount, "at": at}


@pytest.mark.parametrize("function", [by_keyword, lambda args: args, lambda **args: args])
def test_the_function_gets_the_object_or_its_members(runtime, function):
    functions = hosted(function, approval=lambda args: args["amount"] > 0.05)
    source = "return f({ order: 'A-1', amount: 0.07, at: new Date(0) })"
    paused = runtime.run_sync(source, functions=functions)
    expected = {"order": "A-1", "amount": 0.07, "at": "1970-01-01T00:00:00.000Z"}
    assert paused.requests[0].arguments == expected
    yes = paused.requests[0].approve()
    done = runtime.resume_sync(continuation=paused.continuation, decisions=yes, functions=functions)
    assert done.value == expected
    assert "order: string" in runtime.types(functions=functions)


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ("amount: 101", "input.amount: 101 is greater than the maximum"),
        ("amount: '5'", "is not of type 'number'"),
        ("amount: NaN", "expected JSON data, got nan"),
        ("amount: 0.001", "not a multiple of 0.01"),
        ("amount: undefined", "'amount' is a required property"),
        ("order: 'A-1\\n'", "input.order: it does not match"),
        ("at: 'soon'", "is not a 'date-time'"),
        ("at: new Map()", "expected JSON data, got Map"),
        ("amuont: 5", 'the nearest is "amount"'),
    ],
)
def test_the_schema_is_enforced(runtime, members, problem):
    source = f"await f({{ order: 'A-1', amount: 1, at: null, {members} }})"
    error = runtime.run_sync(source, functions=hosted(by_keyword)).error
    assert (error.code, problem in error.message) == ("INVALID_ARGUMENTS", True), error


def test_an_open_schema_opens_no_parameter_that_it_does_not_list(value_of):
    def find(tenant, admin=False, **filters):
        return filters

    functions = hosted(functools.partial(find, tenant="acme"), {"type": "object"})
    source = """const fate = (args) => f(args).catch((error) => error.code);
    return Promise.all([undefined, { city: 'Ulm' }, { tenant: 'b' }, { admin: true }].map(fate))"""
    refused = ["INVALID_ARGUMENTS"] * 2
    assert value_of(source, functions=functions) == [{}, {"city": "Ulm"}, *refused]


@pytest.mark.parametrize(
    ("function", "schema", "problem"),
    [
        (by_keyword, {"type": "thing"}, "is no JSON Schema"),
        (by_keyword, str, "is no JSON Schema"),
        (by_keyword, {"properties": {"a": {"$ref": "other.json"}}}, "refers to other.json"),
        (lambda order, amount: 0, REFUND, "lists at, which the function does not take"),
        (lambda order, amount, at: 0, REFUND, "does not require at"),
        (by_keyword, {"type": "string"}, 'must have the type "object"'),
    ],
)
def test_a_schema_that_cannot_hold_is_refused_at_once(function, schema, problem):
    with pytest.raises(runsdk.RunsdkError, match=problem):
        hosted(function, schema)


def test_an_output_schema_declares_and_checks_the_result(runtime, value_of):
    def functions(result):
        schema = {"type": "object", "properties": {"at": {"type": "string"}}}
        return {"f": runsdk.HostFunction(lambda: result, output_schema=schema)}

    fitting = functions({"at": dt.datetime(2027, 1, 1)})
    assert value_of("return f()", functions=fitting) == {"at": "2027-01-01T00:00:00.000Z"}
    assert "at?: string" in runtime.types(functions=fitting)
    error = runtime.run_sync("await f()", functions=functions({"at": ["hush"]})).error
    assert error.message.count("result.at: it does not fit `type`") == 1
    assert "hush" not in error.message
