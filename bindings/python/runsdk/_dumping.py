"""Has pydantic dump a value with the conversions of a `Crossing`.

Left to itself, it would dump a named tuple as a plain one, and a dataclass without asking the
application's converter.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pydantic
from pydantic_core import PydanticSerializationError, SchemaSerializer

from ._converters import converter_count, converter_of
from ._core_schemas import Node, contains, named_tuple_of, rewrite
from ._errors import Unconvertible

if TYPE_CHECKING:
    from ._crossing import Crossing

CROSSING: contextvars.ContextVar["Crossing"] = contextvars.ContextVar("runsdk.crossing")
"""Converts the value that pydantic is validating or dumping."""


def without_converted_classes(node: Node, config: Node) -> Node:
    """A change for `rewrite`. A class that has a converter crosses as whatever that gives."""
    kind = named_tuple_of(node) or node.get("cls")
    is_converted = isinstance(kind, type) and converter_of(kind) and "serialization" not in node
    return {"type": "any"} if is_converted else node


def _converted_throughout(given: Any) -> Any:
    value: Any = CROSSING.get().plain(given)
    if type(value) is dict:
        return {key: _converted_throughout(member) for key, member in value.items()}
    return type(value)(map(_converted_throughout, value)) if type(value) in (list, tuple) else value


def _needs_converting(node: Node) -> bool:
    is_open = node["type"] == "any" or named_tuple_of(node) is not None
    return is_open and "serialization" not in node


def _converting(node: Node, config: Node) -> Node:
    if not _needs_converting(node):
        return node
    if (kind := named_tuple_of(node)) is None:
        plain = {"type": "function-plain", "function": _converted_throughout}
        return {**node, "serialization": plain}

    def with_names(value: Any, dump: Callable[[Any], Any]) -> Any:
        members = dump(value)
        names = kind._fields
        return dict(zip(names, members, strict=True)) if CROSSING.get().names_tuples else members

    return {**node, "serialization": {"type": "function-wrap", "function": with_names}}


def build_serializer(schema: Node) -> SchemaSerializer:
    build: Callable[..., SchemaSerializer] = SchemaSerializer
    return build(rewrite(schema, _converting), _use_prebuilt=False)


def dump(serializer: SchemaSerializer, value: object, crossing: "Crossing", **options: Any) -> Any:
    """Raises Unconvertible."""
    token = CROSSING.set(crossing)
    try:
        return serializer.to_python(value, by_alias=True, **options)
    except PydanticSerializationError as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, Unconvertible):
            cause = cause.__cause__
        if cause is None:
            raise
        raise Unconvertible(f"has a part that {cause}") from cause.__cause__
    finally:
        CROSSING.reset(token)


@functools.lru_cache(maxsize=1024)
def _serializer_of(kind: Any, converters: int) -> SchemaSerializer | None:
    """None if the model's own `model_dump` will do, or if the application has overridden that."""
    if kind.model_dump is not pydantic.BaseModel.model_dump:
        return None
    schema = rewrite(dict(kind.__pydantic_core_schema__), without_converted_classes)
    return build_serializer(schema) if contains(schema, _needs_converting) else None


def dump_model(model: pydantic.BaseModel, crossing: "Crossing") -> Any:
    """Dumps by the model's own rules, which may leave out or hide fields."""
    kind: Any = type(model)
    serializer = _serializer_of(kind, converter_count())
    return dump(serializer, model, crossing) if serializer else model.model_dump(by_alias=True)
