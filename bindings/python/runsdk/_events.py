import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from ._outcome import Event, Outcome

Observer = Callable[[Event], object]

# The loop holds its tasks only weakly, and a run goes on when its reader has left.
_running: set[asyncio.Task[Outcome]] = set()


class EventStream:
    """The events of a run, in order, for one reader.

    `outcome` is the asyncio task that produces them. If that task raises, so does the loop.
    """

    def __init__(
        self,
        start: Callable[[Observer], Coroutine[Any, Any, Outcome]],
        *,
        also: Observer | None = None,
        only_watches: bool = False,
    ) -> None:
        self._queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._also = also
        self._only_watches = only_watches
        self._left = False
        self.outcome = asyncio.get_running_loop().create_task(start(self._take))
        _running.add(self.outcome)
        self.outcome.add_done_callback(_running.discard)
        self.outcome.add_done_callback(lambda _: self._queue.put_nowait(None))

    async def _take(self, event: Event) -> None:
        if not self._left:
            self._queue.put_nowait(event)
        if self._also is not None and inspect.isawaitable(told := self._also(event)):
            await told

    async def __aiter__(self) -> AsyncIterator[Event]:
        try:
            while not self._left and (event := await self._queue.get()) is not None:
                yield event
            await self.outcome
        finally:
            self._left = True
            if self._only_watches:
                self.outcome.cancel()
