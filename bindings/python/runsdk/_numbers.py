"""Finds numbers that pydantic lets through but that would mislead a rule or a function."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import pydantic

from ._parse import MAX_SAFE_INTEGER


def _unsafe_numbers(value: Any) -> Iterator[int | float]:
    seen = set()
    todo = [value]
    while todo:
        part = todo.pop()
        if isinstance(part, int | float):
            if not abs(part) <= MAX_SAFE_INTEGER:
                yield part
        elif not isinstance(part, str) and id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, pydantic.BaseModel):
                todo.extend(getattr(part, name) for name in part.model_fields_set)
            elif dataclasses.is_dataclass(part):
                todo.extend(getattr(part, field.name, None) for field in dataclasses.fields(part))
            elif isinstance(part, dict | list | tuple | set | frozenset | deque):
                todo.extend(part.values() if isinstance(part, dict) else part)


def number_problem(given: Any, checked: Any) -> str | None:
    after = list(_unsafe_numbers(checked))
    if not after:
        return None
    before = list(_unsafe_numbers(given))
    # As text, since a script could make the hashes of integers collide.
    floats = {f"{int(n):x}" for n in before if isinstance(n, float) and math.isfinite(n)}
    integers = {f"{n:x}" for n in before if isinstance(n, int)}
    rounded = {float(n) for n in before if isinstance(n, int) and abs(n) < 1e308 and float(n) != n}
    for number in after:
        if isinstance(number, int):
            if f"{number:x}" in floats and f"{number:x}" not in integers:
                return "a number this large has lost digits; pass a BigInt"
        elif not math.isfinite(number):
            # NaN would pass under every `amount > limit`.
            return f"expected only finite numbers, got {number}"
        elif number in rounded:
            return "this BigInt does not fit a float"
    return None
