"""Makes the argument check and the schemas of a function from its annotations."""

import functools
import inspect
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import pydantic
from pydantic.fields import FieldInfo

from ._approved import restore
from ._call import Call
from ._core_schemas import core_schema_of, is_old_typed_dict
from ._decimals import Decimals
from ._decode import decode, has_lost_date
from ._encode import TAG
from ._errors import RunsdkError
from ._inputs import Input, Mismatch
from ._keywords import objects_taken_by
from ._parse import parse
from ._results import Result
from ._shown import Shown
from ._typed_dicts import ADVICE
from ._values import UNDEFINED
from ._yields import iteration_of

_Parameter = inspect.Parameter
_KINDS: dict[object, str] = {
    _Parameter.POSITIONAL_OR_KEYWORD: "either",
    _Parameter.KEYWORD_ONLY: "keyword",
}
_UNDEFINED_TEXT = '{"$runsdk":"undefined"}'


class Checked(NamedTuple):
    values: list[Any]
    """The arguments as the function will get them."""
    text: str
    """The same as the core has them."""


@dataclass(frozen=True)
class _Slot:
    """A parameter that a script fills. One without an `input` takes anything."""

    name: str
    input: Input | None
    required: bool
    default: Callable[[], Any]
    annotation: Any = Any
    is_rest: bool = False
    kind: str = "position"
    """How a script is meant to give it: by "position", by "keyword", or "either"."""


def _slot_of(parameter: _Parameter) -> _Slot:
    annotation: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    field = parameter.default if isinstance(parameter.default, FieldInfo) else None
    whole: Any = annotation if field is None else Annotated[annotation, field]
    try:
        given = None if whole in (Any, object) else Input(core_schema_of(whole))
    except pydantic.PydanticUserError as error:
        problem = f"no script can give the parameter {parameter.name}"
        advice = ADVICE if is_old_typed_dict(error) else "bind it with functools.partial"
        raise RunsdkError("INVALID_OPTION", f"{problem}; {advice}") from error

    def default() -> Any:
        return parameter.default if field is None else field.get_default(call_default_factory=True)

    required = parameter.default is parameter.empty if field is None else field.is_required()
    is_rest = parameter.kind == parameter.VAR_POSITIONAL
    return _Slot(
        parameter.name,
        given,
        required,
        default,
        annotation,
        is_rest,
        _KINDS.get(parameter.kind, "position"),
    )


def is_call(parameter: _Parameter) -> bool:
    return parameter.annotation in (Call, Call | None)


def bound_keywords(function: Any) -> set[str]:
    """A signature shows these as defaults, but they are the application's, not a script's."""
    function = inspect.unwrap(function, stop=lambda f: isinstance(f, functools.partial))
    if not isinstance(function, functools.partial):
        return set()
    return set(function.keywords) | bound_keywords(function.func)


def _undefined_places(body: str) -> set[int]:
    if _UNDEFINED_TEXT not in body:
        return set()
    return {i for i, arg in enumerate(parse(body)) if arg == {TAG: "undefined"}}


def _is_write_only(declared: object) -> bool:
    return '"writeOnly": true' in json.dumps(declared, default=repr)


def _holds_secret(slot: _Slot) -> bool:
    return slot.input is not None and _is_write_only(slot.input.declared("number"))


