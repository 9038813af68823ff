"""The values of a script that Python has no type for."""

import enum
from dataclasses import dataclass, field
from typing import Any, Final

from pydantic_core import core_schema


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


@dataclass(frozen=True)
class Blob:
    """Bytes with a media type. A script gets a Blob, or a File if it has a name."""

    data: bytes
    type: str = ""
    name: str | None = None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        def read(given: object) -> object:
            return cls(given) if isinstance(given, bytes) else given

        return core_schema.no_info_before_validator_function(
            read, core_schema.is_instance_schema(cls)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, str]:
        return {"x-runsdk": "Blob"}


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
