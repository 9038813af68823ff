"""Rewrites a result's core schema, so that what `Crossing` converts fits the annotation too."""

import datetime as dt
from collections.abc import Callable
from typing import Any

from . import _libraries
from ._converters import converter_of
from ._core_schemas import (
    COLLECTIONS,
    MAPPINGS,
    WITH_FIELDS,
    Node,
    around,
    is_named_tuple,
    named_tuple_of,
)
from ._crossing import has_attributes, in_zone
from ._dumping import CROSSING

_SCALARS = ("none", "bool", "int", "float", "decimal", "str", "bytes", "literal")
_SCALARS_OF_TIME = ("date", "time", "datetime", "timedelta")
_PLAIN = frozenset({type(None), bool, int, float, str, list, tuple, dict})


def _plain(given: Any) -> Any:
    return given if type(given) in _PLAIN else CROSSING.get().plain(given)


def _missing_as_none(given: Any) -> Any:
    """Leaves any other value for the node below, which knows the shape that is wanted."""
    return None if type(given) not in _PLAIN and _libraries.is_missing(type(given)) else given


def _as_list(given: Any) -> Any:
    kind = type(given)
    if kind in _PLAIN or converter_of(kind):
        return _plain(given)
    if _libraries.is_series(kind):
        return _plain(given.array)
    return tuple(given) if is_named_tuple(kind) or _libraries.is_row(kind) else _plain(given)


def _as_mapping(given: Any) -> Any:
    if type(given) is not dict and _libraries.is_series(type(given)) and given.index.is_unique:
        labels, cells = _plain(given.index), _plain(given.array)
        return dict(zip(labels, cells, strict=True))
    return _plain(given)


def _as_fields(given: Any) -> Any:
    """An instance of one class does not stand for another."""
    return given if has_attributes(type(given)) and not converter_of(type(given)) else _plain(given)


def _as_aware(given: Any) -> Any:
    time, zone = _plain(given), CROSSING.get().time_zone
    return in_zone(time, zone) if isinstance(time, dt.datetime) and zone else time


def converting(node: Node, config: Node) -> Node:
    """A change for `rewrite`, which converts a value to the shape that its node expects.

    Left to itself, pydantic would take a DataFrame for the list of its column names, and would
    never finish an endless iterator.
    """
    kind = node["type"]
    convert: Callable[[Any], Any]
    if kind in COLLECTIONS or named_tuple_of(node):
        convert = _as_list
    elif kind in MAPPINGS:
        convert = _as_mapping
    elif kind in WITH_FIELDS and not (config.get("from_attributes") and kind == "model-fields"):
        convert = _as_fields
    elif node.get("tz_constraint") == "aware":
        convert = _as_aware
    elif kind == "nullable":
        convert = _missing_as_none
    elif kind in _SCALARS or kind in _SCALARS_OF_TIME:
        convert = _plain
    else:
        return node
    return around("before", convert, node)
