"""Host functions whose argument or result is described by a JSON Schema instead of annotations."""

import datetime as dt
import inspect
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema

from ._call import Call
from ._core_schemas import Node
from ._decimals import Decimals
from ._decode import decode
from ._encode import encode
from ._errors import RunsdkError
from ._inputs import Input, Mismatch, path_of
from ._results import Result
from ._signature import Signature, ToolSignature, bound_keywords, is_call
from ._yields import iteration_of

_FORMATS = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_FORMATS.checks("date-time", ValueError)(
    lambda text: not isinstance(text, str) or dt.datetime.fromisoformat(text.upper())
)


def _pattern(validator: Any, pattern: str, value: object, schema: Node) -> Iterator[Exception]:
    """In a JSON Schema, `$` does not match before a last newline, and `\\d` is only 0 to 9."""
    tokens = r"\\.|\[(?:\\.|[^\]])*\]|\$"
    exact = re.sub(tokens, lambda token: r"\Z" if token[0] == "$" else token[0], pattern)
    if isinstance(value, str) and not re.search(exact, value, re.ASCII):
        yield jsonschema.ValidationError(f"it does not match {pattern}")


def _multiple_of(validator: Any, step: float, value: object, schema: Node) -> Iterator[Exception]:
    """By its digits, since 0.07 / 0.01 is not a whole number in binary."""
    if validator.is_type(value, "number"):
        times = Decimal(str(value)) / Decimal(str(step))
        if times != times.to_integral_value():
            yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")


def _prepare(resource: Any, resolver: Any) -> None:
    """Checks that each reference can be followed, and applies OpenAPI's `nullable`."""
    resolver = resolver.in_subresource(resource)
    if isinstance(part := resource.contents, dict):
        # With this key, jsonschema would go on without our own keywords.
        part.pop("$schema", None)
        if "$ref" in part:
            resolver.lookup(part["$ref"])
        if part.get("nullable") is True and "type" in part:
            kinds = part["type"]
            part["type"] = [*(kinds if isinstance(kinds, list) else [kinds]), "null"]
        if part.get("nullable") is True and "enum" in part:
            part["enum"].append(None)
    for inner in resource.subresources():
        _prepare(inner, resolver)


def _as_json(value: Any) -> Any:
    """A JSON Schema says nothing of NaN or a Map, and would let them slip under its bounds."""
    if type(value) is dict:
        return {key: _as_json(member) for key, member in value.items()}
    if type(value) is list:
        return list(map(_as_json, value))
    if isinstance(value, dt.datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, str | int | None) or isinstance(value, float) and math.isfinite(value):
        return value
    got = value if isinstance(value, float) else type(value).__name__
    raise ValueError(f"expected JSON data, got {got}")


class _Checker:
    def __init__(self, schema: Mapping[str, Any], option: str) -> None:
        try:
            text = json.dumps(schema, allow_nan=False)
            self.schema: Node = json.loads(text)
            if not isinstance(self.schema, dict):
                raise TypeError("it must be a dict")
            own = json.loads(text)
            draft = jsonschema.validators.validator_for(own, jsonschema.Draft202012Validator)
            draft.check_schema(own)
            dialect = referencing.jsonschema.specification_with(draft.ID_OF(draft.META_SCHEMA))
            # An empty registry, since jsonschema would otherwise download what a `$ref` names.
            registry: Any = referencing.Registry()
            root = dialect.create_resource(own)
            _prepare(root, registry.resolver_with_root(root))
        except (TypeError, ValueError, jsonschema.SchemaError) as error:
            problem = f"{option} is no JSON Schema: {getattr(error, 'message', error)}"
            raise RunsdkError("INVALID_OPTION", problem) from error
        except referencing.exceptions.Unresolvable as error:
            problem = f"{option} refers to {error.ref}, which is not in the schema"
            raise RunsdkError("INVALID_OPTION", problem) from error
        ours = {"pattern": _pattern, "multipleOf": _multiple_of}
        extended = jsonschema.validators.extend(draft, ours)
        self._validator = extended(own, registry=registry, format_checker=_FORMATS)

    def check(self, value: Any, where: str, *, may_quote: bool) -> Any:
        """Gives the value as JSON data. Raises Mismatch."""
        try:
            data = _as_json(value)
        except ValueError as error:
            raise Mismatch(f"{where}: {error}") from None
        except RecursionError:
            raise Mismatch(f"{where}: it is cyclic, or nested too deeply") from None
        first = next(self._validator.iter_errors(data), None)
        if first is None:
            return data
        best = jsonschema.exceptions.best_match([first])
        problem = f"it does not fit `{best.validator}`"
        if may_quote or best.validator == "required":
            problem = best.message[-500:]
        raise Mismatch(f"{path_of(where, tuple(best.absolute_path))}: {problem}")


