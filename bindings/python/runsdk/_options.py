"""The options, for type checkers. The core checks them at run time."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

from ._call import Call, Verdict
from ._decimals import Decimals
from ._functions import Functions
from ._manual_clock import ManualClock
from ._outcome import Event, Request

PolicyFunction = Callable[[Call, list[Any]], bool | Verdict | Awaitable[bool | Verdict]]
# The path of a TOML file, a mapping with the same content, or a function.
Policy = str | os.PathLike[str] | Mapping[str, Any] | PolicyFunction
# Can allow or deny a call that would otherwise wait for a person. If the reviewer says "ask",
# raises or takes too long, the person is asked.
Reviewer = Callable[[Call, Request], Verdict | Awaitable[Verdict]]
# Returns the source of a module, or None. It can use `current_call()`.
ModuleLoader = Callable[[str], str | Awaitable[str | None] | None]


class Limits(TypedDict, total=False):
    """What one run may use. docs/limits.md has the defaults, and the error for each limit."""

    cpu_ms: int
    wall_ms: int
    memory_bytes: int
    source_bytes: int
    value_bytes: int
    value_depth: int
    log_bytes: int
    calls: int
    concurrent_calls: int
    timers: int
    journal_bytes: int


class SessionLimits(TypedDict, total=False):
    """A session that passes one of these loses its variables. docs/sessions.md has the defaults."""

    scripts: int
    bytes: int
    cpu_ms: int
    idle_ms: int
    total_bytes: int


class PoolOptions(TypedDict, total=False):
    memory_bytes: int
    standby_tasks: int
    max_running: int
    max_queued: int
    max_parked: int
    max_parked_bytes: int
    park_ms: int
    tasks_per_zygote: int
    worker_path: str
    hardened: bool
    unsafe_allow_no_seccomp: bool


class RuntimeOptions(TypedDict, total=False):
    functions: Functions
    config: str | os.PathLike[str] | None
    """The path of a runsdk.toml, whose tables of capabilities become functions. For its
    MCP servers, call `connect_mcp`.
    """
    modules: Mapping[str, str]
    load_module: ModuleLoader | None
    packages: Sequence[str]
    """The npm packages that scripts may import, as installed or as `runsdk packages` left them."""
    packages_from: str | os.PathLike[str]
    """The folder from which `packages` are looked for. The default is the working directory."""
    allow_eval: bool
    decimals: Decimals
    """How a Decimal crosses to a script: as a "number", the default, or as a "string"."""
    store: str | os.PathLike[str] | None
    """The path of a SQLite file, created if missing, a postgresql:// URL, which needs `keys`, or
    ":memory:" for a store that lasts as long as the runtime.
    """
    store_connections: int
    migrate: bool
    keys: Sequence[bytes | str]
    """The keys that seal stored runs and continuations, newest first. Each is 32 bytes or 64
    hexadecimal digits.
    """
    policy: Policy | None
    reviewer: Reviewer | None
    reviewer_timeout_ms: int
    limits: Limits
    session_limits: SessionLimits
    lease_ms: int
    max_attempts: int
    retention_ms: int | None
    receipt_retention_ms: int | None
    totals_retention_ms: int | None
    application: str
    pause_after_ms: int
    grace_ms: int
    continuation_ttl_ms: int
    max_threads: int
    pool: PoolOptions
    clock: ManualClock
    """Replaces the system clock, for tests."""


class SecretOwner(TypedDict, total=False):
    """Says whose a secret is, so that `erase` can find it. A principal needs a scope."""

    scope: str
    principal: str


class Erasure(TypedDict, total=False):
    scope: Required[str]
    """The default scope of runs is the empty string."""
    principal: str
    run_id: str
    label: str
    """Removes only the principal's runs that have this label, each as by `run_id`."""
    run_ids: Sequence[str]
    """Removes only the principal's runs with these ids, and those that `label` selects."""
    by: Required[str]
    """Who asked for the erasure, for its receipt."""


class PruneOptions(TypedDict, total=False):
    older_than_ms: int | None
    """Removes the runs that ended at least this long ago."""
    receipts_older_than_ms: int | None
    """Blanks the details of the receipts that are at least this old."""
    totals_older_than_ms: int | None
    """Removes the totals of budgets that are at least this old, unless a budget counts them."""
    application: str
    scope: str
    principal: str


class FunctionChoice(TypedDict, total=False):
    functions: Functions
    allow: Sequence[str] | None
    """Limits the script to the functions that match a pattern: "orders.list", "orders.*" or "*"."""


class Selection(FunctionChoice, total=False):
    in_session: bool
    """The scripts will run in a session, so `instructions` says that variables persist."""


class CheckOptions(FunctionChoice, total=False):
    """Describes the run that a script is meant for. Each option means what it does for `run`."""

    globals: Mapping[str, Any]
    session: str | None
    scope: str
    principal: str


class _AttemptOptions(FunctionChoice, total=False):
    scope: str
    """The tenant that the run belongs to. A resume must give the same scope as the run."""
    context: Any
    """Host functions read this as `call.context`. It is never stored, so give it again on resume.
    """
    on_event: Callable[[Event], object] | None
    on_stop: Literal["cancel", "interrupt"]
    """With "interrupt", cancelling the asyncio task ends only the attempt, not the run."""


class ResumeOptions(_AttemptOptions, total=False):
    require_functions: bool
    """Applies when the script calls a function that the run started with and this attempt lacks.
    With True the attempt ends and the run can be resumed; with False only the call fails. The
    default is True, except for functions that `allow` leaves out.
    """


class StartOptions(_AttemptOptions, total=False):
    globals: Mapping[str, Any]
    principal: str
    roles: Sequence[str]
    labels: Sequence[str]
    """The labels that the run starts with: those of its input, and of what its author has read."""
    preview: bool
    """First runs the script with its writes only recorded, then pauses to ask about that plan."""
    session: str | None
    """The name of the run's session. The script sees the variables of its earlier scripts."""
    on_repeat: Literal["refuse", "reuse", "repeat"]
    """What to do about a write that an earlier script of the session made without completing."""
    check: bool | None
    """Checks the script first. A problem fails the run with TYPE_ERROR, before any call. It is off
    by default, except in a CodeTool.
    """
    metadata: Any
    limits: Limits
    time_zone: str
    locale: str


class ScriptRunOptions(StartOptions, total=False):
    idempotency_key: str | None
    retry_of: str | None
    """The id of an ended run that this run tries again, without repeating its writes."""


class RunOptions(ScriptRunOptions, total=False):
    input: Any
