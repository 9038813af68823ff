"""Tells from a function's definition whether scripts read its result as an iterator."""

import dataclasses
import inspect
import typing
from collections import abc
from typing import Any, Literal

import pydantic

Iterates = Literal["sync", "async"] | None

_ASYNC = (abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)


def iteration_of(function: abc.Callable[..., Any], annotation: Any) -> tuple[Iterates, Any]:
    """Returns how the function iterates, and the type of its items or else of its whole result."""
    origin = typing.get_origin(annotation) or annotation
    is_generic = origin in (*_ASYNC, abc.Iterator, abc.Iterable, abc.Generator)
    item = next(iter(typing.get_args(annotation)), Any) if is_generic else Any
    inner = inspect.unwrap(function)
    if inspect.isasyncgenfunction(inner) or origin in _ASYNC:
        return "async", item
    if inspect.isgeneratorfunction(inner) or origin is abc.Iterator:
        return ("async" if inspect.iscoroutinefunction(function) else "sync"), item
    return None, annotation


def is_stream(result: object) -> bool:
    """Whether a result is read item by item, although its function did not declare that.

    A page of an API's client can iterate too, but it has data of its own, and stays an object.
    """
    if not isinstance(result, abc.AsyncIterable):
        return False
    return not (dataclasses.is_dataclass(result) or isinstance(result, pydantic.BaseModel | dict))