class SchemaResult(Result):
    def __init__(self, schema: Mapping[str, Any]) -> None:
        super().__init__(Any)
        self._checker = _Checker(schema, "output_schema")

    def declared(self, decimals: Decimals) -> Node:
        return self._checker.schema

    def text(self, result: Any, decimals: Decimals) -> str:
        value = decode(super().text(result, decimals), undefined_members=False)
        try:
            # The script is not meant to see a result that does not fit.
            return encode(self._checker.check(value, "result", may_quote=False), "result")
        except Mismatch as mismatch:
            raise RunsdkError("NOT_SERIALIZABLE", str(mismatch)) from None


class _SchemaInput(Input):
    def __init__(self, checker: _Checker, takes_key: Callable[[str], bool]) -> None:
        super().__init__({"type": "any"}, checker.schema)
        self.has_fields = True
        self._checker, self._takes_key = checker, takes_key

    def check(self, value: Any, where: str, *, refuse_unknown_keys: bool) -> Any:
        """The core has already refused or dropped the keys that the schema does not allow."""
        data = self._checker.check(value, where, may_quote=True)
        for key in data if isinstance(data, dict) else ():
            if not self._takes_key(key):
                raise Mismatch(f"{where}: the function takes no key {json.dumps(key[:100])}")
        return data


class SchemaSignature(ToolSignature):
    """A script passes one value. The function gets that value, or its members as keywords."""

    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any]) -> None:
        checker = _Checker(schema, "input_schema")
        signature = Signature.read(function)
        bound = bound_keywords(function)
        self._parameters = [p for p in signature.parameters.values() if p.name not in bound]
        self._reserved = bound | set(signature.parameters)
        self._listed = set(checker.schema.get("properties", ()))
        own = [p for p in self._parameters if not is_call(p)]
        self._takes_others = any(p.kind == p.VAR_KEYWORD for p in own)
        self._names = {p.name for p in own if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        self._takes_whole = (
            len(own) == 1 and not self._takes_others and own[0].name not in self._listed
        )
        if not self._takes_whole:
            self._check_fit(checker.schema, own)
        returns = Any if inspect.isclass(function) else signature.return_annotation
        iterates, returns = iteration_of(function, returns)
        super().__init__(_SchemaInput(checker, self._takes_key), returns)
        self.iterates = iterates

    def _takes_key(self, key: str) -> bool:
        """A schema that allows other keys must not open a parameter that it does not list."""
        if self._takes_whole or (key in self._listed and key in self._names):
            return True
        return self._takes_others and key not in self._reserved

    def _check_fit(self, schema: Node, parameters: list[inspect.Parameter]) -> None:
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        needed = {p.name for p in parameters if p.default is p.empty and p.kind not in variadic}
        if schema.get("type") != "object":
            problem = 'must have the type "object", unless the function has only one parameter'
        elif stray := [key for key in sorted(self._listed) if not self._takes_key(key)]:
            problem = f"lists {stray[0]}, which the function does not take by keyword"
        elif unsure := needed - self._listed.intersection(schema.get("required", ())):
            problem = f"does not require {min(unsure)}, for which the function has no default"
        else:
            return
        raise RunsdkError("INVALID_OPTION", f"input_schema {problem}")

    def bind(self, checked: list[Any], call: Call) -> tuple[list[Any], dict[str, Any]]:
        args: list[Any] = []
        keywords: dict[str, Any] = {} if self._takes_whole else dict(checked[0])
        for parameter in self._parameters:
            if is_call(parameter) or self._takes_whole:
                value = call if is_call(parameter) else checked[0]
                if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                    args.append(value)
                else:
                    keywords[parameter.name] = value
        return args, keywords
