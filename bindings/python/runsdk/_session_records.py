"""What a runtime reports of sessions. See docs/sessions.md."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Variable:
    """Describes a variable of a session, without its value."""

    name: str
    type: str
    """In TypeScript's notation, as read from a sample of the value."""
    length: int | None = None
    """The number of elements of an array, a Map or a Set, or of characters of a string."""
    bytes: int | None = None
    """About how much data the value holds. Only `describe_session` sets it."""


@dataclass(frozen=True)
class SessionOutcome:
    """What a run did to the variables of its session."""

    name: str
    script: int
    """The script's number in the session, from 1."""
    change: Literal["pending", "kept", "unchanged", "superseded", "dropped"]
    variables: list[Variable]
    """If the change is "kept", the variables that the script declared or created."""
    expired: bool
    """True if the session's variables had expired, so that this script started with none."""


@dataclass(frozen=True)
class SessionSummary:
    id: str
    """Sessions are listed in the order of their ids, which have no other meaning."""
    name: str
    scope: str
    principal: str
    scripts: int
    """How many scripts the session has started."""
    used_at: dt.datetime


@dataclass(frozen=True)
class SessionWrite:
    """A write that a session remembers, because the run that made it has not completed."""

    run_id: str
    call: int
    """The call's index in that run."""
    function: str
    state: Literal["done", "unknown", "waiting"]
    request_id: str | None = None
    """The open request that settles the write, if there is one."""


@dataclass(frozen=True)
class SessionInfo(SessionSummary):
    bytes: int
    """What counts towards the session limit `bytes`."""
    labels: list[str]
    variables: list[Variable]
    writes: list[SessionWrite]
    last_run_id: str | None = None
    """The last run whose variables were kept, or None if the session has no variables."""
