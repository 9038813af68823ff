import asyncio
import contextlib
import datetime as dt
import threading
from collections.abc import Awaitable, Callable

from ._blocking import blocking
from ._errors import RunsdkError

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MILLISECOND = dt.timedelta(milliseconds=1)
_LATEST_MS = (dt.datetime.max.replace(tzinfo=dt.UTC) - _EPOCH) // _MILLISECOND


class ManualClock:
    """A clock that stands still until a test moves it.

    Give it as the option `clock` of any number of runtimes.
    """

    def __init__(self, start: dt.datetime | None = None) -> None:
        """By default it starts at the system's time."""
        start = dt.datetime.now(dt.UTC) if start is None else start
        if not isinstance(start, dt.datetime) or start.utcoffset() is None:
            raise RunsdkError(
                "INVALID_OPTION", "a clock's start must be a datetime object, with a time zone"
            )
        self._ms = self._end_ms = (start - _EPOCH) // _MILLISECOND
        self._lock = threading.Lock()
        # Each sets the time of one runtime. See Bridge::JumpClock.
        self._followers: set[Callable[[int], Awaitable[int | None]]] = set()

    def now(self) -> dt.datetime:
        return _EPOCH + self._ms * _MILLISECOND

    async def advance(self, by: float | dt.timedelta) -> None:
        """Moves the clock forward by a timedelta or a number of milliseconds.

        It stops at each timer and expiry on the way. Before each step and after the last, it waits
        until the scripts and the workers have done what they can. It waits at most a second for a
        host function or a handler. Calls that overlap add up.
        """
        ms = by // _MILLISECOND if isinstance(by, dt.timedelta) else by
        if isinstance(ms, float) and ms.is_integer():
            ms = int(ms)
        with self._lock:
            if type(ms) is not int or not 0 <= ms <= _LATEST_MS - self._end_ms:
                problem = "moves only forward, by whole milliseconds, and only to a valid date"
                raise RunsdkError("INVALID_OPTION", f"a clock {problem}")
            self._end_ms = end = self._end_ms + ms
        try:
            await self._step_to(end)
        except BaseException:
            # The next call must not make up for what a cancelled one has left.
            with self._lock:
                self._end_ms = max(self._ms, self._end_ms - ms)
            raise

    advance_sync = blocking(advance)

    async def _step_to(self, end: int) -> None:
        while True:
            time = self._ms
            # Twice, since a run may leave work in the store for a worker that has already looked.
            await self._catch_up(time)
            awaited = await self._catch_up(time)
            if time >= end:
                return
            with self._lock:
                self._ms = max(self._ms, time + 1, min([*awaited, end]))

    async def _catch_up(self, time: int) -> list[int]:
        """Returns the next time that each runtime waits for."""
        awaited = []

        async def jump(follower: Callable[[int], Awaitable[int | None]]) -> None:
            # Another thread may be closing the runtime.
            with contextlib.suppress(RunsdkError):
                if (next_time := await follower(time)) is not None:
                    awaited.append(next_time)

        await asyncio.gather(*map(jump, self._followers.copy()))
        return awaited
