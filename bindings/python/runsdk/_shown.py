"""Checked arguments as policies and approvers see them: all that the function will get."""

import dataclasses
import datetime as dt
import weakref
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

import pydantic

from ._decimals import Decimals, number_of
from ._encode import encode
from ._errors import RunsdkError
from ._values import UNDEFINED

SPELLINGS: weakref.WeakKeyDictionary[type, Mapping[str, str]] = weakref.WeakKeyDictionary()
"""For each model and dataclass, the keys of the fields that a script knows by an alias."""

_SECRETS = (pydantic.SecretStr, pydantic.SecretBytes)


class Fields(dict[str, Any]):
    """The fields of a TypedDict or a tool, with their aliases and which of them are defaults."""

    def __init__(
        self,
        members: Any = (),
        *,
        spelling: Mapping[str, str] | None = None,
        defaults: Collection[str] = (),
    ) -> None:
        super().__init__(members)
        self.spelling = spelling or {}
        self.defaults = defaults


def fields_of(value: object) -> Fields | None:
    """The fields of a model or a dataclass, even the ones that it would hide when it is dumped."""
    if isinstance(value, Fields):
        return value
    if isinstance(value, pydantic.BaseModel):
        names = type(value).model_fields
        members = {name: member for name, member in vars(value).items() if name in names}
        defaults = members.keys() - value.model_fields_set
        members |= value.model_extra or {}
        return Fields(members, spelling=SPELLINGS.get(type(value)), defaults=defaults)
    if dataclasses.is_dataclass(value) and type(value).__module__ != "runsdk._values":
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return Fields(members, spelling=SPELLINGS.get(type(value)))
    return None


@dataclasses.dataclass(frozen=True)
class Shown:
    decimals: Decimals
    with_secrets: bool = True

    def text(self, value: object, where: str) -> str:
        return encode(value, where, view=self._view)

    def default(self, value: object) -> object:
        """A default is left out if it is None, is no data, or holds a secret."""
        try:
            Shown(self.decimals, with_secrets=False).text(value, "")
        except RunsdkError:
            return UNDEFINED
        return UNDEFINED if value is None else value

    def _view(self, value: object) -> object:
        match value:
            case Decimal():
                number = number_of(value) if self.decimals == "number" else None
                return str(value) if number is None else number
            case dt.datetime() if value.utcoffset() is None:
                return value.isoformat()
            case pydantic.RootModel():
                return self._view(value.root)
        if isinstance(value, _SECRETS) and self.with_secrets:
            return value.get_secret_value()
        if (fields := fields_of(value)) is None:
            return value
        return {
            fields.spelling.get(name, name): member
            for name, member in fields.items()
            if name not in fields.defaults or self.default(member) is not UNDEFINED
        }
