"""Lets annotations use `typing.TypedDict` on Python 3.11, where pydantic refuses it."""

import functools
import operator
import types
import typing
from typing import Any

import typing_extensions

ADVICE = "on Python 3.11, import TypedDict from typing_extensions instead of typing"


def with_backports(annotation: Any, made: dict[type, Any]) -> Any:
    """Replaces each `typing.TypedDict` with the same one of typing_extensions.

    It does not reach one that is generic, or that is the type of a field of a dataclass. `made`
    holds the replacements so far, since a TypedDict may contain itself.
    """
    if typing.is_typeddict(annotation):
        return made.get(annotation) or _backport(annotation, made)
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    changed = tuple(with_backports(part, made) for part in parts)
    if all(map(operator.is_, parts, changed)):
        return annotation
    if origin is types.UnionType:
        return functools.reduce(operator.or_, changed)
    return origin[changed if len(changed) > 1 else changed[0]]


def _backport(original: Any, made: dict[type, Any]) -> Any:
    make: Any = typing_extensions.TypedDict
    copy = made[original] = make(original.__name__, {})
    hints = typing.get_type_hints(original, include_extras=True)
    copy.__annotations__ = {name: with_backports(hint, made) for name, hint in hints.items()}
    for name in ("__required_keys__", "__optional_keys__", "__doc__", "__pydantic_config__"):
        if hasattr(original, name):
            setattr(copy, name, getattr(original, name))
    return copy
