"""The `calls` of a long run's outcome, which stay in the core until they are read.

bindings/bridge/message.h says why.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

# While the calls are unread, an outcome has the function that reads them under this key.
_READ = "_read_calls"


class _HasState:
    """Gives access to the attributes of a subclass that overrides `__dict__`."""


_state_of: Callable[[object], dict[str, Any]] = vars(_HasState)["__dict__"].__get__


def _with_calls(outcome: object) -> dict[str, Any]:
    state = _state_of(outcome)
    if (read := state.get(_READ)) is not None:
        state.setdefault("calls", read())
        state.pop(_READ, None)
    return state


class _CallsField:
    """Python asks it only while the outcome lacks the attribute."""

    def __get__(self, outcome: object, owner: type | None = None) -> Any:
        # The error also tells `dataclass` that the field has no default.
        if outcome is None or "calls" not in _with_calls(outcome):
            raise AttributeError("calls")
        return _state_of(outcome)["calls"]


class MayHaveUnreadCalls(_HasState):
    """Reads the calls before `vars`, `copy`, `pickle` or a serializer could miss them."""

    if not TYPE_CHECKING:
        calls = _CallsField()
        __dict__ = property(_with_calls)
        __getstate__ = _with_calls


def defer_calls(outcome: MayHaveUnreadCalls, read: Callable[[], list[Any]]) -> None:
    state = _state_of(outcome)
    del state["calls"]
    state[_READ] = read


def visit_calls(outcome: MayHaveUnreadCalls, visit: Callable[[Any], None]) -> None:
    """Visits each call of an outcome: now if its calls have been read, or else when they are."""
    state = _state_of(outcome)

    def visited(calls: list[Any]) -> list[Any]:
        for call in calls:
            visit(call)
        return calls

    if (read := state.get(_READ)) is None:
        visited(state["calls"])
    else:
        state[_READ] = lambda: visited(read())
