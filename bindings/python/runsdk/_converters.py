"""The converters that an application registers for its own types."""

import datetime as dt
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from ._errors import RunsdkError

T = TypeVar("T")
Converter = Callable[[Any], object]

BUILT_IN = frozenset({type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset})
# Declarations promise the form in which these cross.
_FIXED = BUILT_IN | {object, dt.datetime, dt.date, dt.time, dt.timedelta, Decimal, uuid.UUID}

_converters: dict[type, Converter] = {}


def register_converter(kind: type[T], convert: Callable[[T], object]) -> None:
    """Has each instance of `kind`, or of a subclass, reach scripts as `convert(instance)`.

    It holds for every runtime of the process. Call it before you add the functions that return the
    type. A later call for the same type replaces the converter.
    """
    if not isinstance(kind, type) or not callable(convert):
        raise RunsdkError("INVALID_OPTION", "register_converter takes a class and a function")
    if kind in _FIXED:
        raise RunsdkError("INVALID_OPTION", f"{kind.__name__} cannot have a converter")
    _converters[kind] = convert


def converter_of(kind: type) -> Converter | None:
    if not _converters:
        return None
    return next((_converters[base] for base in kind.__mro__ if base in _converters), None)


def converter_count() -> int:
    """Changes whenever a further type gets a converter."""
    return len(_converters)
