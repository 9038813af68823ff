"""Reads the text of a value, which the core has checked."""

import base64
import datetime as dt
import re
from collections.abc import Iterator
from typing import Any

from ._encode import EPOCH, TAG
from ._parse import parse
from ._values import Blob, JsError, Map, Members, Pairs, RegExp, TypedArray


def _date(millis: int | None) -> dt.datetime | None:
    try:
        return None if millis is None else EPOCH + dt.timedelta(milliseconds=millis)
    except OverflowError:
        return None


def has_lost_date(text: str) -> bool:
    """Whether a value has a Date that no datetime can hold, and that is therefore read as None."""
    found = re.findall(r'\{"\$runsdk":"date","value":([^}]+)\}', text)
    return any(_date(parse(millis)) is None for millis in found)


def _text(node: Any) -> str:
    if isinstance(node, str):
        return node
    return "".join(part if isinstance(part, str) else chr(part) for part in node["value"])


def _label(node: Any) -> str:
    is_text = isinstance(node, str) or (isinstance(node, dict) and node.get(TAG) == "string")
    return _text(node) if is_text else ""


def _leaf(name: str, value: Any) -> Any:
    match name:
        case "undefined":
            return None
        case "number":
            return float(value)
        case "bigint":
            return int(value)
        case "date":
            return _date(value)
        case "string":
            return _text({"value": value})
        case "regexp":
            return RegExp(_text(value[0]), value[1])
        case "blob":
            data = base64.b64decode(value["bytes"]["value"])
            return Blob(data, value["type"], value.get("name"))
    data = base64.b64decode(value)
    return data if name == "Uint8Array" else TypedArray(name, data)


_CONTAINERS = {"map", "set", "object", "error", "sparse", "graph", "ref"}


def _keys(nodes: list[Any]) -> list[Any] | None:
    """The values, if a dict or a set can hold them and tell them apart: to Python, 1 is True."""
    keys = []
    for node in nodes:
        if isinstance(node, list | dict):
            if isinstance(node, list) or node.get(TAG, "object") in _CONTAINERS:
                return None
            node = _leaf(node[TAG], node.get("value"))
        keys.append(node)
    # A script can choose integers of one hash, and a set of those takes quadratic time to build.
    if len(keys) - len({hash(key) for key in keys}) > 32:
        return None
    return keys if len(set(keys)) == len(keys) else None


class _Reviver:
    """Works from a list instead of recursing, since a value may be deeper than Python's stack."""

    def __init__(self, undefined_members: bool) -> None:
        self._undefined_members = undefined_members
        # Containers whose members are still nodes, each with the table of its graph.
        self._todo: list[tuple[Any, list[Any]]] = []
        self._pairs: list[Pairs] = []

    def revive(self, root: Any) -> Any:
        result = self._create(root, [])
        while self._todo:
            container, table = self._todo.pop()
            if not self._undefined_members and type(container) is dict:
                for key in [key for key, node in container.items() if node == {TAG: "undefined"}]:
                    del container[key]
            for key in self._places(container):
                if isinstance(container[key], list | dict):
                    container[key] = self._create(container[key], table)
        for pairs in self._pairs:
            pairs[:] = [(key, member) for key, member in pairs]
        return result

    @staticmethod
    def _places(container: Any) -> Iterator[Any]:
        return iter(container if isinstance(container, dict) else range(len(container)))

    def _later(self, container: Any, table: list[Any]) -> Any:
        self._todo.append((container, table))
        return container

    def _create(self, node: Any, table: list[Any]) -> Any:
        if not isinstance(node, list | dict):
            return node
        if isinstance(node, list) or TAG not in node:
            return self._later(node, table)
        value: Any = node.get("value")
        match node[TAG]:
            case "ref":
                return table[value]
            case "graph":
                entries: list[Any] = []
                entries.extend([self._create(entry, entries) for entry in value])
                return entries[0]
            case "object":
                return self._later({_text(key): member for key, member in value}, table)
            case "map":
                keys = _keys([key for key, _ in value])
                if keys is not None:
                    return self._later(Map(zip(keys, (m for _, m in value), strict=True)), table)
                self._pairs.append(Pairs(value))
                return self._later(self._pairs[-1], table)
            case "set":
                keys = _keys(value)
                return self._later(Members(value), table) if keys is None else set(keys)
            case "error":
                name, message = _label(value.pop("name", "")), _label(value.pop("message", ""))
                return JsError(name, message, self._later(value, table))
            case "sparse":
                elements = [None] * value[0]
                for index, element in zip(value[1::2], value[2::2], strict=True):
                    elements[index] = element
                return self._later(elements, table)
        return _leaf(node[TAG], value)


def decode(text: str, *, undefined_members: bool = True) -> Any:
    """Without `undefined_members`, an object lacks those members, which are otherwise None."""
    data = parse(text)
    return _Reviver(undefined_members).revive(data) if '"$runsdk"' in text else data
