"""Tells the core when an object that a script passes can be a parameter's value.

src/hostfns/keywords.h says how the core then finds the arguments that are given by name.
"""

from typing import Any

from ._core_schemas import Node


def _forms(part: Node, root: Node, seen: set[str]) -> list[Node]:
    """The alternatives of a declared type, without references and unions."""
    if (reference := part.get("$ref")) is not None:
        if reference in seen:
            return []
        target = root.get("$defs", {}).get(reference.rpartition("/")[2], {})
        return _forms(target, root, seen | {reference})
    choices = part.get("anyOf") or part.get("oneOf")
    return [form for one in choices for form in _forms(one, root, seen)] if choices else [part]


def _may_be_object(form: Node) -> bool:
    if "x-runsdk" in form:
        return bool(form["x-runsdk"] == "Map")
    if "enum" in form or "const" in form:
        return any(isinstance(one, dict) for one in form.get("enum") or [form.get("const")])
    return "object" in form.get("type", "object")


def objects_taken_by(declared: Node) -> bool | list[str]:
    """False if the type has no objects, the keys of its objects if it lists them, or else True."""
    objects = list(filter(_may_be_object, _forms(declared, declared, set())))
    keys: set[str] = set()
    for form in objects:
        aliases: Any = form.get("x-runsdk-keys", declared.get("x-runsdk-keys", ()))
        if (
            "properties" not in form
            or form.get("additionalProperties", False) is not False
            or aliases is True
        ):
            return True
        keys.update(form["properties"], aliases)
    return sorted(keys) if objects else False
