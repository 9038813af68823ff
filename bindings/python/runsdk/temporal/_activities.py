"""What the workflow does to a run. Each may be repeated at any point, and repeats no effect."""

import asyncio
import contextlib
import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from .._attempt import MAY_CALL
from .._decode import decode
from .._encode import encode, encode_options
from .._errors import RunsdkError
from .._fleet import RunSummary
from .._held import read_held
from .._message import Message
from .._options import ResumeOptions
from .._runtime import Runtime
from ._workflow import HEARTBEAT_INTERVAL, Json

_START_FIELDS = {"source", "input", "globals", "principal", "roles", "scope", "metadata"}
_START_FIELDS |= {"limits", "preview", "timeZone", "locale", "session", "onRepeat", "check"}
# No later try could do better than these.
_MISUSE = {"INVALID_OPTION", "INVALID_VALUE", "NOT_SERIALIZABLE", "UNKNOWN_RUN"}
_MISUSE |= {"WRONG_SCOPE", "WRONG_APPLICATION"}
_BAD_DECISION = {"INVALID_DECISION", "STALE_DECISION", "NOT_AN_APPROVER", "UNKNOWN_REQUEST"}
# Temporal refuses a payload of 2 MB.
_MAX_OUTCOME_BYTES = 1_000_000
_WRITES_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Run:
    """Says whose run an attempt belongs to. `prepare` receives it."""

    workflow_id: str
    principal: str
    roles: list[str]
    scope: str
    metadata: Any


# Gives the `context` and the `functions` for an attempt. It runs on the worker's loop.
Prepare = Callable[[Run], ResumeOptions | Awaitable[ResumeOptions | None] | None]


@contextlib.contextmanager
def _as_failure(final: Collection[str]) -> Iterator[None]:
    try:
        yield
    except RunsdkError as error:
        raise ApplicationError(
            error.message, type=error.code, non_retryable=error.code in final
        ) from None


def _from_json(data: Any) -> Any:
    try:
        return decode(json.dumps(data, separators=(",", ":")))
    except Exception:
        raise RunsdkError("INVALID_VALUE", "a value has a `$runsdk` tag that is wrong") from None


def _for_history(message: Message) -> Json:
    """Temporal's history is not sealed, and `args` and `result` would put calls' data in it."""
    outcome: Json = json.loads(message.body)
    if message.calls is not None:
        outcome["calls"] = json.loads(message.calls.text())
    records = [outcome, *outcome["calls"]]
    for request in outcome.get("requests", ()):
        records += [request, *request["approvals"], *request.get("plan", {}).get("steps", ())]
    for record in records:
        for name in ("args", "result"):
            record.pop(name, None)
            record.get("held", {}).pop(name, None)
        read_held(record, json.loads)
    for name in ("logs", "calls", "value", "requests"):
        if name not in outcome or len(json.dumps(outcome)) <= _MAX_OUTCOME_BYTES:
            continue
        outcome.setdefault("omitted", []).append(name)
        left_out = outcome.pop(name)
        if name == "requests":
            outcome[name] = [{"id": one["id"], "kind": one["kind"]} for one in left_out]
    return outcome


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT_INTERVAL.total_seconds())


