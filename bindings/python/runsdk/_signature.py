"""Makes the argument check and the schemas of a function from its annotations."""

import inspect
import math
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pydantic

from ._call import Call
from ._errors import RunsdkError

_Parameter = inspect.Parameter


class Mismatch(Exception):
    """The arguments do not fit."""


@dataclass(frozen=True)
class _Slot:
    parameter: _Parameter
    # None if it takes anything.
    adapter: pydantic.TypeAdapter[Any] | None


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any] | None:
    return None if annotation in (Any, object) else pydantic.TypeAdapter(annotation)


def _inline(schema: Any, definitions: dict[str, Any], entered: tuple[str, ...] = ()) -> Any:
    if isinstance(schema, list):
        return [_inline(part, definitions, entered) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(schema.get("$ref"), str):
        name = schema["$ref"].rpartition("/")[2]
        known = name in definitions and name not in entered
        return _inline(definitions[name], definitions, (*entered, name)) if known else {}
    special = {"date-time": "Date", "binary": "Uint8Array"}.get(str(schema.get("format")))
    if special:
        return {"x-runsdk": special}
    return {key: _inline(part, definitions, entered) for key, part in schema.items()}


def _schema(annotation: Any, mode: typing.Literal["validation", "serialization"]) -> Any:
    try:
        schema = pydantic.TypeAdapter(annotation).json_schema(mode=mode)
    except pydantic.PydanticUserError:
        return {}
    return _inline(schema, schema.pop("$defs", {}))


def _refuse_nan(value: Any, where: str) -> None:
    """NaN would pass under every `amount > limit`."""
    seen = set()
    todo = [value]
    while todo:
        part = todo.pop()
        if isinstance(part, float) and not math.isfinite(part):
            raise Mismatch(f"{where}: expected only finite numbers, got {part}")
        if isinstance(part, pydantic.BaseModel) or hasattr(part, "__dataclass_fields__"):
            names = getattr(part, "__dataclass_fields__", None) or vars(part)
            todo.extend(getattr(part, name, None) for name in names)
        elif isinstance(part, dict | list | tuple | set | frozenset) and id(part) not in seen:
            seen.add(id(part))
            todo.extend(part.values() if isinstance(part, dict) else part)


def _validate(slot: _Slot, value: Any, where: str) -> Any:
    if slot.adapter is None:
        return value
    try:
        checked = slot.adapter.validate_python(value)
    except pydantic.ValidationError as error:
        problems = [
            where
            + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in issue["loc"])
            + f": {issue['msg']}"
            for issue in error.errors()[:10]
        ]
        raise Mismatch("; ".join(problems)) from None
    _refuse_nan(checked, where)
    return checked


class Signature:
    """A script passes arguments by position, keyword-only ones too. `Call` parameters are ours."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            signature = inspect.signature(function, eval_str=True)
        except ValueError:
            signature = inspect.signature(lambda *args: None)
        except NameError as error:
            problem = f"cannot read the annotations of {function!r}: {error}"
            raise RunsdkError("INVALID_OPTION", problem) from error
        self._all = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        self._returns = signature.return_annotation
        slots = [
            _Slot(p, None if p.annotation is p.empty else _adapter(p.annotation))
            for p in self._all
            if p.annotation is not Call
        ]
        self._rest = next((s for s in slots if s.parameter.kind == _Parameter.VAR_POSITIONAL), None)
        self._slots = slots if self._rest is None else slots[: slots.index(self._rest)]

    def spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = {}
        if self._returns is None:
            spec["result_schema"] = {"type": "null"}
        elif self._returns is not _Parameter.empty:
            spec["result_schema"] = _schema(self._returns, "serialization")
        if self._rest is None:
            parameters = [slot.parameter for slot in self._slots]
            spec["parameters"] = [p.name for p in parameters]
            spec["parameters_schema"] = {
                "prefixItems": [
                    {} if p.annotation is p.empty else _schema(p.annotation, "validation")
                    for p in parameters
                ],
                "minItems": max(
                    (i + 1 for i, p in enumerate(parameters) if p.default is p.empty), default=0
                ),
            }
        return spec

    def check(self, args: list[Any], undefined: set[int]) -> list[Any]:
        """The arguments as the function will get them, defaults included. Raises Mismatch."""
        extra = [a for i, a in enumerate(args) if i >= len(self._slots) and i not in undefined]
        if extra and self._rest is None:
            raise Mismatch(f"too many arguments: it takes {len(self._slots)}")
        checked = []
        for i, slot in enumerate(self._slots):
            name, default = slot.parameter.name, slot.parameter.default
            if (i >= len(args) or i in undefined) and default is not _Parameter.empty:
                checked.append(default)
            elif i >= len(args):
                raise Mismatch(f"{name}: it is missing")
            else:
                checked.append(_validate(slot, args[i], name))
        if self._rest is not None:
            rest = enumerate(args[len(self._slots) :])
            checked += [
                _validate(self._rest, a, f"{self._rest.parameter.name}[{i}]") for i, a in rest
            ]
        return checked

    def bind(self, checked: list[Any], call: Call) -> tuple[list[Any], dict[str, Any]]:
        remaining = iter(checked)
        args: list[Any] = []
        keywords: dict[str, Any] = {}
        for parameter in self._all:
            is_call = parameter.annotation is Call
            if parameter.kind == parameter.VAR_POSITIONAL:
                args.extend(remaining)
            elif parameter.kind != parameter.KEYWORD_ONLY:
                args.append(call if is_call else next(remaining))
            elif is_call or self._rest is None:
                keywords[parameter.name] = call if is_call else next(remaining)
        return args, keywords
