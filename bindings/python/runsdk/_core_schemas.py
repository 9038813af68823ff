"""Reads and rewrites core schemas, from which pydantic builds its validators and serializers."""

from collections.abc import Callable, Collection
from typing import Any

import pydantic

from ._typed_dicts import with_backports

Node = dict[str, Any]
Path = list[str | int]

# The nodes that list the fields of a model, a dataclass or a TypedDict.
WITH_FIELDS = ("model-fields", "dataclass-args", "typed-dict")
MAPPINGS = ("dict", "ordered-dict", "frozendict", "counter")
COLLECTIONS = ("list", "tuple", "set", "frozenset", "deque")

_LISTS = ("steps", "choices", "definitions", "fields", "computed_fields")


def is_old_typed_dict(error: pydantic.PydanticUserError) -> bool:
    return error.code == "typed-dict-version"


def core_schema_of(annotation: Any) -> Node:
    """Raises PydanticUserError for a type that pydantic does not know."""
    try:
        adapter = pydantic.TypeAdapter(annotation)
    except pydantic.PydanticUserError as error:
        if not is_old_typed_dict(error):
            raise
        adapter = pydantic.TypeAdapter(with_backports(annotation, {}))
    adapter.rebuild()
    return inline_keys(dict(adapter.core_schema))


def rewrite(
    node: Node,
    change: Callable[[Node, Node], Node],
    config: Node | None = None,
    *,
    skip: Collection[str] = (),
) -> Node:
    """Gives a copy in which `change(node, config)` has replaced each node, the innermost first.

    Nodes of the types in `skip` stay as they are, with all that is in them.
    """
    # A field of a named tuple has no type before pydantic 2.14.
    if "type" not in node:
        return {**node, "schema": rewrite(node["schema"], change, config, skip=skip)}
    if node["type"] in skip:
        return node
    config = node.get("config") or config or {}

    def each(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(map(each, part))
        return rewrite(part, change, config, skip=skip) if isinstance(part, dict) else part

    copy = dict(node)
    for key, part in node.items():
        if key in _LISTS and isinstance(part, dict):
            copy[key] = {name: each(member) for name, member in part.items()}
        elif key in _LISTS or key.endswith("schema") or key == "serialization":
            copy[key] = each(part)
    reference = copy.pop("ref", None)
    changed = change(copy, config)
    return changed if reference is None else {**changed, "ref": reference}


def contains(schema: Node, fits: Callable[[Node], bool]) -> bool:
    nodes: list[Node] = []

    def collect(node: Node, config: Node) -> Node:
        nodes.append(node)
        return node

    rewrite(schema, collect)
    return any(map(fits, nodes))


def around(when: str, function: Callable[..., Any], node: Node) -> Node:
    """A node that calls `function` "before", "after" or, with "wrap", in the place of `node`."""
    call = {"type": "no-info", "function": function}
    return {"type": f"function-{when}", "function": call, "schema": node}


def is_named_tuple(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def named_tuple_of(node: Node) -> Any:
    """The class of a named tuple's node, or None. Before pydantic 2.14, the node is a "call"."""
    kind = node.get("function" if node["type"] == "call" else "cls")
    return kind if node["type"] in ("call", "named-tuple") and is_named_tuple(kind) else None


def fields_of(node: Node) -> dict[str, Node]:
    fields = node["fields"]
    return fields if isinstance(fields, dict) else {field["name"]: field for field in fields}


def paths_of(name: str, field: Node, config: Node) -> list[Path]:
    """The places of its input at which a field is looked for."""
    alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
    if alias is None:
        return [[name]]
    if isinstance(alias, str):
        alias = [alias]
    paths: list[Path] = alias if isinstance(alias[0], list) else [alias]
    return [*paths, [name]] if config.get("validate_by_name") else paths


def spelling_of(name: str, field: Node, config: Node) -> str:
    """The one key by which declarations, policies, requests and `secret` know a field."""
    alias = field.get("validation_alias")
    if isinstance(alias, list) and not isinstance(alias[0], list):
        return name
    return next((str(path[0]) for path in paths_of(name, field, config) if len(path) == 1), name)


def is_map(node: Node) -> bool:
    """Whether it is a mapping whose keys are of another type than `str`."""
    return node["type"] in MAPPINGS and not _is_text(node.get("keys_schema", {"type": "any"}))


def _is_text(node: Node) -> bool:
    match node["type"]:
        case "literal":
            return all(isinstance(one, str) for one in node["expected"])
        case "enum":
            return all(isinstance(one.value, str) for one in node["members"])
        case "union":
            return all(_is_text(c[0] if isinstance(c, tuple) else c) for c in node["choices"])
        case "function-before" | "function-after" | "function-wrap":
            return _is_text(node["schema"])
    return node["type"] in ("str", "any")


def inline_keys(schema: Node) -> Node:
    """Puts in the place of each reference among the keys of a mapping what it refers to."""
    definitions = {one["ref"]: one for one in schema.get("definitions", ())}

    def inline(node: Node, config: Node) -> Node:
        return {**definitions.get(node.get("schema_ref"), node)}

    def change(node: Node, config: Node) -> Node:
        if "keys_schema" in node:
            node["keys_schema"] = rewrite(node["keys_schema"], inline)
        return node

    return rewrite(schema, change) if definitions else schema
