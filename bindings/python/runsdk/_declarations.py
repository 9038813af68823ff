"""Makes the JSON Schema that declares a type as a script sees it, which is not always as JSON."""

from decimal import Decimal
from typing import Any, Literal

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from ._core_schemas import (
    MAPPINGS,
    WITH_FIELDS,
    Node,
    contains,
    fields_of,
    is_map,
    named_tuple_of,
    paths_of,
    spelling_of,
)
from ._decimals import Decimals
from ._unknown_keys import init_keys

_KEYS = "x-runsdk-keys"
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def closed(declared: Node) -> Node:
    """An object with an empty list of properties takes no key, and its declaration must say so."""
    others = {"additionalProperties", "unevaluatedProperties", "patternProperties", "$ref"}
    others |= {"allOf", "anyOf", "oneOf"}
    takes_none = declared.get("properties") == {} and others.isdisjoint(declared)
    return {**declared, "additionalProperties": False} if takes_none else declared


class _Generator(GenerateJsonSchema):
    def __init__(self, decimals: Decimals, *, dumps_only_fields: bool) -> None:
        super().__init__()
        self._dumps_only_fields = dumps_only_fields
        self._decimals = decimals
        self._configs: list[Node] = [{}]

    def build_schema_type_to_method(self) -> Any:
        ours: Any = dict.fromkeys(MAPPINGS, self._mapping)
        ours |= dict.fromkeys(("set", "frozenset"), self._set)
        ours |= dict.fromkeys(("function-before", "function-wrap", "function-plain"), self._changed)
        ours |= dict.fromkeys(WITH_FIELDS, self._fields)
        ours |= dict.fromkeys(("named-tuple", "call"), self._named_tuple)
        self._plain: Any = super().build_schema_type_to_method()
        return self._plain | ours

    def generate_inner(self, schema: Any) -> Node:
        self._configs.append(schema.get("config") or self._configs[-1])
        try:
            return super().generate_inner(schema)
        finally:
            self._configs.pop()

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Node:
        return {}

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that JSON cannot hold is only left out of a note."""

    def ser_schema(self, schema: Any) -> Node | None:
        # A result is dumped as Python, so a serializer for JSON does not run.
        default = "json" if schema["type"] in ("format", "to-string") else "always"
        runs = not schema.get("when_used", default).startswith("json")
        return super().ser_schema(schema) if runs else None

    def decimal_schema(self, schema: Any) -> Node:
        bounds = {word: float(schema[key]) for key, word in _BOUNDS.items() if key in schema}
        takes_both = self._decimals == "string" and self.mode == "validation"
        kind = ["number", "string"] if takes_both else self._decimals
        return {"type": kind, "format": "decimal", **bounds}

    def enum_schema(self, schema: Any) -> Node:
        declared, values = super().enum_schema(schema), [one.value for one in schema["members"]]
        if self._decimals == "number" and all(isinstance(value, Decimal) for value in values):
            declared |= {"type": "number", "enum": list(map(float, values))}
        return declared

    def datetime_schema(self, schema: Any) -> Node:
        return {"x-runsdk": "Date"}

    def bytes_schema(self, schema: Any) -> Node:
        return {"x-runsdk": "Uint8Array"}

    def date_schema(self, schema: Any) -> Node:
        return {"type": "string", "format": "date"}

    def time_schema(self, schema: Any) -> Node:
        return {"type": "string", "format": "time"}

    def timedelta_schema(self, schema: Any) -> Node:
        return {"type": "string", "format": "duration"}

    def model_schema(self, schema: Any) -> Node:
        declared = super().model_schema(schema)
        if schema.get("custom_init") and declared.get(_KEYS) is not True:
            declared[_KEYS] = [*declared.get(_KEYS, ()), *init_keys(schema["cls"])]
        return declared

    def _part(self, schema: Node, key: str) -> Node:
        return self.generate_inner(schema[key]) if key in schema else {}

    def _mapping(self, schema: Node) -> Node:
        values = {"additionalProperties": self._part(schema, "values_schema")}
        if is_map(schema):
            return {"x-runsdk": "Map", "propertyNames": self._part(schema, "keys_schema"), **values}
        return dict(self._plain[schema["type"]](schema))

    def _named_tuple(self, schema: Node) -> Node:
        declared: Node = self._plain[schema["type"]](schema)
        if self.mode == "validation" or (kind := named_tuple_of(schema)) is None:
            return declared
        properties = dict(zip(kind._fields, declared.get("prefixItems", ()), strict=True))
        fields = {"properties": properties, "required": list(properties)}
        return {"type": "object", **fields, "additionalProperties": False}

    def _set(self, schema: Node) -> Node:
        items = self._part(schema, "items_schema")
        declared = {"x-runsdk": "Set", "items": items}
        either = {"anyOf": [declared, {"type": "array", "items": items}]}
        return either if self.mode == "validation" else declared

    def _changed(self, schema: Node) -> Node:
        """A validator that sees the input first may rename its keys."""
        declared: Node = self._plain[schema["type"]](schema)
        return {**declared, _KEYS: True} if self.mode == "validation" else declared

    def _fields(self, schema: Node) -> Node:
        declared: Node = self._plain[schema["type"]](schema)
        config, properties = self._configs[-1], declared["properties"]
        aliases = {
            str(path[0])
            for name, field in fields_of(schema).items()
            if spelling_of(name, field, config) in properties
            for path in paths_of(name, field, config)
        }
        if self.mode == "validation" and (others := sorted(aliases - set(properties))):
            declared[_KEYS] = others
        if config.get("extra_fields_behavior") == "allow":
            return declared
        if self._dumps_only_fields:
            declared.setdefault("additionalProperties", False)
        return closed(declared)


def declare(schema: Node, mode: Literal["validation", "serialization"], decimals: Decimals) -> Node:
    core: Any = schema
    # The application's own serializer may add keys.
    only_fields = mode == "serialization" and not contains(schema, lambda n: "serialization" in n)
    try:
        return _Generator(decimals, dumps_only_fields=only_fields).generate(core, mode)
    except pydantic.PydanticUserError:
        return {}