class Activities:
    """The activities, for a Temporal worker that you make: give it `all()` and `RunWorkflow`."""

    def __init__(self, runtime: Runtime, prepare: Prepare | None = None) -> None:
        if not runtime._has_store:
            raise RunsdkError("INVALID_OPTION", "Temporal needs a runtime with a store")
        self._runtime = runtime
        self._prepare = prepare

    def all(self) -> list[Callable[..., Any]]:
        return [self.attempt, self.decide, self.cancel]

    @activity.defn(name="runsdk.attempt")
    async def attempt(self, job: Json) -> Json:
        beating = asyncio.create_task(_beat())
        try:
            with _as_failure(_MISUSE):
                if activity.info().attempt > 1 and await self._is_out_of_time(job):
                    raise ApplicationError(
                        "the run is out of time", type="TIME_LIMIT", non_retryable=True
                    )
                outcome = _for_history(await self._attempt_until_cancelled(job))
                error = outcome.get("error")
                may_go_on = error and error["resumable"] and not await self._is_out_of_time(job)
        finally:
            beating.cancel()
        if error and (may_go_on or not outcome["runId"]):
            # A session that remembers too many writes refuses every later try too.
            is_final = error["code"] == "SIZE_LIMIT" and not outcome["runId"]
            raise ApplicationError(error["message"], type=error["code"], non_retryable=is_final)
        return outcome

    @activity.defn(name="runsdk.decide")
    async def decide(self, job: Json) -> None:
        with _as_failure(_MISUSE | _BAD_DECISION):
            scope = job["start"].get("scope") or ""
            await self._runtime.decide(_from_json(job["decisions"]), scope=scope)

    @activity.defn(name="runsdk.cancel")
    async def cancel(self, job: Json) -> None:
        with _as_failure(_MISUSE):
            for run in await self._runs_of(job):
                await self._runtime.cancel(run.run_id)

    async def _runs_of(self, job: Json) -> list[RunSummary]:
        """The workflow's run, if it has one yet."""
        start, runtime = job["start"], self._runtime
        scope = start.get("scope") or ""
        if "runId" in start:
            return await runtime.runs(run_id=start["runId"], scope=scope)
        application = runtime._options.get("application") or "default"
        return await runtime.runs(
            application=application, scope=scope, idempotency_key=f"temporal {job['key']}"
        )

    async def _is_out_of_time(self, job: Json) -> bool:
        """Only the application may resume a run that `wall_ms` has ended."""
        errors = (run.error for run in await self._runs_of(job) if run.state == "set_aside")
        return any(error and error.code == "TIME_LIMIT" for error in errors)

    async def _attempt_until_cancelled(self, job: Json) -> Message:
        """Temporal cancels an activity when its worker shuts down, or seems to have died.

        A write that was cut off then would become a question for a person, so it may finish first.
        """
        may_call = asyncio.Event()
        may_call.set()
        MAY_CALL.set(may_call)
        attempt = asyncio.create_task(self._attempt(job["start"], job["key"]))
        try:
            return await asyncio.shield(attempt)
        except asyncio.CancelledError:
            may_call.clear()
            await self._await_writes(job, attempt)
            raise
        finally:
            attempt.cancel()
            await asyncio.gather(attempt, return_exceptions=True)
            may_call.set()

    async def _await_writes(self, job: Json, attempt: asyncio.Task[Message]) -> None:
        """Returns when no write runs, and none has since the last look.

        The store knows of each write before it starts, also of those that a capability makes.
        """
        before = None
        while not attempt.done():
            # If the store cannot be read, the attempt soon ends by itself.
            with contextlib.suppress(RunsdkError):
                runs = [await self._runtime.get(r.run_id) for r in await self._runs_of(job)]
                writes = [c.status for r in runs for c in r.calls if c.effect not in (None, "read")]
                if writes == before and "running" not in writes:
                    return
                before = writes
            await asyncio.wait([attempt], timeout=_WRITES_POLL_SECONDS)

    async def _attempt(self, start: Json, key: str) -> Message:
        """Gives the message that has its outcome."""
        if unknown := start.keys() - ({"runId", "scope"} if "runId" in start else _START_FIELDS):
            raise RunsdkError("INVALID_OPTION", f"this input can have no field {min(unknown)}")
        given = {name: _from_json(value) for name, value in start.items()}
        fixed = {"scope": given.get("scope") or "", "on_stop": "interrupt"}
        options = {**await self._lent(given), **fixed}
        if "runId" in given:
            method, texts = "resume", [encode_options({"run_id": given["runId"]}), "[]"]
        else:
            method, texts = "run", [encode(given.pop("source", None), "source")]
            options.pop("require_functions", None)
            options = {**given, **options, "idempotency_key": f"temporal {key}"}
        return (await self._runtime._attempt(method, lambda _: texts, options)).message

    async def _lent(self, given: Json) -> Json:
        if self._prepare is None:
            return {}
        if "runId" in given:
            scope = given.get("scope") or ""
            given = vars(await self._runtime.describe(given["runId"], scope=scope))
        run = Run(
            workflow_id=activity.info().workflow_id or "",
            principal=given.get("principal") or "",
            roles=given.get("roles") or [],
            scope=given.get("scope") or "",
            metadata=given.get("metadata"),
        )
        try:
            prepared = self._prepare(run)
            return {**((await prepared if inspect.isawaitable(prepared) else prepared) or {})}
        except Exception:
            # Its text may hold secrets, which Temporal would keep in the clear.
            activity.logger.exception("`prepare` raised")
            raise RunsdkError("HOST_ERROR", "`prepare` raised; see the worker's log") from None
