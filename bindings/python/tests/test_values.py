import dataclasses
import datetime as dt
import decimal
import enum
import math
import random
import uuid

import pydantic
import pytest
import runsdk


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: int


class User(pydantic.BaseModel):
    name: str = pydantic.Field(alias="userName")
    password: str = pydantic.Field(exclude=True)


@pytest.mark.parametrize(
    ("sent", "test"),
    [
        (2**53 - 1, "input === Number.MAX_SAFE_INTEGER"),
        (2**53, "input === 2n ** 53n"),
        (-0.0, "Object.is(input, -0)"),
        (math.nan, "Number.isNaN(input)"),
        (decimal.Decimal("0.10"), "input === 0.1"),
        (uuid.UUID(int=1), "input.endsWith('-000000000001')"),
        (
            dt.datetime(1970, 1, 1, 1, 0, 0, 1999, dt.timezone(dt.timedelta(hours=1))),
            "+input === 1",
        ),
        (dt.date(2027, 1, 2), "input === '2027-01-02'"),
        (b"\0\xff", "input instanceof Uint8Array && input.join() === '0,255'"),
        ({1: "a"}, "input.get(1) === 'a'"),
        ({"b", "a"}, "[...input].join() === 'a,b'"),
        ((Colour.RED, Point(1)), """JSON.stringify(input) === '["red",{"x":1}]'"""),
        (User(userName="u", password="p"), """JSON.stringify(input) === '{"userName":"u"}'"""),
        ({"$runsdk": "date", "value": 1}, "input.$runsdk === 'date'"),
        ("\ud83d", "input.charCodeAt(0) === 0xd83d"),
        ("\ud83d\ude00", "input === '😀'"),
        ([None, runsdk.UNDEFINED], "input[0] === null && input[1] === undefined"),
    ],
    ids=ascii,
)
def test_what_a_script_gets(value_of, sent, test):
    assert value_of(f"return {test}", input=sent) is True


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("2n ** 70n", 2**70),
        ("2 ** 70", float(2**70)),
        ("2 ** 60", float(2**60)),
        ("new Date(-1)", dt.datetime(1969, 12, 31, 23, 59, 59, 999000, dt.UTC)),
        ("[new Date(NaN), undefined, , 1]", [None, None, None, 1]),
        ("new Map([['a', new Set([1])]])", {"a": {1}}),
        ("new Map([[1, 'a'], [true, 'b']])", [(1, "a"), (True, "b")]),
        ("new Set([[1], 2])", [[1], 2]),
        (
            "[/a/g, new Int8Array([-1])]",
            [runsdk.RegExp("a", "g"), runsdk.TypedArray("Int8Array", b"\xff")],
        ),
    ],
)
def test_what_python_gets(value_of, source, expected):
    value = value_of(f"return {source}")
    assert value == expected
    assert isinstance(value, type(expected))


def test_shared_and_cyclic_parts_are_kept(value_of):
    row = {"n": 1}
    sent = [row, row]
    sent.append(sent)
    back = value_of("return input", input=sent)
    assert back[0] is back[1]
    assert back[2] is back


def test_the_deepest_value_arrives(value_of):
    value = value_of("""let a = '"],\\\\';
        for (let i = 0; i < 512; i++) a = new Map([[1.5, a]]);
        return a""")
    for _ in range(512):
        value = value[1.5]
    assert value == '"],\\'


def test_integers_of_one_hash_are_not_put_in_a_set(value_of):
    source = "return new Set(Array.from({ length: 99 }, (_, i) => BigInt(i) * (2n ** 61n - 1n)))"
    assert value_of(source) == [i * (2**61 - 1) for i in range(99)]


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ({"rows": [1j]}, r"input.rows\[0\] is of type complex"),
        ({"a b": object()}, r"input\['a b'\] is of type object"),
    ],
)
def test_what_cannot_cross_is_named(runtime, sent, message):
    with pytest.raises(runsdk.RunsdkError, match=message):
        runtime.run_sync("", input=sent)


def generate(chance, depth):
    leaves = [None, True, 0, -(2**80), 0.1, 1e300, math.inf, "", "é\0\udc00", "$runsdk", b"\1"]
    kind = chance.randrange(5 if depth else 1)
    if kind == 0:
        return chance.choice(leaves)
    members = [generate(chance, depth - 1) for _ in range(chance.randrange(4))]
    keys = chance.sample(
        ["a", "$runsdk", "__proto__", "\ud800"] if kind < 3 else leaves, len(members)
    )
    return (
        members if kind == 1 else set(keys) if kind == 4 else dict(zip(keys, members, strict=True))
    )


def test_generated_values_come_back_whole(runtime, value_of):
    runtime.add({"echo": lambda value: value})
    chance = random.Random(20270101)
    for _ in range(200):
        sent = generate(chance, 4)
        assert value_of("return echo(input)", input=sent) == sent
