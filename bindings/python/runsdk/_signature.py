"""Makes the argument check and the schemas of a function from its annotations."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
from pydantic.fields import FieldInfo

from ._call import Call
from ._encode import encode
from ._errors import RunsdkError
from ._numbers import number_problem
from ._values import UNDEFINED

_Parameter = inspect.Parameter


class Mismatch(Exception):
    """The arguments do not fit."""


class _Slot:
    """A parameter that a script fills."""

    def __init__(self, parameter: _Parameter) -> None:
        self.name = parameter.name
        self.is_rest = parameter.kind == parameter.VAR_POSITIONAL
        self.annotation: Any = (
            Any if parameter.annotation is parameter.empty else parameter.annotation
        )
        self.required = parameter.default is parameter.empty
        self.default: Callable[[], Any] = lambda: parameter.default
        if isinstance(field := parameter.default, FieldInfo):
            self.annotation = Annotated[self.annotation, field]
            self.required = field.is_required()
            self.default = lambda: field.get_default(call_default_factory=True)
        takes_anything = self.annotation in (Any, object)
        try:
            self.adapter = None if takes_anything else pydantic.TypeAdapter(self.annotation)
        except pydantic.PydanticUserError as error:
            problem = (
                f"no script can give the parameter {self.name}; bind it with functools.partial"
            )
            raise RunsdkError("INVALID_OPTION", problem) from error


def _is_call(parameter: _Parameter) -> bool:
    return parameter.annotation in (Call, Call | None)


def _bound_keywords(function: Any) -> set[str]:
    """A signature shows these as defaults, but they are the application's, not a script's."""
    function = inspect.unwrap(function, stop=lambda f: isinstance(f, functools.partial))
    if not isinstance(function, functools.partial):
        return set()
    return set(function.keywords) | _bound_keywords(function.func)


def _with_script_types(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_script_types(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    special = {"date-time": "Date", "binary": "Uint8Array"}.get(str(schema.get("format")))
    if special:
        return {"x-runsdk": special, "description": schema.get("description")}
    return {key: _with_script_types(part) for key, part in schema.items()}


def _schema(
    adapter: pydantic.TypeAdapter[Any] | None, mode: typing.Literal["validation", "serialization"]
) -> Any:
    try:
        return _with_script_types(adapter.json_schema(mode=mode)) if adapter else {}
    except pydantic.PydanticUserError:
        return {}


def _has_fields(schema: Any) -> bool:
    if isinstance(schema, dict):
        return "properties" in schema or any(map(_has_fields, schema.values()))
    return isinstance(schema, list) and any(map(_has_fields, schema))


def _result_adapter(returns: Any) -> pydantic.TypeAdapter[Any] | None:
    try:
        return None if returns is _Parameter.empty else pydantic.TypeAdapter(returns)
    except pydantic.PydanticUserError:
        return None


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
            for issue in error.errors(include_url=False, include_input=False)[:10]
        ]
        raise Mismatch("; ".join(problems)) from None
    if problem := number_problem(value, checked):
        raise Mismatch(f"{where}: {problem}")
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
        bound = _bound_keywords(function)
        parameters = signature.parameters.values()
        self._all = [p for p in parameters if p.kind != p.VAR_KEYWORD and p.name not in bound]
        slots = [_Slot(p) for p in self._all if not _is_call(p)]
        self._rest = next((slot for slot in slots if slot.is_rest), None)
        self._slots = slots if self._rest is None else slots[: slots.index(self._rest)]
        self._validates = any(slot.adapter for slot in slots)

        result = _result_adapter(signature.return_annotation)
        self._result_schema = _schema(result, "serialization")
        self._result = result if _has_fields(self._result_schema) else None

    def spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = {"result_schema": self._result_schema}
        if not self._validates:
            spec["max_values"] = 0
        if self._rest is None:
            spec["parameters"] = [slot.name for slot in self._slots]
            spec["parameters_schema"] = {
                "prefixItems": [_schema(slot.adapter, "validation") for slot in self._slots],
                "minItems": max(
                    (i + 1 for i, s in enumerate(self._slots) if s.required), default=0
                ),
            }
        return spec

    def check(self, args: list[Any], undefined: set[int]) -> tuple[list[Any], str]:
        """The arguments as the function will get them, and the text of those that the script gave.

        Raises Mismatch.
        """
        count = len(self._slots)
        if self._rest is None and set(range(count, len(args))) - undefined:
            raise Mismatch(f"too many arguments: it takes {count}")
        slots = self._slots + ([] if self._rest is None else [self._rest] * (len(args) - count))
        checked, texts = [], []
        for i, slot in enumerate(slots):
            if i >= len(args) and slot.required:
                raise Mismatch(f"{slot.name}: it is missing")
            given = i < len(args) and (slot.required or i not in undefined)
            where = f"{slot.name}[{i - count}]" if slot.is_rest else slot.name
            checked.append(_validate(slot, args[i], where) if given else slot.default())
            try:
                texts.append(encode(checked[-1] if given else UNDEFINED, where, given=True))
            except RunsdkError as error:
                raise Mismatch(error.message) from None
        return checked, f"[{','.join(texts[: len(args)])}]"

    def narrow(self, result: Any) -> Any:
        """Leaves out the fields that a subclass has but the annotated model does not."""
        if self._result is None:
            return result
        return self._result.dump_python(result, by_alias=True, warnings="error")

    def bind(self, checked: list[Any], call: Call) -> tuple[list[Any], dict[str, Any]]:
        remaining = iter(checked)
        args: list[Any] = []
        keywords: dict[str, Any] = {}
        for parameter in self._all:
            is_call = _is_call(parameter)
            if parameter.kind == parameter.VAR_POSITIONAL:
                args.extend(remaining)
            elif parameter.kind != parameter.KEYWORD_ONLY:
                args.append(call if is_call else next(remaining))
            elif is_call or self._rest is None:
                keywords[parameter.name] = call if is_call else next(remaining)
        return args, keywords
