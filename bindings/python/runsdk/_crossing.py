"""Turns the values that the value format has no form for into ones that it has."""

import collections
import dataclasses
import datetime as dt
import enum
import fractions
import functools
import io
import ipaddress
import itertools
import os
import threading
import types
import uuid
import zoneinfo
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import pydantic

from . import _libraries
from ._converters import BUILT_IN, Converter, converter_of
from ._core_schemas import is_named_tuple
from ._dumping import dump_model
from ._errors import Unconvertible
from ._iterables import Allowance

DEFAULT_VALUE_BYTES = 16 << 20

# `encode` takes these as they are, although some of them can be iterated.
_NATIVE = (
    *BUILT_IN,
    *(bytearray, memoryview, collections.deque, Mapping, enum.Enum, pydantic.BaseModel),
    *(dt.date, dt.time, dt.timedelta, Decimal, uuid.UUID, os.PathLike),
    *(ipaddress.IPv4Network, ipaddress.IPv6Network),
)


def in_zone(time: dt.datetime, zone: str) -> dt.datetime:
    """Reads a datetime that has no time zone as a time in `zone`."""
    return time if time.utcoffset() is not None else time.replace(tzinfo=zone_named(zone))


@functools.cache
def zone_named(name: str) -> dt.tzinfo:
    if name == "UTC":
        return dt.UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        problem = f"needs the time zone {name}, which Python does not know"
        raise Unconvertible(f"{problem}; use a name such as Europe/Berlin") from None


def has_attributes(kind: type) -> bool:
    """Whether it is a class that holds data in its attributes, as a dataclass does."""
    return issubclass(kind, types.SimpleNamespace) or hasattr(kind, "__attrs_attrs__")


def _public_attributes(value: Any) -> dict[str, Any]:
    fields = getattr(value, "__attrs_attrs__", None)
    names = vars(value) if fields is None else [field.name for field in fields]
    return {name: getattr(value, name) for name in names if not name.startswith("_")}


def _refuse_file(file: object) -> object:
    raise Unconvertible("is an open file; return what you read from it")


class Crossing:
    """Converts the parts of one value that goes to a script.

    It remembers each conversion, so that an iterator gives the same items however often the value
    is walked. Its methods raise Unconvertible.
    """

    def __init__(
        self,
        time_zone: str | None = None,
        value_bytes: int = DEFAULT_VALUE_BYTES,
        cancelled: threading.Event | None = None,
        *,
        names_tuples: bool = True,
    ) -> None:
        self.time_zone = time_zone
        self.names_tuples = names_tuples
        """False for a run of journal format 1, which has had each named tuple as an array."""
        self._allowance = Allowance(value_bytes, cancelled)
        self._rules: dict[type, Converter | None] = {}
        # It holds each value, so that its id is not given to another.
        self._converted: dict[int, tuple[object, object]] = {}

    def view(self, value: object) -> object:
        """What `encode` writes in the place of a value."""
        if type(value) in BUILT_IN:
            return value
        value = self.plain(value)
        if isinstance(value, pydantic.BaseModel):
            # Only once, since a field may hold an iterator.
            if id(value) not in self._converted:
                self._converted[id(value)] = value, dump_model(value, self)
            return self.view(self._converted[id(value)][1])
        if isinstance(value, dt.datetime) and self.time_zone is not None:
            return in_zone(value, self.time_zone)
        return value

    def plain(self, value: object) -> object:
        """Gives a value whose own type `encode` knows. Its parts may still need converting."""
        kind = type(value)
        if kind in BUILT_IN:
            return value
        if kind not in self._rules:
            self._rules[kind] = self._rule_for(kind)
        if (rule := self._rules[kind]) is None:
            return value
        if id(value) not in self._converted:
            try:
                converted = rule(value)
            except (Unconvertible, RecursionError):
                raise
            except Exception as error:
                problem = f"is of type {kind.__name__}, and reading it raised"
                raise Unconvertible(f"{problem} {type(error).__name__}") from error
            if type(converted) is kind:
                raise Unconvertible(f"is of type {kind.__name__}, and so is its converter's result")
            self._converted[id(value)] = value, self.plain(converted)
        return self._converted[id(value)][1]

    def _rule_for(self, kind: type) -> Converter | None:
        if rule := converter_of(kind):
            return rule
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__await__"):
            return None
        if rule := _libraries.rule_for(kind, self._allowance):
            return rule
        if is_named_tuple(kind) and self.names_tuples:
            return lambda row: dict(zip(row._fields, row, strict=True))
        return None if issubclass(kind, _NATIVE) else self._general_rule_for(kind)

    def _general_rule_for(self, kind: type) -> Converter | None:
        draw = self._allowance.draw
        if issubclass(kind, collections.UserString | zoneinfo.ZoneInfo | dt.timezone):
            return str
        if issubclass(kind, fractions.Fraction):
            return float
        if issubclass(kind, io.BytesIO | io.StringIO):
            return lambda buffer: buffer.getvalue()
        if issubclass(kind, io.IOBase):
            return _refuse_file
        if has_attributes(kind):
            return _public_attributes
        if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):
            return lambda row: {key: row[key] for key in draw(row.keys())}
        if issubclass(kind, itertools.groupby):
            # A group is gone once the next one has been taken.
            return lambda groups: draw((key, draw(group)) for key, group in groups)
        return draw if issubclass(kind, Iterable) else None


def crossing_for(run: Mapping[str, Any], limits: Mapping[str, Any]) -> Crossing:
    """For a value that a run with these options starts with. `limits` are the runtime's."""
    own = run.get("limits")
    given = (own.get("value_bytes") if isinstance(own, Mapping) else 0) or limits.get("value_bytes")
    value_bytes = given if isinstance(given, int) else DEFAULT_VALUE_BYTES
    return Crossing(str(run.get("time_zone") or "UTC"), value_bytes)
