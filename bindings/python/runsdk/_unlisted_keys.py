"""Finds the keys of a value that its JSON Schema does not list.

In a run the core does this, by the same rules: see src/hostfns/argument_keys.h. This is for calls
that are made without the core.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

_Part = dict[str, Any]
# Parts that a value must all fit. A schema with unions has several forms.
_Form = list[_Part]
_Path = tuple[str | int, ...]
# The object that has the key, and the path from the whole value to the key.
_Unlisted = tuple[dict[str, Any], _Path]


def _product(choices: Iterable[list[_Form]]) -> list[_Form]:
    return [list(itertools.chain(*forms)) for forms in itertools.product(*choices)]


def _of_member(key: str, part: _Part) -> Any:
    others = part.get("additionalProperties", part.get("unevaluatedProperties", False))
    return part.get("properties", {}).get(key, others)


def _of_element(at: int, part: _Part) -> Any:
    items = part.get("items")
    first = items if isinstance(items, list) else part.get("prefixItems", [])
    return first[at] if at < len(first) else items


def _excludes(part: _Part, value: object) -> bool:
    return value not in ([part["const"]] if "const" in part else part.get("enum", [value]))


class _Walk:
    def __init__(self, root: _Part) -> None:
        self._root = root

    def forms_of(self, schema: Any, outer: tuple[int, ...] = ()) -> list[_Form]:
        if not isinstance(schema, dict) or id(schema) in outer:
            return [[]]
        inner = functools.partial(self.forms_of, outer=(*outer, id(schema)))
        choices = [[[schema]], *map(inner, schema.get("allOf", ()))]
        if "$ref" in schema:
            choices.append(inner(self._resolve(schema["$ref"])))
        for union in filter(None, map(schema.get, ("anyOf", "oneOf"))):
            choices.append([form for one in union if one is not False for form in inner(one)])
        return _product(choices)

    def visit(
        self, value: Any, declared: list[_Form], path: _Path, outer: tuple[int, ...] = ()
    ) -> Iterator[_Unlisted]:
        kind = "array" if type(value) is list else "object" if type(value) is dict else None
        if kind is None or id(value) in outer:
            return
        outer = (*outer, id(value))
        forms = [form for form in declared if all(kind in p.get("type", kind) for p in form)]
        if kind == "array":
            for at, element in enumerate(value):
                below = self._below(forms, functools.partial(_of_element, at))
                yield from self.visit(element, below, (*path, at), outer)
        elif forms:
            least = min(self._misfit(value, form) for form in forms)
            best = [form for form in forms if self._misfit(value, form) == least]
            for key, member in value.items():
                if not (taking := [form for form in best if self._takes(form, key)]):
                    yield value, (*path, key)
                below = self._below(taking, functools.partial(_of_member, key))
                yield from self.visit(member, below, (*path, key), outer)

    def _misfit(self, members: dict[str, Any], form: _Form) -> tuple[int, int]:
        """The numbers of wrong constants and of missing keys."""

        def is_wrong(key: str) -> bool:
            below = self._below([form], functools.partial(_of_member, key))
            return all(any(_excludes(part, members[key]) for part in one) for one in below)

        required = (key for part in form for key in part.get("required", ()))
        return sum(map(is_wrong, members)), sum(key not in members for key in required)

    def _takes(self, form: _Form, key: str) -> bool:
        lists_none = all("properties" not in part for part in form)
        return lists_none or any(self._knows(part, key) for part in form)

    def _knows(self, part: _Part, key: str) -> bool:
        tables = part.get("dependentSchemas", {}) | part.get("dependencies", {})
        conditional = [*map(part.get, ("if", "then", "else")), *tables.values()]
        parts = (p for one in conditional for form in self.forms_of(one) for p in form)
        return (
            _of_member(key, part) is not False
            or "patternProperties" in part
            or key in part.get("required", ())
            or any(self._knows(one, key) for one in parts)
        )

    def _below(self, forms: list[_Form], select: Callable[[_Part], Any]) -> list[_Form]:
        return [one for form in forms for one in _product(self.forms_of(select(p)) for p in form)]

    def _resolve(self, ref: str) -> Any:
        """What cannot be found allows every key."""
        start, *steps = unquote(ref).split("/")
        target: Any = self._root if start == "#" else None
        for step in steps:
            name = step.replace("~1", "/").replace("~0", "~")
            members = dict(enumerate(target)) if isinstance(target, list) else target or {}
            target = {str(key): member for key, member in members.items()}.get(name)
        return {"additionalProperties": True} if target is None else target


def unlisted_keys(value: Any, schema: _Part) -> list[_Unlisted]:
    walk = _Walk(schema)
    return list(walk.visit(value, walk.forms_of(schema), ()))
