"""Holds what a function returns to its annotation, so that its declaration is true."""

import contextlib
import functools
import inspect
import logging
from typing import Any

import pydantic
from pydantic_core import ErrorDetails, SchemaSerializer, SchemaValidator, ValidationError

from ._call import current_call
from ._core_schemas import (
    MAPPINGS,
    WITH_FIELDS,
    Node,
    around,
    contains,
    core_schema_of,
    is_map,
    is_old_typed_dict,
    named_tuple_of,
    rewrite,
)
from ._crossing import has_attributes
from ._decimals import Decimals
from ._declarations import declare
from ._decode import decode
from ._dumping import CROSSING, build_serializer, dump, without_converted_classes
from ._encode import AsMap, encode
from ._errors import RunsdkError, Unconvertible
from ._inputs import build_validator, path_of, without_noise
from ._result_types import converting
from ._shown import fields_of
from ._stand_ins import OTHER_TYPE, guarding_stand_ins
from ._typed_dicts import ADVICE

_CLASSES = ("model", "dataclass")
# The messages of these are the application's, and may quote what the script is not to see.
_OWN_ERRORS = ("value_error", "assertion_error", "get_attribute_error", "iteration_error")
_WRONG_CLASS = ("model_type", "dataclass_type", "dataclass_exact_type", OTHER_TYPE)


def _is_of_a_class(node: Node) -> bool:
    if node["type"].startswith("function-") and "schema" in node:
        return _is_of_a_class(node["schema"])
    return node["type"] in _CLASSES


def _without_conversions(node: Node, config: Node) -> Node:
    """An `Annotated[int, ...]` that is returned has been converted, and must not be again."""
    call = node.get("function")
    function = call.get("function") if isinstance(call, dict) else None
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    inner: Node = node.get("schema", {"type": "any"})
    # A model's own validators hold for whatever stands for it.
    is_own = function and not module.startswith("pydantic")
    converts = is_own and not _is_of_a_class(inner)
    return inner if converts or node["type"] == "json" else node


def _for_results(node: Node, config: Node) -> Node:
    if node["type"] == "decimal":
        return around("before", without_noise, node)
    if node["type"] in _CLASSES:
        # An instance has been converted already.
        return {**node, "revalidate_instances": "never"}
    return {**node, "type": "list"} if node["type"] == "generator" else node


def _is_of_another_class(issue: ErrorDetails) -> bool:
    given = issue["input"]
    return issue["type"] in _WRONG_CLASS and (
        fields_of(given) is not None or has_attributes(type(given))
    )


def _dumping_maps(node: Node, config: Node) -> Node:
    """Only its type can tell that an empty dict, or one whose keys become strings, is a Map."""
    if node["type"] == "generator":
        return {**node, "type": "list"}
    if node["type"] not in MAPPINGS or not is_map(node) or "serialization" in node:
        return node
    wrap = {"type": "function-wrap", "function": lambda value, dump: AsMap(dump(value))}
    return {**node, "serialization": wrap}


class Result:
    """The type of a result."""

    def __init__(self, annotation: Any) -> None:
        self._is_nothing = annotation in (None, type(None))
        self._schema: Node | None = None
        if annotation not in (inspect.Signature.empty, Any, object):
            try:
                self._schema = rewrite(core_schema_of(annotation), without_converted_classes)
            except pydantic.PydanticUserError as error:
                if is_old_typed_dict(error):
                    problem = f"the result type {annotation} is neither declared nor checked"
                    logging.getLogger("runsdk").warning("%s; %s", problem, ADVICE)

    def declared(self, decimals: Decimals) -> Node:
        return {} if self._schema is None else declare(self._schema, "serialization", decimals)

    def text(self, result: Any, decimals: Decimals) -> str:
        """Validates, and dumps only the annotation's fields. Raises RunsdkError."""
        if self._is_nothing:
            return "null"
        crossing = current_call()._crossing()
        if self._schema is not None:
            token = CROSSING.set(crossing)
            try:
                result = self._validated(result)
                if self._serializer is not None:
                    result = dump(self._serializer, result, crossing, warnings="error")
            except Unconvertible as error:
                problem = f"result, or a part of it, {error}"
                raise RunsdkError("NOT_SERIALIZABLE", problem) from error.__cause__
            finally:
                CROSSING.reset(token)
        return encode(result, "result", decimals=decimals, view=crossing.view)

    @functools.cached_property
    def _validator(self) -> SchemaValidator:
        schema = rewrite(self._schema or {}, _without_conversions, skip=_CLASSES)
        schema = rewrite(rewrite(schema, _for_results), guarding_stand_ins)
        return build_validator(rewrite(schema, converting))

    @functools.cached_property
    def _serializer(self) -> SchemaSerializer | None:
        """None where dumping would only copy, which loses shared and cyclic parts."""
        schema = self._schema or {}

        def matters(node: Node) -> bool:
            has_fields = node["type"] in WITH_FIELDS or named_tuple_of(node) is not None
            return has_fields or is_map(node) or "serialization" in node

        if not contains(schema, matters):
            return None
        return build_serializer(rewrite(schema, _dumping_maps))

    def _validated(self, result: Any) -> Any:
        validate = functools.partial(self._validator.validate_python, strict=False, by_name=True)
        try:
            return validate(result)
        except ValidationError as error:
            issues = error.errors(include_url=False)
            # It may still fit as a script gets it: a UUID is a string there, and a model an object.
            # That must not turn a model into one of another class.
            if not any(map(_is_of_another_class, issues)):
                with contextlib.suppress(ValidationError, RunsdkError):
                    view = CROSSING.get().view
                    return validate(decode(encode(result, "result", decimals="string", view=view)))
            issue = issues[0]
            why = "a validator failed" if issue["type"] in _OWN_ERRORS else issue["msg"]
            problem = f"{path_of('result', issue['loc'])} does not fit its annotation: {why}"
            raise RunsdkError("NOT_SERIALIZABLE", problem) from error
