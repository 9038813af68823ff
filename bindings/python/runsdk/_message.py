"""What a message from the core holds. bindings/bridge/message.h describes the parts."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ._decode import decode
from ._exact_texts import keep_for_outcomes

if TYPE_CHECKING:
    from ._native import Calls


class Message(NamedTuple):
    head: str
    body: str
    calls: "Calls | None"

    def data(self) -> Any:
        """Decodes the body, for `build`."""
        data = decode(self.body)
        keep_for_outcomes(data, self.body)
        if self.calls is not None:
            data.get("outcome", data)["unreadCalls"] = self.calls
        return data
