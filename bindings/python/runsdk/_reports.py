"""Grants, revocations, and the answers of erasure, the check, and the audit and policy tools."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any, Literal

from ._outcome import Failure

_Kind = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Grant:
    id: str
    application: str
    scope: str
    principal: str
    function: str
    max_calls: int
    used_calls: int
    request_id: str
    by: list[str]
    created_at: dt.datetime
    run_id: str | None = None
    """The run that the grant covers, or None if it covers all runs of the principal."""
    args: dict[str, Any] | None = None
    expires_at: dt.datetime | None = None


@dataclass(frozen=True)
class Revocation:
    id: str
    everything: bool
    by: str
    reason: str
    created_at: dt.datetime
    principal: str | None = None
    scope: str | None = None
    function: str | None = None
    runs: int | None = None
    """The number of unfinished runs that match. Only `revoke` sets it, for a principal or scope."""


@dataclass(frozen=True)
class AuditProblem:
    kind: Literal["altered", "missing", "reordered"]
    receipt: int
    message: str


@dataclass(frozen=True)
class AuditReport:
    ok: bool
    receipts: int
    head: str
    key: str
    waiting: int = field(default=0, kw_only=True)
    """The number of receipts that are stored but not yet signed, and so were not checked."""
    problem: AuditProblem | None = None


@dataclass(frozen=True)
class ErasureReport:
    """How many of each thing `erase` removed."""

    runs: int
    sessions: int
    requests: int
    grants: int
    items: int
    """Items include the keys of `kv` and the records of apps."""
    secrets: int
    accounts: int
    receipts: int
    """The number of receipts whose details were blanked."""
    shared_items: int
    """The items that the principal wrote last, and that stay because others wrote them too."""
    unattributed: int
    """The rows of the whole store that stay because they do not record whose they are."""
    subject: str
    """The keyed hash by which the erasure's receipt names its subject."""


@dataclass(frozen=True)
class Problem:
    """Code that would be wrong if the script reached it. The position counts from 1."""

    line: int
    column: int
    message: str


@dataclass(frozen=True)
class CheckReport:
    problems: list[Problem]
    """In the order of the source. A syntax error is reported alone."""
    unchecked: str | None = None
    """If the checker failed or ran out of time, the reason. `problems` is then empty."""


@dataclass(frozen=True)
class ReplayReport:
    run_id: str
    matches: bool
    turns: int
    calls: int
    error: Failure | None = None


@dataclass(frozen=True)
class PolicyCall:
    """Everything that a policy can know about a call."""

    function: str
    arguments: dict[str, Any]
    effect: Literal["read", "write", "destructive"] = "write"
    principal: str = ""
    roles: list[str] | None = None
    scope: str = ""
    labels: list[str] | None = None


@dataclass(frozen=True)
class ExplanationItem:
    name: str
    line: int
    verdict: _Kind
    applies: bool
    why: str


@dataclass(frozen=True)
class Explanation:
    verdict: _Kind
    reason: str
    rules: list[ExplanationItem]
    budgets: list[ExplanationItem]


@dataclass(frozen=True)
class PolicyChange:
    receipt: int
    run_id: str
    call: PolicyCall
    before: _Kind
    after: _Kind
    reason: str


@dataclass(frozen=True)
class PolicyTest:
    calls: int
    changes: list[PolicyChange]


@dataclass(frozen=True)
class PolicyCheck:
    within: bool
    reason: str
    call: PolicyCall | None = None
