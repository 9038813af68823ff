"""Writes Python values in the value format (docs/formats.md)."""

import base64
import dataclasses
import datetime as dt
import decimal
import enum
import ipaddress
import json
import math
import os
import re
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pydantic

from ._crossing import Crossing
from ._decimals import Decimals, number_of
from ._errors import RunsdkError, Unconvertible
from ._parse import MAX_SAFE_INTEGER
from ._values import UNDEFINED, Blob, JsError, Map, Members, Pairs, RegExp, TypedArray

# Gives what is to be written in the place of a part of a value.
View = Callable[[object], object]

TAG = "$runsdk"
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)

_DURATION = pydantic.TypeAdapter(dt.timedelta)
_ADDRESSES = (ipaddress.IPv4Address, ipaddress.IPv6Address)
_NETWORKS = (ipaddress.IPv4Network, ipaddress.IPv6Network)
_SURROGATE = re.compile("([\ud800-\udfff])")
_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class AsMap:
    """Crosses as a Map. It is no dict, so that pydantic leaves it as it is."""

    def __init__(self, members: Mapping[Any, Any]) -> None:
        self.members = members


class _Refusal(Exception):
    def __init__(self, problem: str, cause: BaseException | None = None) -> None:
        self.problem = problem
        self.cause = cause
        self.path = ""

    def under(self, key: object) -> "_Refusal":
        named = isinstance(key, str) and key.isidentifier()
        self.path = (f".{key}" if named else f"[{key!r}]") + self.path
        return self


def _tag(name: str, value: object) -> dict[str, object]:
    return {TAG: name, "value": value}


def has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def _string(text: str) -> object:
    if not has_surrogate(text):
        return text
    # Two halves side by side are one character in JavaScript.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    parts = [ord(p) if i % 2 else p for i, p in enumerate(_SURROGATE.split(text)) if p]
    return _tag("string", parts) if _SURROGATE.search(text) else text


def _float(number: float) -> object:
    if math.isnan(number):
        return _tag("number", "NaN")
    if math.isinf(number):
        return _tag("number", "Infinity" if number > 0 else "-Infinity")
    return _tag("number", "-0") if number == 0 and math.copysign(1, number) < 0 else float(number)


def _decimal(value: decimal.Decimal, decimals: Decimals) -> object:
    if decimals == "string":
        return str(value)
    if (number := number_of(value)) is None:
        raise _Refusal(
            "is a Decimal with more digits than a number holds; "
            'round it, or make the runtime with decimals="string"'
        )
    return lower_leaf(number)


