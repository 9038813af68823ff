"""Parses JSON that the core has checked, however deep it is."""

import json
import re
from typing import Any

MAX_SAFE_INTEGER = 2**53 - 1

_TOKEN = re.compile(r'[\[\]{}]|"[^"\\]*(?:\\.[^"\\]*)*"|[^\[\]{},:"]+')


def _integer(digits: str) -> int | float:
    # A script's number is a double, however many digits it is written with.
    number = int(digits)
    return number if abs(number) <= MAX_SAFE_INTEGER else float(digits)


_loads = json.JSONDecoder(parse_int=_integer).decode


def _parse_without_recursion(text: str) -> Any:
    # The items so far of each open container. Those of an object are keys and values in turn.
    stack: list[list[Any]] = [[]]
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in "[{":
            stack.append([])
        elif token in "]}":
            items = stack.pop()
            pairs = zip(items[::2], items[1::2], strict=False)
            stack[-1].append(items if token == "]" else dict(pairs))
        else:
            stack[-1].append(_loads(token))
    return stack[0][0]


def parse(text: str) -> Any:
    try:
        return _loads(text)
    except RecursionError:
        return _parse_without_recursion(text)