class Signature:
    """Arguments arrive by position, since the core puts those that a script names in their places.

    `Call` parameters are ours.
    """

    def __init__(self, function: Callable[..., Any], secret: Collection[str] = ()) -> None:
        self._secret = secret
        signature = self.read(function)
        bound = bound_keywords(function)
        parameters = signature.parameters.values()
        self._all = [p for p in parameters if p.kind != p.VAR_KEYWORD and p.name not in bound]
        slots = [_slot_of(p) for p in self._all if not is_call(p)]
        self._rest = next((slot for slot in slots if slot.is_rest), None)
        self._slots = slots if self._rest is None else slots[: slots.index(self._rest)]
        if self._rest is not None and (hidden := next(filter(_holds_secret, slots), None)):
            problem = f"{hidden.name} cannot be kept secret in a function with *{self._rest.name}"
            raise RunsdkError("INVALID_OPTION", f"{problem}; take a list in its place")
        # The signature of a class is that of its `__init__`, which returns None.
        returns = Any if inspect.isclass(function) else signature.return_annotation
        self.iterates, returns = iteration_of(function, returns)
        self.result = Result(returns)
        """The type of the result, or if the function iterates, of each item."""

    @staticmethod
    def read(function: Callable[..., Any]) -> inspect.Signature:
        try:
            return inspect.signature(function, eval_str=True)
        except ValueError:
            return inspect.signature(lambda *args: None)
        except NameError as error:
            problem = f"cannot read the annotations of {function!r}: {error}"
            raise RunsdkError("INVALID_OPTION", problem) from error

    @functools.cached_property
    def holds_secrets(self) -> bool:
        return any(map(_holds_secret, self._slots)) or _is_write_only(
            self.result.declared("number")
        )

    @property
    def required(self) -> list[str]:
        """The parameters that a script must give."""
        return [slot.name for slot in self._slots if slot.required]

    @property
    def _has_types(self) -> bool:
        return any(slot and slot.input for slot in (*self._slots, self._rest))

    def spec(self, decimals: Decimals) -> dict[str, Any]:
        result = self.result.declared(decimals)
        spec: dict[str, Any] = {
            "result_schema": {"x-runsdk": "AsyncIterable", "items": result}
            if self.iterates
            else result
        }
        if not self._has_types:
            spec["max_values"] = 0
        if self._rest is None:
            spec["parameters"] = [slot.name for slot in self._slots]
            declared = [s.input.declared(decimals) if s.input else {} for s in self._slots]
            spec["parameters_schema"] = {
                "prefixItems": declared,
                "minItems": max(
                    (i + 1 for i, s in enumerate(self._slots) if s.required), default=0
                ),
                "x-runsdk-fills-defaults": True,
                "x-runsdk-takes": "lax",
            }
            if not self._slots or self._slots[-1].kind != "position":
                spec["parameters_schema"]["x-runsdk-keywords"] = [
                    {"kind": s.kind, "required": s.required, "objects": objects_taken_by(one)}
                    for s, one in zip(self._slots, declared, strict=True)
                ]
        elif self._has_types:
            # It takes anything. The core keeps approved defaults only where there is a schema.
            spec["parameters_schema"] = True
        return spec

    def check(self, body: str, decimals: Decimals, *, refuse_unknown_keys: bool) -> Checked:
        """`body` is the text of what the script gave. Raises Mismatch."""
        if body == "[{}]" and not self._slots and self._rest is None:
            # It names all the arguments of a function that has none.
            body = "[]"
        args, undefined, count = decode(body), _undefined_places(body), len(self._slots)
        if self._rest is None and set(range(count, len(args))) - undefined:
            raise Mismatch(f"too many arguments: it takes {count}")
        if self._has_types and has_lost_date(body):
            raise Mismatch("a Date is invalid, or outside the years 1 to 9999")
        # A field that is undefined is left out, so that it gets its default and not None.
        defined = decode(body, undefined_members=False) if f":{_UNDEFINED_TEXT}" in body else args
        shown = Shown(decimals)
        values, texts = [], []
        for i, slot in enumerate(self._slots_for(len(args))):
            if i >= len(args) and slot.required:
                raise Mismatch(f"{slot.name}: it is missing")
            where = f"{slot.name}[{i - count}]" if slot.is_rest else slot.name
            given = i < len(args) and (slot.required or i not in undefined)
            value = args[i] if given else slot.default()
            if given and slot.input is not None:
                value = defined[i] if slot.input.has_fields else value
                value = slot.input.check(value, where, refuse_unknown_keys=refuse_unknown_keys)
            values.append(value)
            if not given:
                value = UNDEFINED if slot.name in self._secret else shown.default(value)
            try:
                texts.append(shown.text(value, where))
            except RunsdkError as error:
                raise Mismatch(error.message) from None
        while len(texts) > len(args) and texts[-1] == _UNDEFINED_TEXT:
            texts.pop()
        return Checked(values, f"[{','.join(texts)}]")

    def approved(self, checked: Checked, body: str) -> list[Any]:
        """The arguments for `body`, with which the core goes on. Raises Mismatch."""
        if body == checked.text:
            return checked.values
        values, wanted, undefined = list(checked.values), decode(body), _undefined_places(body)
        for i, slot in enumerate(self._slots_for(len(values))[: len(wanted)]):
            if i not in undefined:
                values[i] = restore(values[i], wanted[i], slot.annotation, slot.name)
        return values

    def bind(self, checked: list[Any], call: Call) -> tuple[list[Any], dict[str, Any]]:
        remaining = iter(checked)
        args: list[Any] = []
        keywords: dict[str, Any] = {}
        for parameter in self._all:
            is_ours = is_call(parameter)
            if parameter.kind == parameter.VAR_POSITIONAL:
                args.extend(remaining)
            elif parameter.kind != parameter.KEYWORD_ONLY:
                args.append(call if is_ours else next(remaining))
            elif is_ours or self._rest is None:
                keywords[parameter.name] = call if is_ours else next(remaining)
        return args, keywords

    def _slots_for(self, count: int) -> list[_Slot]:
        return self._slots + ([self._rest] * (count - len(self._slots)) if self._rest else [])


class ToolSignature(Signature):
    """The signature of a framework's tool, which takes one object."""

    def __init__(self, given: Input, returns: Any) -> None:
        super().__init__(lambda input: None)
        default = functools.partial(given.check, {}, "input", refuse_unknown_keys=False)
        declared = given.declared("number")
        required = bool(declared.get("required")) or "object" not in declared.get("type", "object")
        self._slots = [_Slot("input", given, required, default)]
        self.result = Result(returns)

    def spec(self, decimals: Decimals) -> dict[str, Any]:
        return {**super().spec(decimals), "anonymous_parameters": True}
