"""Keeps a runtime connected to the core: opens the link, reopens it after a fork, and closes it."""

import atexit
import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack, cast

from ._attempt import Hooks
from ._connection import Connection
from ._crossing import Crossing, crossing_for
from ._decode import decode
from ._encode import encode_options
from ._errors import RunsdkError
from ._functions import FunctionTable
from ._manual_clock import ManualClock
from ._options import Policy, RuntimeOptions


def policy_spec(policy: Policy) -> object:
    if isinstance(policy, str | os.PathLike):
        return {"file": os.path.abspath(policy)}
    return "callback" if callable(policy) else {"data": policy}


def as_callback(hook: object) -> object:
    """A function cannot cross to the core, so "callback" stands for it."""
    return "callback" if callable(hook) else hook


class Lifecycle:
    """Holds the options, functions and policy of a runtime, from which it can connect again."""

    def __init__(self, **options: Unpack[RuntimeOptions]) -> None:
        self._decimals = options.pop("decimals", "number")
        if self._decimals not in ("number", "string"):
            raise RunsdkError("INVALID_OPTION", 'decimals must be "number" or "string"')
        self._table = FunctionTable(options.pop("functions", None), self._decimals)
        self._clock = options.pop("clock", None)
        if not isinstance(self._clock, ManualClock | None):
            raise RunsdkError("INVALID_OPTION", "clock must be a ManualClock")
        policy = options.pop("policy", None)
        self._hooks = Hooks(
            None, options.pop("reviewer", None), options.pop("load_module", None), self._decimals
        )
        self._options: dict[str, Any] = {
            **options,
            "policy": None if policy is None else policy_spec(policy),
            "reviewer": as_callback(self._hooks.reviewer),
            "load_module": as_callback(self._hooks.load_module),
        }
        store = str(options.get("store") or "")
        self._in_memory = store == ":memory:"
        # A child that was forked may have another working directory by the time that it connects.
        if store and not self._in_memory and "://" not in store:
            self._options["store"] = os.path.abspath(self._options["store"])
        if options.get("config"):
            self._options["config"] = os.path.abspath(self._options["config"])
        if options.get("packages"):
            self._options["packages_from"] = os.path.abspath(options.get("packages_from") or ".")
        self._lock = threading.Lock()
        self._link: Connection | None = None
        self._refusal: str | None = None
        self._policy_file: str | None = None
        # What `add` has told the core, in order, since a later function may replace an earlier one.
        self._added: list[str] = []
        self._mcp: list[dict[str, Any]] = []
        with _open_lock, self._connection() as link:
            if policy is not None:
                self._keep_policy(link, policy)
            _open.add(self)
        if self._clock is not None:
            self._clock._followers.add(self._jump_clock)

    @property
    def _has_store(self) -> bool:
        return bool(self._options.get("store"))

    def _crossing_for(self, run: Mapping[str, Any]) -> Crossing:
        return crossing_for(run, self._options.get("limits") or {})

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._lock:
            if self._refusal is not None:
                raise RunsdkError("RUNTIME_CLOSED", self._refusal)
            if self._link is None:
                self._options["clock"] = self._clock and self._clock._ms
                options = encode_options({**self._options, "functions": self._table.specs})
                self._link = Connection(options, self._options.get("max_threads") or 256)
                for text in self._added:
                    self._link.bridge.do("add", text)
                for given in self._mcp:
                    text = encode_options({**given, "required": False})
                    self._link.start("connectMcp", f"[{text}]").result.result()
            yield self._link

    async def _jump_clock(self, ms: int) -> int | None:
        with self._connection() as link:
            operation = link.start("jumpClock", f"[{ms}]")
        return cast("int | None", decode((await link.wait(operation)).body))

    def _keep_policy(self, link: Connection, policy: Policy) -> None:
        """Saves the policy, so that a fork keeps it even if its file has changed by then."""
        self._policy_file = None
        if isinstance(policy, str | os.PathLike):
            self._policy_file = os.path.abspath(policy)
        if callable(policy):
            self._hooks.policy, self._options["policy"] = policy, "callback"
        else:
            self._options["policy"] = {"data": decode(link.bridge.do("policyData", "null"))}

    def _before_fork(self) -> None:
        """Closes an idle link, because neither threads nor SQLite's locks survive a fork.

        A link that keeps a store or sessions in memory stays open, since closing would lose them.
        """
        self._lock.acquire()
        if (link := self._link) is None or self._in_memory:
            return
        if link.idle and (self._has_store or not link.may_have_sessions):
            link.close(abandon=True)
            self._link = None

    def _after_fork_in_child(self) -> None:
        if self._link is not None:
            self._link = None
            if self._in_memory:
                self._refusal = "this process was forked, and the parent has the store in memory"
            elif self._has_store:
                self._refusal = "this process was forked while the runtime was using its store"
        self._lock.release()

    def _close(self, *, abandon: bool) -> None:
        if self._clock is not None:
            self._clock._followers.discard(self._jump_clock)
        with self._lock:
            link, self._link, self._refusal = self._link, None, "the runtime is closed"
        with _open_lock:
            _open.discard(self)
        if link is not None:
            link.close(abandon=abandon)


_open: set[Lifecycle] = set()
# Held across a fork, so that the same runtimes are seen before and after it.
_open_lock = threading.Lock()


@atexit.register
def _close_all() -> None:
    for runtime in list(_open):
        runtime._close(abandon=True)


def _before_fork() -> None:
    _open_lock.acquire()
    for runtime in _open:
        runtime._before_fork()


def _after_fork(finish: Callable[[Lifecycle], None]) -> None:
    for runtime in _open:
        finish(runtime)
    _open_lock.release()


# Windows has no fork.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(lambda runtime: runtime._lock.release()),
        after_in_child=lambda: _after_fork(Lifecycle._after_fork_in_child),
    )
