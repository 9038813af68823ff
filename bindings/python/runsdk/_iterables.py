"""Reads iterables into lists, and gives up on those that could never fit in a value."""

import itertools
import json
import math
import threading
import time
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from ._errors import Unconvertible

_LARGEST_BATCH = 256
# The result of a write that ends soon after it was told to stop still counts.
_SECONDS_AFTER_CANCEL = 1


class Allowance:
    """The bytes that the iterables and arrays of one value may still take.

    Sizes are estimated from below and at little cost. The core measures the value exactly.
    """

    def __init__(self, value_bytes: int, cancelled: threading.Event | None) -> None:
        self._value_bytes = value_bytes
        self._left = value_bytes
        self._cancelled = cancelled
        self._deadline = math.inf

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            limit = f"the limit value_bytes ({self._value_bytes})"
            raise Unconvertible(f"has more items than fit in {limit}")

    def draw(self, iterable: Iterable[Any]) -> list[Any]:
        items: list[Any] = []
        source = filter(self._is_in_time, iterable)
        # The batches start small, since one item can be large.
        while batch := list(itertools.islice(source, min(len(items) + 1, _LARGEST_BATCH))):
            self.spend(self._size_of(batch))
            items += batch
        return items

    def _is_in_time(self, item: object) -> bool:
        """A slow iterator must not hold its thread for ever once its call has been cancelled."""
        if self._cancelled is not None and self._cancelled.is_set():
            self._deadline = min(self._deadline, time.monotonic() + _SECONDS_AFTER_CANCEL)
            if time.monotonic() > self._deadline:
                raise Unconvertible("was still being read after the call was cancelled")
        return True

    def _size_of(self, batch: list[Any]) -> int:
        try:
            text = json.dumps(
                batch,
                ensure_ascii=False,
                skipkeys=True,
                separators=(",", ":"),
                default=self._spend_on_object,
            )
        except (ValueError, RecursionError):
            # An item is cyclic, or too deep for this.
            return 2 * len(batch)
        return len(text) - 1

    def _spend_on_object(self, value: Any) -> int:
        """Counts what JSON has no form for by its own members, without reading any deeper."""
        if isinstance(value, bytes | bytearray):
            self.spend(len(value))
        elif isinstance(value, Mapping | Sequence | Set) and not isinstance(value, range):
            members = value.values() if isinstance(value, Mapping) else value
            self.spend(sum(map(_least_size, itertools.islice(members, _LARGEST_BATCH))))
        elif isinstance(fields := getattr(value, "__dict__", None), Mapping):
            public = ((key, one) for key, one in fields.items() if not key.startswith("_"))
            self.spend(sum(len(key) + 3 + _least_size(one) for key, one in public))
        return 0


def _least_size(member: object) -> int:
    return 2 + (len(member) if isinstance(member, str | bytes | list | dict) else 0)
