"""Makes the parallel tool calls of one message run in the order in which the model gave them."""

import asyncio
import contextlib
import itertools
import threading
from collections.abc import AsyncIterator, Hashable, Iterable
from concurrent.futures import Future

# A framework may never start a call, as when a middleware answers it. So the later calls wait only
# this long for an earlier call to arrive.
_ARRIVAL_SECONDS = 2
# A message whose last call never arrives is kept until this many newer messages push it out.
_MOST_MESSAGES = 10_000


class _Place:
    """The place of one call. The calls of a message may each have a thread and a loop."""

    def __init__(self) -> None:
        self.arrived: Future[None] = Future()
        self.left: Future[None] = Future()
        # A waiter that is cancelled then cannot cancel these futures for the other waiters.
        self.arrived.set_running_or_notify_cancel()
        self.left.set_running_or_notify_cancel()


class CallOrder:
    """`message` is any key that the calls of one message share, and that no other calls have."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._messages: dict[Hashable, dict[Hashable, _Place]] = {}

    def expect(self, message: Hashable, calls: Iterable[Hashable]) -> None:
        """Puts the calls in line, behind the calls that are already expected."""
        with self._lock:
            self._places_of(message, calls)

    def leave(self, message: Hashable, call: Hashable) -> None:
        """Lets the later calls go on without this call."""
        with self._lock:
            places = self._messages.get(message, {})
            if call in places:
                _settle(places[call].arrived, places[call].left)
            if all(place.left.done() for place in places.values()):
                self._messages.pop(message, None)

    @contextlib.asynccontextmanager
    async def turn(self, message: Hashable, call: Hashable) -> AsyncIterator[None]:
        """Waits until the earlier calls have left. A call that was not expected goes last."""
        with self._lock:
            places = self._places_of(message, [call])
            own = places[call]
            _settle(own.arrived)
            earlier = list(itertools.takewhile(lambda one: one[0] != call, places.items()))
        try:
            for other, place in earlier:
                try:
                    await asyncio.wait_for(asyncio.wrap_future(place.arrived), _ARRIVAL_SECONDS)
                except TimeoutError:
                    self.leave(message, other)
                else:
                    await asyncio.wrap_future(place.left)
            yield
        finally:
            with self._lock:
                _settle(own.left)
            self.leave(message, call)

    def _places_of(self, message: Hashable, calls: Iterable[Hashable]) -> dict[Hashable, _Place]:
        places = self._messages.setdefault(message, {})
        places.update({call: _Place() for call in calls if call not in places})
        if len(self._messages) > _MOST_MESSAGES:
            del self._messages[next(iter(self._messages))]
        return places


def _settle(*futures: Future[None]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)
