import contextvars
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ._crossing import Crossing
from ._errors import RunsdkError
from ._outcome import Approvers


@dataclass(frozen=True)
class Verdict:
    """What a rule returns. True also asks and False also allows; any other value denies."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""
    expires_in_ms: int | None = None
    summary: str = ""
    approvers: Approvers | None = None
    human_only: bool = False
    """Only a person may decide, not the reviewer. Setting `approvers` implies this."""


class Call:
    """Describes a call and the run that makes it. A script cannot set any of these fields.

    A host function receives its Call in any parameter that is annotated with this class.
    """

    def __init__(
        self, info: dict[str, Any], context: Any, ask: Callable[[dict[str, Any]], Any]
    ) -> None:
        self.run_id: str = info["runId"]
        self.index: int = info["index"]
        self.function: str = info["function"]
        self.effect: Literal["read", "write", "destructive"] = info["effect"]
        self.principal: str = info["principal"]
        self.roles: list[str] = info["roles"]
        self.labels: list[str] = info["labels"]
        """The labels of everything that the run has received so far."""
        self.scope: str = info["scope"]
        self.metadata: Any = info["metadata"]
        self.time_zone: str = info["timeZone"]
        """The run's IANA time zone."""
        self.idempotency_key: str = info["idempotencyKey"]
        """A key that is the same each time this call is tried, in any process."""
        self.context = context
        self.cancelled = threading.Event()
        """Set when the result is no longer wanted. A coroutine's task is then cancelled too."""
        self._ask = ask
        self._step = 0
        self._checked_before: bool = info.get("checkedBefore", False)
        self._journal_format: int | None = info.get("format")
        self._value_bytes: int = info["valueBytes"]
        self._revision: int = info.get("revision", 0)

    def _crossing(self) -> Crossing:
        """For one value that goes to the call's script."""
        names_tuples = self._journal_format != 1
        return Crossing(
            self.time_zone, self._value_bytes, self.cancelled, names_tuples=names_tuples
        )

    def require_auth(self, provider: str, url: str = "", reason: str = "") -> None:
        """Pauses the run until someone has logged in.

        After the decision, the host function is called again from its start, and this method then
        returns. So call it before any effect, as in `while not token(): call.require_auth(...)`.
        """
        self._ask({"provider": provider, "url": url, "reason": reason})

    def ask(self, question: str, details: Any = None) -> Any:
        """Pauses the run for an answer, in the same way as `require_auth`, and returns it."""
        return self._ask({"question": question} | ({} if details is None else {"details": details}))

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        """Reports progress as an event. After the first 100, at most 10 a second are passed on."""
        text = message.encode(errors="replace").decode()
        self._ask({"progress": {"done": done, "total": total, "message": text}})

    def add_label(self, label: str) -> None:
        """Adds a label to this call's result or error."""
        self._ask({"label": label})

    def authorization(self) -> str:
        """Returns a signed JWT that says who authorized this call. It needs a store."""
        return str(self._ask({"authorization": True}))


CURRENT: contextvars.ContextVar[Call] = contextvars.ContextVar("runsdk.call")


def current_call() -> Call:
    """Returns the call that the current host function, validator or rule is handling."""
    call = CURRENT.get(None)
    if call is None:
        raise RunsdkError("INVALID_OPTION", "current_call() works only inside a host function")
    return call
