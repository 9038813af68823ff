"""Checks one argument against its type."""

import contextlib
import datetime as dt
import functools
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from ._call import current_call
from ._core_schemas import (
    WITH_FIELDS,
    Node,
    around,
    contains,
    fields_of,
    paths_of,
    rewrite,
    spelling_of,
)
from ._crossing import zone_named
from ._decimals import Decimals, denoised
from ._declarations import closed, declare
from ._errors import Unconvertible
from ._numbers import number_problem
from ._shown import SPELLINGS, Fields
from ._unknown_keys import refusing_unknown_keys

# A script cannot make these in Python's type, so they are converted even in a strict model.
_NEVER_STRICT = {"decimal", "uuid", "date", "time", "timedelta", "enum", "tuple", "set"}
_NEVER_STRICT |= {"frozenset", "deque", "model", "dataclass", "ordered-dict", "counter"}

_DATETIME = SchemaValidator({"type": "datetime"})


class Mismatch(Exception):
    """The arguments do not fit."""


def path_of(where: str, location: tuple[int | str, ...]) -> str:
    # The branch of a union is named for its validator, and ours mean nothing to a reader.
    steps = [step for step in location if not str(step).startswith(("function-", "chain["))]
    return where + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps)


def without_noise(given: Any) -> Any:
    """What pydantic is to make a Decimal of."""
    if not isinstance(given, float) or (clean := denoised(float(given))) == given:
        return given
    return repr(clean).removesuffix(".0")


def _as_decimal(given: Any) -> Any:
    with contextlib.suppress(ArithmeticError):
        return Decimal(str(without_noise(given)))
    return given


class _LongFloat(float):
    """pydantic makes a Decimal of the text of a float."""

    def __str__(self) -> str:
        return str(without_noise(float(self)))


def _with_long_floats(given: Any) -> Any:
    if isinstance(given, dict):
        return type(given)({key: _with_long_floats(member) for key, member in given.items()})
    if type(given) in (list, set):
        return type(given)(map(_with_long_floats, given))
    with contextlib.suppress(ValueError):
        if type(given) is not float or denoised(given) == given:
            return given
    return _LongFloat(given)


def checked_by(validate: Callable[[Any], Any]) -> Node:
    """A node for a validator of pydantic's whose schema is not known."""
    return around("after", lambda given: validate(_with_long_floats(given)), {"type": "any"})


def _run_zone() -> dt.tzinfo:
    try:
        return zone_named(current_call().time_zone)
    except Unconvertible as error:
        raise ValueError(f"it {error}") from None


def _with_zone(given: Any) -> dt.datetime:
    time: dt.datetime = _DATETIME.validate_python(given)
    return time if time.utcoffset() is not None else time.replace(tzinfo=_run_zone())


def _without_zone(given: Any) -> dt.datetime:
    try:
        return _with_zone(given).astimezone(_run_zone()).replace(tzinfo=None)
    except OverflowError:
        raise ValueError("it is outside the years 1 to 9999") from None


def _in_run_zone(node: Node) -> Node:
    """Reads a date and time that a script gives without a zone as one in the run's zone."""
    if constraint := node.get("tz_constraint"):
        return around("before", _without_zone if constraint == "naive" else _with_zone, node)
    # Not before, or a union such as `date | datetime` would take another branch.
    return around("after", _with_zone, node)


def _spelt(node: Node, config: Node) -> Node:
    """Has each field take the key that it is declared by, and remembers that key."""
    spelling = {}
    for name, field in fields_of(node).items():
        key, paths = spelling_of(name, field, config), paths_of(name, field, config)
        if [key] not in paths:
            field["validation_alias"] = [*paths, [key]]
        if key != name:
            spelling[name] = key
    return {**node, "metadata": {**node.get("metadata", {}), "spelling": spelling}}


def _spelling_in(node: Node) -> dict[str, str]:
    while node["type"] not in WITH_FIELDS and "schema" in node:
        node = node["schema"]
    spelling: dict[str, str] = node.get("metadata", {}).get("spelling", {})
    return spelling


def _for_scripts(node: Node, config: Node) -> Node:
    kind = node["type"]
    if kind in _NEVER_STRICT:
        node["strict"] = False
    if kind in WITH_FIELDS:
        node = _spelt(node, config)
    if kind in ("model", "dataclass") and "cls" in node and (spelling := _spelling_in(node)):
        SPELLINGS[node["cls"]] = spelling
    if kind == "typed-dict" and (spelling := _spelling_in(node)):
        return around("after", lambda members: Fields(members, spelling=spelling), node)
    if kind == "decimal":
        return around("before", without_noise, node)
    if kind == "enum" and all(isinstance(one.value, Decimal) for one in node["members"]):
        return around("before", _as_decimal, node)
    if kind == "datetime":
        return _in_run_zone(node)
    if kind == "generator":
        return {**node, "type": "list"}
    # A model's own `__init__` goes past our validator.
    return around("before", _with_long_floats, node) if node.get("custom_init") else node


def build_validator(schema: Node) -> SchemaValidator:
    build: Callable[..., SchemaValidator] = SchemaValidator
    # Otherwise each model would be checked by the validator that its class already has.
    return build(schema, _use_prebuilt=False)


class Input:
    """The type of a parameter.

    `declared` is its JSON Schema, if it was given as one. `then` reshapes what has been checked.
    """

    def __init__(
        self, schema: Node, declared: Node | None = None, then: Callable[[Any], Any] | None = None
    ) -> None:
        self._then = then
        self._schema = schema
        self._declared = declared
        self._for_scripts = rewrite(schema, _for_scripts)
        self.has_fields = contains(schema, lambda node: node["type"] in WITH_FIELDS)

    def declared(self, decimals: Decimals) -> Node:
        given = self._declared
        return declare(self._schema, "validation", decimals) if given is None else closed(given)

    @functools.cached_property
    def _ignoring(self) -> SchemaValidator:
        return build_validator(self._for_scripts)

    @functools.cached_property
    def _refusing(self) -> SchemaValidator:
        return build_validator(rewrite(self._for_scripts, refusing_unknown_keys))

    def check(self, value: Any, where: str, *, refuse_unknown_keys: bool) -> Any:
        """Raises Mismatch."""
        validator = self._refusing if refuse_unknown_keys and self.has_fields else self._ignoring
        try:
            checked = validator.validate_python(value)
        except ValidationError as error:
            issues = error.errors(include_url=False, include_input=False)[:10]
            problems = [f"{path_of(where, issue['loc'])}: {issue['msg']}" for issue in issues]
            raise Mismatch("; ".join(problems)) from None
        if problem := number_problem(value, checked):
            raise Mismatch(f"{where}: {problem}")
        return checked if self._then is None else self._then(checked)
