"""Decides when a dict or a row that a function returns may stand for a model.

Left to itself, pydantic drops the keys that it does not know and fills in defaults, so that
`{"error": "declined"}` would become an `Ok()`.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any

import pydantic
from pydantic_core import PydanticCustomError, PydanticKnownError, ValidationError

from ._core_schemas import COLLECTIONS, WITH_FIELDS, Node, around, fields_of, paths_of
from ._unknown_keys import init_keys

OTHER_TYPE = "other_type"
"""The type of the error for a value that may not stand for a model."""

# Set while a union looks for a branch that takes the value as it is.
_EXACT = contextvars.ContextVar("runsdk.exact", default=False)


def _exact_first(given: Any, validate: Callable[[Any], Any]) -> Any:
    if not _EXACT.get():
        token = _EXACT.set(True)
        try:
            return validate(given)
        except ValidationError:
            pass
        finally:
            _EXACT.reset(token)
    return validate(given)


def _collection(given: Any) -> Any:
    """A model can be iterated but is no list, and a generator can be read only once."""
    is_exact = isinstance(given, list | tuple | set | frozenset | deque)
    if isinstance(given, pydantic.BaseModel) or (_EXACT.get() and not is_exact):
        raise PydanticKnownError("list_type")
    return given


def _guard(node: Node, config: Node, more_keys: Collection[str] = ()) -> Callable[[Any], Any]:
    fields = fields_of(node)
    keys = {
        name: {name, *(str(path[0]) for path in paths_of(name, field, config))}
        for name, field in fields.items()
    }
    known = set(more_keys).union(*keys.values())
    defaults = [keys[name] for name, one in fields.items() if one["schema"]["type"] == "default"]
    takes_others = (node.get("extra_behavior") or config.get("extra_fields_behavior")) == "allow"

    def problem_of(given: Any) -> str | None:
        if _EXACT.get() and node["type"] != "typed-dict":
            return "it is of another type"
        if not isinstance(given, Mapping):
            has_a_field = any(hasattr(given, key) for key in sorted(known))
            return None if has_a_field else "it is of another type, and has none of the fields"
        if takes_others or known.issuperset(given):
            return None
        if _EXACT.get() or known.isdisjoint(given) or any(k.isdisjoint(given) for k in defaults):
            return "it lacks some of the fields, and has others"
        return None

    def guard(given: Any) -> Any:
        if problem := problem_of(given):
            raise PydanticCustomError(OTHER_TYPE, "{problem}", {"problem": problem})
        return given

    return guard


def _with_own_init(model: Node, config: Node) -> Node:
    """A model's own `__init__` goes past our validator, so the guard stands before the model."""
    inner = model
    while inner["type"] not in WITH_FIELDS and "schema" in inner:
        inner = inner["schema"]
    if inner["type"] not in WITH_FIELDS:
        return model
    guard = _guard(inner, config, list(init_keys(model["cls"])))
    return around("before", lambda one: one if isinstance(one, model["cls"]) else guard(one), model)


def guarding_stand_ins(node: Node, config: Node) -> Node:
    """A change for `rewrite`."""
    if node["type"] in WITH_FIELDS:
        return around("before", _guard(node, config), node)
    if node["type"] == "union":
        return around("wrap", _exact_first, node)
    if node["type"] in COLLECTIONS:
        return around("before", _collection, node)
    return _with_own_init(node, config) if node.get("custom_init") else node
