"""The values of a script that Python has no type for."""

import enum
from dataclasses import dataclass, field
from typing import Any, Final


class Undefined(enum.Enum):
    """Sends `undefined`. What a script sends as `undefined` arrives as None."""

    UNDEFINED = "undefined"


UNDEFINED: Final = Undefined.UNDEFINED


@dataclass(frozen=True)
class RegExp:
    source: str
    flags: str = ""


@dataclass(frozen=True)
class TypedArray:
    """An ArrayBuffer, a DataView, or a typed array other than Uint8Array, which is `bytes`."""

    type: str
    data: bytes


@dataclass(eq=False)
class JsError:
    """An Error as a value."""

    name: str = "Error"
    message: str = ""
    fields: dict[str, Any] = field(default_factory=dict)


class Map(dict[Any, Any]):
    """A Map: a dict that goes back as a Map even if all its keys are strings."""


class Pairs(list[tuple[Any, Any]]):
    """A Map whose keys a dict cannot hold, or cannot tell apart."""


class Members(list[Any]):
    """A Set whose members a set cannot hold, or cannot tell apart."""
