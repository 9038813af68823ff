"""Encodes the inputs of a compiled script as the pieces that `InputsOf` in bridge.cc reads.

Flat rows go together through one call of a JSON encoder, which is many times as fast as `encode`.
"""

import datetime as dt
import itertools
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pydantic_core

from ._decimals import Decimals
from ._encode import TAG, View, encode, has_surrogate, lower_leaf
from ._errors import RunsdkError
from ._parse import MAX_SAFE_INTEGER

# The exact types, since a subclass may cross in a way of its own.
_JSON = {str, int, float, bool, type(None)}
_LEAVES = _JSON | {Decimal, dt.date, dt.datetime, dt.time, uuid.UUID}
# So few inputs are not worth splitting further to find the plain ones among them.
_FEW = 8
# In a text that is translated so, each integer of 16 digits or more shows as _LONG_INTEGER.
_SHAPES = bytes.maketrans(b"123456789,[-", b"000000000:::")
_LONG_INTEGER = b":" + b"0" * 16


def _values_of(inputs: Sequence[Any]) -> Sequence[Any]:
    """Gives the members of the inputs if they are all dicts with plain keys, or else the inputs."""
    if set(map(type, inputs)) != {dict}:
        return inputs
    keys = set().union(*inputs)
    if TAG in keys or not set(map(type, keys)) <= {str}:
        return inputs
    return list(itertools.chain.from_iterable(map(dict.values, inputs)))


def _has_big_integer(values: Sequence[Any]) -> bool:
    return any(type(value) is int and abs(value) > MAX_SAFE_INTEGER for value in values)


class _Encoded(NamedTuple):
    """An input that was encoded as soon as its iterator gave it."""

    piece: str


class InputEncoder:
    """For runs with the same options. `new_view` gives the view for one value."""

    def __init__(
        self, decimals: Decimals, new_view: Callable[[], View], fields: Sequence[str] | None
    ) -> None:
        self._fields = fields
        self._decimals = decimals
        self._new_view = new_view
        view = new_view()
        self._dumps = json.JSONEncoder(
            ensure_ascii=False,
            check_circular=False,
            allow_nan=False,
            separators=(",", ":"),
            default=lambda leaf: lower_leaf(view(leaf), decimals),
        ).encode

    def text_of(self, input: object) -> str:
        row = self._only_fields(input)
        return encode(row, "input", decimals=self._decimals, view=self._new_view())

    def draw_all(self, inputs: Iterable[Any]) -> list[Any]:
        """An iterator may give one object again and again, with other contents each time."""
        if isinstance(inputs, list | tuple):
            return list(inputs)
        return [
            row.copy()
            if type(row) is dict and set(map(type, row.values())) <= _LEAVES
            else _Encoded(self._piece_of(row))
            for row in inputs
        ]

    def pieces_of(self, inputs: Sequence[Any]) -> str:
        """Gives the pieces, joined by commas."""
        return self._together(inputs) or self._in_halves(list(map(self._only_fields, inputs)))

    def _only_fields(self, input: object) -> object:
        """A formula cannot see a row's other members, so one that cannot cross must not fail it."""
        if self._fields is None or not isinstance(input, dict):
            return input
        return {name: input[name] for name in self._fields if name in input}

    def _piece_of(self, input: object) -> str:
        return input.piece if type(input) is _Encoded else json.dumps(self._text_or_problem(input))

    def _in_halves(self, inputs: Sequence[Any]) -> str:
        if (text := self._together(inputs)) is not None:
            return text
        if len(inputs) <= _FEW:
            return ",".join(map(self._piece_of, inputs))
        half = len(inputs) // 2
        return f"{self._in_halves(inputs[:half])},{self._in_halves(inputs[half:])}"

    def _together(self, inputs: Sequence[Any]) -> str | None:
        """Gives nothing unless JSON says the same of the inputs as `encode` would."""
        values = _values_of(inputs)
        types = set(map(type, values))
        try:
            # This encoder is the fastest. It refuses surrogates, and knows only its own rules.
            if types <= _JSON:
                data = pydantic_core.to_json(inputs, inf_nan_mode="constants")
                is_suspect = b"NaN" in data or b"Infinity" in data
                if not is_suspect and _LONG_INTEGER not in data.translate(_SHAPES):
                    return data.decode()
            if not types <= _LEAVES or _has_big_integer(values):
                return None
            text = self._dumps(inputs)
        except Exception:
            # `encode` has a tag for what JSON lacks, or says which input is at fault.
            return None
        return None if has_surrogate(text) else text

    def _text_or_problem(self, input: object) -> object:
        try:
            return self.text_of(input)
        except RunsdkError as error:
            return {"code": error.code, "message": error.message.encode(errors="replace").decode()}
        except Exception:
            return {"code": "NOT_SERIALIZABLE", "message": "reading the input raised an exception"}
