"""One workflow for each run. It decides only when to try: the store knows what has happened."""

import asyncio
import contextlib
import datetime as dt
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

Json = dict[str, Any]

HEARTBEAT_INTERVAL = dt.timedelta(seconds=1)

_HEARTBEAT_TIMEOUT = dt.timedelta(seconds=10)
_RETRY = RetryPolicy(maximum_interval=dt.timedelta(seconds=30))
# The run's own limits end an attempt, and its heartbeat tells of a worker that has died.
_ATTEMPT_TIMEOUT = dt.timedelta(days=1)
_STORE_TIMEOUT = dt.timedelta(seconds=30)
_DEFAULT_RECHECK_MS = 300_000


def _refusal(code: str, message: str) -> ApplicationError:
    return ApplicationError(message, type=code, non_retryable=True)


# Its sandbox would load the native library anew for each workflow.
@workflow.defn(name="runsdk.run", sandboxed=False)
class RunWorkflow:
    @workflow.init
    def __init__(self, start: Any) -> None:
        self._start: Json = {**start} if isinstance(start, dict) else {"source": start}
        self._recheck_ms = self._start.pop("recheckMs", _DEFAULT_RECHECK_MS)
        self._outcome: Json = {"status": "running"}
        self._request_ids: set[str] = set()
        self._attempt: workflow.ActivityHandle[Json] | None = None
        self._begun = 0
        self._ended = 0
        self._woken = False
        self._over = False

    @workflow.run
    async def run(self, start: Any) -> Json:
        """Returns the outcome of the run, whether it completed or failed."""
        try:
            if not isinstance(self._recheck_ms, int | float) or not 100 <= self._recheck_ms < 1e12:
                raise _refusal("INVALID_OPTION", "recheckMs must be a number, of at least 100")
            # Its firings look like retries, which must find the same run.
            if workflow.info().cron_schedule:
                raise _refusal("INVALID_OPTION", "use a Temporal Schedule, not a cron schedule")
            while await self._try_once():
                await self._sleep()
        except asyncio.CancelledError:
            await self._cancel()
            raise
        finally:
            self._over = True
        await workflow.wait_condition(workflow.all_handlers_finished)
        return self._outcome

    @workflow.update
    async def decide(self, decisions: Any = None) -> Json:
        """Records any number of decisions, and returns the outcome that follows."""
        decisions = [decisions] if isinstance(decisions, dict) else decisions or []
        if not isinstance(decisions, list) or not all(isinstance(d, dict) for d in decisions):
            raise _refusal("INVALID_DECISION", "a decision is an object with requestId and action")
        ids = {str(one.get("requestId", one.get("request_id"))) for one in decisions}
        if not ids or not ids <= self._request_ids:
            await self._await_attempt(max(self._begun, 1))
        if unknown := sorted(ids - self._request_ids):
            raise _refusal("UNKNOWN_REQUEST", f"there is no request {unknown[0][:100]} in this run")
        if decisions:
            try:
                await self._use_store("runsdk.decide", decisions=decisions)
            except ActivityError as error:
                raise error.cause or error from None
            self._woken = True
            await self._await_attempt(self._begun + 1)
        return self._outcome

    @workflow.signal
    def wake(self) -> None:
        """Makes the workflow check the store, after a decision or a cancellation made there."""
        self._woken = True

    @workflow.query
    def outcome(self) -> Json:
        """Returns the outcome of the last attempt."""
        return self._outcome

    def _job(self, **more: object) -> Json:
        return {"start": self._start, "key": workflow.info().first_execution_run_id, **more}

    async def _try_once(self) -> bool:
        """Gives whether the run has paused."""
        self._woken = False
        self._begun += 1
        self._attempt = workflow.start_activity(
            "runsdk.attempt",
            self._job(),
            start_to_close_timeout=_ATTEMPT_TIMEOUT,
            heartbeat_timeout=_HEARTBEAT_TIMEOUT,
            retry_policy=_RETRY,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        self._outcome = await asyncio.shield(self._attempt)
        self._ended = self._begun
        self._request_ids |= {request["id"] for request in self._outcome.get("requests", ())}
        self._start = {"runId": self._outcome["runId"], "scope": self._start.get("scope") or ""}
        return bool(self._outcome["status"] == "paused")

    async def _sleep(self) -> None:
        delay = dt.timedelta(milliseconds=self._recheck_ms)
        # A year past 9999 has a sign.
        if not (wake_at := self._outcome.get("wakeAt", "+")).startswith("+"):
            delay = min(delay, dt.datetime.fromisoformat(wake_at) - workflow.now())
        with contextlib.suppress(TimeoutError):
            timeout = max(delay, dt.timedelta(milliseconds=100))
            await workflow.wait_condition(lambda: self._woken, timeout=timeout)
        # An update waits for the next attempt, so the history is cut only when there is none.
        if workflow.info().is_continue_as_new_suggested() and workflow.all_handlers_finished():
            workflow.continue_as_new({**self._start, "recheckMs": self._recheck_ms})

    async def _await_attempt(self, number: int) -> None:
        await workflow.wait_condition(lambda: self._ended >= number or self._over)

    async def _use_store(self, activity: str, **more: object) -> None:
        await workflow.execute_activity(
            activity, self._job(**more), start_to_close_timeout=_STORE_TIMEOUT, retry_policy=_RETRY
        )

    async def _cancel(self) -> None:
        await self._use_store("runsdk.cancel")
        if self._attempt is None or self._attempt.done():
            return
        # The attempt may not have made its run yet.
        self._attempt.cancel()
        await asyncio.gather(self._attempt, return_exceptions=True)
        await self._use_store("runsdk.cancel")