def lower_leaf(value: object, decimals: Decimals = "number") -> object:
    """Gives NotImplemented for what has parts."""
    match value:
        case None | bool():
            return value
        case enum.Enum():
            return {TAG: "undefined"} if value is UNDEFINED else lower_leaf(value.value, decimals)
        case str():
            return _string(value)
        case int():
            return int(value) if abs(value) <= MAX_SAFE_INTEGER else _tag("bigint", f"{value:d}")
        case float():
            return _float(value)
        case dict() | list() | tuple():
            return NotImplemented
        case dt.datetime():
            if value.utcoffset() is None:
                raise _Refusal("is a datetime without a time zone, and no run's zone applies here")
            return _tag("date", (value - EPOCH) // dt.timedelta(milliseconds=1))
        case dt.date() | dt.time():
            return value.isoformat()
        case dt.timedelta():
            return _DURATION.dump_python(value, mode="json")
        case decimal.Decimal():
            return _decimal(value, decimals)
        case os.PathLike():
            return _string(os.fsdecode(value))
        case uuid.UUID() | pydantic.AnyUrl():
            return _string(str(value))
        case bytes() | bytearray() | memoryview():
            return _tag("Uint8Array", base64.b64encode(bytes(value)).decode())
        case TypedArray():
            return _tag(value.type, base64.b64encode(value.data).decode())
        case Blob():
            name = {} if value.name is None else {"name": _SURROGATE.sub("\ufffd", value.name)}
            return _tag(
                "blob", {"type": value.type, **name, "bytes": lower_leaf(bytes(value.data))}
            )
        case RegExp():
            return _tag("regexp", [_string(value.source), value.flags])
    return str(value) if isinstance(value, _ADDRESSES + _NETWORKS) else NotImplemented


def _fields(value: object) -> Mapping[str, Any] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _is_name(key: object) -> bool:
    if isinstance(key, enum.Enum):
        return isinstance(key.value, str) and key is not UNDEFINED
    return isinstance(key, str)


def _are_plain(keys: Iterable[object]) -> bool:
    return all(type(key) is str and key.isascii() for key in keys)


class _Lowering:
    """Makes plain JSON data. Objects in `shared` go into a table, leaving references."""

    def __init__(self, shared: set[int], decimals: Decimals, view: View) -> None:
        self.shared = shared
        self.decimals = decimals
        self.view = view
        self.met_again: set[int] = set()
        self.table: list[object] = [None]
        # It holds each object, so that its id is not given to another.
        self._met: dict[int, tuple[object, int]] = {}

    def lower(self, value: Any) -> object:
        kind = type(value)
        # Most values are one of these, and `lower_leaf` takes several times as long to say so.
        if kind is str and value.isascii() or kind is int and abs(value) <= MAX_SAFE_INTEGER:
            return value
        try:
            seen = value if kind is dict else self.view(value)
        except Unconvertible as error:
            raise _Refusal(str(error), error.__cause__) from None
        if (
            type(seen) is not dict
            and (leaf := lower_leaf(seen, self.decimals)) is not NotImplemented
        ):
            return leaf
        key = id(value)
        # Python shares equal tuples freely, and nothing can tell.
        if key in self._met and not isinstance(value, tuple | frozenset):
            self.met_again.add(key)
            return _tag("ref", self._met[key][1])
        if key not in self.shared or not self._met:
            self._met[key] = (value, 0)
            return self._container(seen)
        place = len(self.table)
        self._met[key] = (value, place)
        self.table.append(None)
        self.table[place] = self._container(seen)
        return _tag("ref", place)

    def _container(self, value: object) -> object:
        if type(value) is dict and TAG not in value and _are_plain(value):
            return dict(zip(value, self._each(value.items()), strict=True))
        match value:
            case Pairs() | Map():
                return self._map(value.items() if isinstance(value, Map) else value)
            case AsMap():
                return self._map(value.members.items())
            case Members():
                return _tag("set", self._each(enumerate(value)))
            case set() | frozenset():
                # In one order in every process, so that checked arguments stay as approved.
                return _tag("set", sorted(self._each(enumerate(value)), key=_dumps))
            case list() | tuple() | deque():
                return self._each(enumerate(value))
            case Mapping():
                plain = all(map(_is_name, value))
                return self._object(value) if plain else self._map(value.items())
            case JsError():
                members = {"name": value.name, "message": value.message, **value.fields}
                return _tag("error", self._object(members))
        fields = _fields(value)
        if fields is not None:
            return self._object(fields)
        hint = "only data can cross, so convert it, or use runsdk.register_converter"
        if hasattr(value, "__await__"):
            hint = "is an await missing?"
        raise _Refusal(f"is of type {type(value).__name__}; {hint}")

    def _each(self, members: Iterable[tuple[object, object]]) -> list[object]:
        lowered = []
        for key, member in members:
            try:
                lowered.append(self.lower(member))
            except _Refusal as refusal:
                raise refusal.under(key) from None
        return lowered

    def _object(self, members: Mapping[str, object]) -> object:
        keys = [lower_leaf(key) for key in members]
        pairs = list(zip(keys, self._each(members.items()), strict=True))
        if TAG in members or not all(isinstance(key, str) for key in keys):
            return _tag("object", pairs)
        return dict(pairs)

    def _map(self, pairs: Iterable[tuple[object, object]]) -> object:
        return _tag("map", [self._each([(key, key), (key, member)]) for key, member in pairs])


def encode(
    value: object, name: str, *, decimals: Decimals = "number", view: View | None = None
) -> str:
    """`name` is what an error calls the value, as in `result.rows[3]`.

    `view` is usually that of a Crossing. The default knows no time zone.
    """
    view = view or Crossing().view
    try:
        lowering = _Lowering(set(), decimals, view)
        data = lowering.lower(value)
        if not lowering.met_again:
            return _dumps(data)
        lowering = _Lowering(lowering.met_again, decimals, view)
        lowering.table[0] = lowering.lower(value)
        return _dumps(_tag("graph", lowering.table))
    except _Refusal as refusal:
        raise RunsdkError(
            "NOT_SERIALIZABLE", f"{name}{refusal.path} {refusal.problem}"
        ) from refusal.cause
    except RecursionError:
        raise RunsdkError("SIZE_LIMIT", f"{name} is nested too deeply for Python") from None


def encode_list(values: Iterable[object], name: str) -> str:
    return "[" + ",".join(encode(value, f"{name}[{i}]") for i, value in enumerate(values)) + "]"


def encode_options(
    options: Mapping[str, object],
    decimals: Decimals = "number",
    crossing: Callable[[], Crossing] = Crossing,
) -> str:
    """Each member by itself, so that what one shares is no matter for another."""
    members = (
        f"{_dumps(k)}:{encode(v, k, decimals=decimals, view=crossing().view)}"
        for k, v in options.items()
    )
    return "{" + ",".join(members) + "}"
