"""Holds declared types, validators and real values to each other, over generated annotations."""

import collections
import dataclasses
import datetime as dt
import enum
import ipaddress
import itertools
import pathlib
import random
import subprocess
import typing
import uuid
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
import runsdk
import runsdk.langgraph
import runsdk.pydantic_ai
from langchain_core.tools import tool
from typing_extensions import TypedDict

TSC = pathlib.Path(__file__).parents[3] / "node_modules/.bin/tsc"
NAMES = (f"Shape{number}" for number in itertools.count())


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1


class Rate(enum.Enum):
    FULL = Decimal("0.19")


# Each has an annotation and a value of it. These can be keys, and members of a set.
LEAVES = [
    (str, "a"),
    (int, 7),
    (float, 0.5),
    (bool, True),
    (Decimal, Decimal("19.99")),
    (bytes, b"\xff"),
    (dt.datetime, dt.datetime(2027, 1, 2, tzinfo=dt.UTC)),
    (pydantic.AwareDatetime, dt.datetime(2027, 1, 2, tzinfo=dt.UTC)),
    (dt.date, dt.date(2027, 1, 2)),
    (dt.time, dt.time(3, 4)),
    (dt.timedelta, dt.timedelta(minutes=1)),
    (uuid.UUID, uuid.UUID(int=1)),
    (pathlib.Path, pathlib.Path("a/b")),
    (ipaddress.IPv4Address, ipaddress.IPv4Address("192.0.2.1")),
    (pydantic.HttpUrl, pydantic.HttpUrl("https://example.com/")),
    (Colour, Colour.RED),
    (Level, Level.LOW),
    (Rate, Rate.FULL),
    (Literal["x", "y"], "x"),
    (Literal[1, 2], 2),
    (Annotated[int, pydantic.PlainSerializer(str, return_type=str, when_used="json")], 3),
]


def generate(chance, depth):
    if depth == 0:
        return chance.choice(LEAVES)
    inner, value = generate(chance, chance.randrange(depth))
    leaf, key = chance.choice(LEAVES)
    count, name = chance.randrange(2), next(NAMES)
    match chance.randrange(10):
        case 0:
            return chance.choice([list, Sequence])[inner], [value] * count
        case 1:
            return tuple[inner, leaf], (value, key)
        case 2:
            kind = chance.choice([set, frozenset])
            return kind[leaf], kind([key] * count)
        case 3:
            return dict[str, inner], {"k": value}
        case 4:
            kind = chance.choice([dict, Mapping, collections.OrderedDict])
            make = dict if kind is Mapping else kind
            return kind[leaf, inner], make([(key, value)] * count)
        case 5:
            return typing.Optional[inner], value if count else None  # noqa: UP045
        case 6:
            field = pydantic.Field(alias="theField")
            model = pydantic.create_model(name, the_field=(inner, field), other=(leaf, key))
            return model, model(theField=value)
        case 7:
            made = dataclasses.make_dataclass(name, [("a", inner)])
            return made, made(value)
        case 8:
            return TypedDict(name, {"a": inner}), {"a": value}
        case _:
            return pydantic.RootModel[inner], pydantic.RootModel[inner](value)


def pair_of(annotation, value, got):
    def give() -> annotation:
        """Gives."""
        return value

    def take(value: annotation, unused: int = 0) -> None:
        """Takes."""
        got.append(value)

    return give, take


# Writes a value as the expression that makes it, which is how a type checker can see it.
LITERAL = """const literal = (v) =>
  v instanceof Date ? `new Date(${+v})`
  : v instanceof Uint8Array ? `new Uint8Array([${v}])`
  : v instanceof Set ? `new Set(${literal([...v])})`
  : v instanceof Map ? `new Map(${literal([...v])})`
  : Array.isArray(v) ? `[${v.map(literal)}]`
  : v && typeof v === 'object' ? `{${Object.keys(v).map((k) => `"${k}": ${literal(v[k])}`)}}`
  : JSON.stringify(v);
"""


@pytest.mark.parametrize("decimals", ["number", "string"])
def test_real_values_have_the_declared_types_and_pass_the_validators(tmp_path, decimals):
    chance = random.Random(decimals)
    shapes = [*LEAVES, *(generate(chance, 3) for _ in range(60))]
    lines = []
    with runsdk.Runtime(decimals=decimals) as runtime:
        for i, (annotation, value) in enumerate(shapes):
            got = []
            give, take = pair_of(annotation, value, got)
            functions = {
                "give": give,
                "take": take,
                "ai": runsdk.pydantic_ai.from_tools([give, take]),
                "graph": runsdk.langgraph.from_tools([tool(take)]),
            }
            runtime.add({f"f{i}": functions})
            source = f"""const value = await f{i}.give();
                await f{i}.take(value);
                await f{i}.ai.take({{ value }});
                await f{i}.graph.take({{ value }});
                return [literal(value), literal(await f{i}.ai.give())]"""
            outcome = runtime.run_sync(LITERAL + source)
            assert outcome.error is None, annotation
            assert got == [value] * 3, annotation
            own, of_tool = outcome.value
            lines += [
                f"gives<typeof f{i}.give>({own}); gives<typeof f{i}.ai.give>({of_tool});",
                f"f{i}.take({own}); f{i}.ai.take({{ value: {own} }});",
                f"f{i}.graph.take({{ value: {own} }});",
            ]
        types = runtime.types()
    # Anything would fit `unknown`.
    assert "unknown" not in types
    gives = "declare function gives<F extends () => any>(value: Awaited<ReturnType<F>>): void;"
    (tmp_path / "check.ts").write_text("\n".join([types, gives, *lines]))
    command = [TSC, "--noEmit", "--strict", "--lib", "es2022", "check.ts"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (checked.stdout, checked.returncode) == ("", 0)


def test_maps_and_sets_are_declared_as_such(runtime):
    @runtime.function()
    def rates(ids: set[int]) -> dict[int, set[str]]:
        return {}

    declared = "rates(ids: Set<number> | number[]): Promise<Map<number, Set<string>>>"
    assert declared in runtime.types()
