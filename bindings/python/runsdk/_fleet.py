"""The methods of a runtime that keep stored runs going: workers, deploys, forks and counters."""

import datetime as dt
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from ._blocking import blocking
from ._decode import decode
from ._encode import encode_options
from ._lifecycle import as_callback
from ._operations import Ended, Operations
from ._options import Selection
from ._outcome import Failure, Outcome, build
from ._reports import ReplayReport
from ._worker import Worker, WorkOptions

RunState = Literal["running", "paused", "set_aside", "completed", "failed"]


@dataclass(frozen=True)
class WorkReport:
    resumed: int
    told: int
    pruned: int
    errors: int


@dataclass(frozen=True)
class PendingCount:
    """Enough to tell whether the requests that wait have changed."""

    requests: int
    approvals: int
    newest: str


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    application: str
    scope: str
    state: RunState
    started_at: dt.datetime
    due_at: dt.datetime | None = None
    """When a worker is to take it up, unless something else happens first."""
    ended_at: dt.datetime | None = None
    error: Failure | None = None
    """Why it was set aside."""


@dataclass(frozen=True)
class ResealReport:
    resealed: int
    unreadable: int
    """Damaged, or sealed with a key that the runtime lacks."""


@dataclass(frozen=True)
class Latency:
    count: int
    sum_ms: float
    p50_ms: float
    p99_ms: float
    max_ms: float


@dataclass(frozen=True)
class Stats:
    runs_started: int
    runs_completed: int
    runs_failed: int
    pauses: int
    interruptions: int
    overloads: int
    store_writes: int
    store_commits: int
    store_failures: int
    attempts: int
    queued: int
    tasks_running: int
    tasks_standby: int
    tasks_parked: int
    attempt_latency: Latency
    queue_latency: Latency
    call_latency: Latency
    append_latency: Latency


class Fleet(Operations):
    async def work(self, **options: Unpack[WorkOptions]) -> WorkReport:
        """Resumes the stored runs of this application as they fall due, until the runtime closes.

        If its task is cancelled, it takes nothing more and ends when what it has taken has.
        """
        return await self._work("work", options)

    async def tick(self, **options: Unpack[WorkOptions]) -> WorkReport:
        """One round of `work`, for what is due now. It ends when its attempts and handlers have."""
        return await self._work("tick", options)

    async def _work(self, method: str, options: WorkOptions) -> WorkReport:
        def answer_prepare(step: int, given: dict[str, Any]) -> Awaitable[Ended]:
            return self._attempt("answerPrepare", lambda _: [str(step)], given)

        spec = encode_options({name: as_callback(given) for name, given in options.items()})
        with self._connection() as link:
            operation = link.start(method, f"[{spec}]", Worker(link, options, answer_prepare))
        return build(WorkReport, decode((await link.wait(operation))[1]))

    async def drain(self, timeout_ms: int) -> bool:
        """Stops the workers, refuses new runs, and gives whether all had ended in time."""
        return await self._call(bool, "drain", drain_ms=timeout_ms)

    async def runs(
        self,
        *,
        run_id: str | None = None,
        application: str | None = None,
        scope: str | None = None,
        idempotency_key: str | None = None,
        state: RunState | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> list[RunSummary]:
        """By default the oldest first. `after` is the id of the last one seen."""
        names = {"run_id": run_id, "application": application, "idempotency_key": idempotency_key}
        return await self._call(
            list[RunSummary],
            "runs",
            **names,
            scope=scope,
            state=state,
            limit=limit,
            after=after,
            newest_first=newest_first,
        )

    async def count_pending(self, *, scope: str | None = None) -> PendingCount:
        return await self._call(PendingCount, "countPending", scope=scope)

    async def dry_run(
        self,
        *,
        run_id: str | None = None,
        continuation: str | None = None,
        scope: str | None = None,
        context: Any = None,
        **selection: Unpack[Selection],
    ) -> ReplayReport:
        """Tells whether `resume` would get to where the run stands. It changes nothing.

        It checks the arguments of the open calls, and their validators get `context`.
        """
        checkpoint = encode_options({"run_id": run_id, "continuation": continuation})
        options = {**selection, "scope": scope, "context": context}
        ended = await self._untraced("dryRun", lambda _: [checkpoint], options)
        return build(ReplayReport, ended.data)

    async def fork(
        self,
        *,
        run_id: str | None = None,
        continuation: str | None = None,
        scope: str | None = None,
        pause: int | None = None,
    ) -> Outcome:
        """Makes a new run that stands where this one paused, and in which nothing is approved."""
        checkpoint = encode_options({"run_id": run_id, "continuation": continuation})
        return await self._call(Outcome, "fork", checkpoint, scope=scope, pause=pause)

    async def prune(self, *, older_than_ms: int, application: str | None = None) -> int:
        """Removes runs that ended that long ago, but not their receipts, and gives how many."""
        return await self._call(int, "prune", older_than_ms=older_than_ms, application=application)

    async def reseal(self) -> ResealReport:
        """Seals all that the store holds with the first of `keys`, so that the others can go."""
        return await self._call(ResealReport, "reseal")

    async def stats(self) -> Stats:
        return await self._call(Stats, "stats")

    work_sync = blocking(work)
    tick_sync = blocking(tick)
    drain_sync = blocking(drain)
    runs_sync = blocking(runs)
    count_pending_sync = blocking(count_pending)
    dry_run_sync = blocking(dry_run)
    fork_sync = blocking(fork)
    prune_sync = blocking(prune)
    reseal_sync = blocking(reseal)
    stats_sync = blocking(stats)
