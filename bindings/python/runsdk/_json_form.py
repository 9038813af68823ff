"""The JSON form of an outcome, which docs/python.md specifies."""

import base64
import copy
import dataclasses
import datetime as dt
import math
from typing import Any

from ._values import UNDEFINED, Blob, JsError, Map, RegExp

_MAX_SAFE_INTEGER = 2**53 - 1


def _plain(value: Any) -> Any:
    """Gives the dict, list or primitive that stands for a value."""
    match value:
        case int() if abs(value) > _MAX_SAFE_INTEGER:
            return str(value)
        case float() if not math.isfinite(value):
            return None
        case str():
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case bytes():
            return base64.b64encode(value).decode()
        case dt.datetime():
            return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case Map():
            return [list(pair) for pair in value.items()]
        case set() | tuple():
            return list(value)
        case Blob():
            return {key: one for key, one in vars(value).items() if one is not None}
        case RegExp():
            return f"/{value.source}/{value.flags}"
        case JsError():
            return {"name": value.name, "message": value.message, **value.fields}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None if value is UNDEFINED else value


def _data(root: Any) -> Any:
    """A part that leads into a cycle is written once. To unfold it could take exponential time."""
    # Each value is kept with its place, so that no other gets its id.
    places: dict[int, tuple[str, Any]] = {}
    references = 0

    def convert(value: Any, place: str) -> Any:
        nonlocal references
        if id(value) in places:
            references += 1
            return {"$ref": places[id(value)][0]}
        plain = _plain(value)
        if not isinstance(plain, dict | list):
            return plain
        before, places[id(value)] = references, (place, value)
        parts = plain.items() if isinstance(plain, dict) else enumerate(plain)
        data = {}
        for key, part in parts:
            step = str(key).replace("~", "~0").replace("/", "~1")
            data[_plain(key)] = convert(part, f"{place}/{step}")
        if references == before:
            del places[id(value)]
        return data if isinstance(plain, dict) else list(data.values())

    return convert(root, "#")


# The fields that are a record or a list of records. A "$ref" starts from any other field.
_RECORD_FIELDS = {"calls", "requests", "approvals", "plan", "steps"}


def json_form(record: Any) -> Any:
    if isinstance(record, list):
        return [json_form(one) for one in record]
    if record is None:
        return None
    # Reading a field of the copy does not leave it decoded in the record.
    fields = _plain(copy.copy(record))
    return {k: json_form(v) if k in _RECORD_FIELDS else _data(v) for k, v in fields.items()}
