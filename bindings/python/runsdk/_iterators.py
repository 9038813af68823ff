"""The iterators that host functions have returned, which the core reads in batches."""

import asyncio
import contextlib
import contextvars
import threading
import time
from collections.abc import AsyncIterable, Callable, Iterable
from concurrent.futures import Future
from typing import Any

from ._call import Call
from ._errors import ScriptError, Suspended

_END = object()


def _running_future() -> Future[None]:
    """Nothing that waits for it can cancel it."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


class HostIterator:
    """One thread or task produces all the items, since a cursor or a cancel scope needs that.

    It runs in the context of the call that made it. Any thread or loop may pull and close it.
    """

    def __init__(self, call: Call, text_of: Callable[[Any], str]) -> None:
        self.call = call
        self._text_of = text_of
        self._lock = threading.RLock()
        # The texts of the items that the core has not had yet.
        self._ready: list[str] = []
        self._bytes = 0
        self._is_done = False
        self._error: BaseException | None = None
        self._wanted: dict[str, Any] | None = None
        self._deadline = 0.0
        self._full = _running_future()
        self._is_busy = False
        self._is_closing = False
        self._closed = _running_future()
        self._labels: list[dict[str, Any]] = []
        self._ask_in_step: Callable[[dict[str, Any]], Any] | None = None
        self._task: asyncio.Task[None] | None = None
        self._wake: Callable[[], object] = lambda: None
        call._ask = self._ask

    @property
    def on_thread(self) -> bool:
        return self._task is None

    @property
    def is_over(self) -> bool:
        return self._is_done and not self._ready

    def start_thread(self, make: Callable[[], Iterable[Any]]) -> None:
        demand = threading.Event()
        self._wake = demand.set
        work = contextvars.copy_context().run
        arguments = (self._produce, make, demand)
        threading.Thread(target=work, args=arguments, name="runsdk-iterator", daemon=True).start()

    def start_task(self, items: AsyncIterable[Any]) -> None:
        demand, loop = asyncio.Event(), asyncio.get_running_loop()
        self._wake = lambda: loop.call_soon_threadsafe(demand.set)
        self._task = loop.create_task(self._produce_async(items, demand))
        # Its loop may end, even before the task has begun.
        self._task.add_done_callback(lambda _: self._end(_lost()))

    async def pull(self, wanted: dict[str, Any], step: Call) -> str:
        """Returns the text of [whether it is done, the items]. Items come before an error."""
        if self._task is not None and not self._task.get_loop().is_running():
            self._fail(_lost())
        with self._lock:
            self.call.context, self._ask_in_step = step.context, step._ask
            for label in self._labels:
                step._ask(label)
            self._labels.clear()
            self._wanted, self._deadline = wanted, time.monotonic() + wanted["ms"] / 1000
            self._full = _running_future()
            full = asyncio.wrap_future(self._full)
            if self._wants_more():
                self._wake()
            else:
                self._report()
        try:
            # A stream may wait long for its next item, and the script should have the earlier ones.
            if wanted["mayWorkAhead"]:
                await asyncio.wait([full], timeout=wanted["ms"] / 1000)
            if not (wanted["mayWorkAhead"] and self._ready):
                await full
        finally:
            full.cancel()
            with self._lock:
                self._wanted = self._ask_in_step = None
        with self._lock:
            items, self._ready, self._bytes = self._ready, [], 0
            if not items and self._error is not None:
                raise self._error
            return f"[{'true' if self._is_done else 'false'},[{','.join(items)}]]"

    def close(self) -> Future[None]:
        """The future is done when the iterator is closed, or at once if a thread is inside it."""
        with self._lock:
            self._is_closing = True
            is_busy = self._is_busy
        if is_busy:
            self.call.cancelled.set()
        task = self._task
        with contextlib.suppress(RuntimeError):
            if task is not None and is_busy:
                task.get_loop().call_soon_threadsafe(task.cancel)
            self._wake()
        if is_busy if task is None else not task.get_loop().is_running():
            self._settle(None)
        return self._closed

    def _ask(self, request: dict[str, Any]) -> Any:
        """A generator keeps one Call for all its batches, and may use it between two of them."""
        with self._lock:
            if self._ask_in_step is not None:
                return self._ask_in_step(request)
            if "label" in request:
                self._labels.append(request)
            elif "progress" not in request:
                self._fail(_lost())
                raise Suspended
            return None

    def _produce(self, make: Callable[[], Iterable[Any]], demand: threading.Event) -> None:
        iterator: Any = None
        try:
            while self._is_open():
                demand.clear()
                if self._begin_item():
                    iterator = iter(make()) if iterator is None else iterator
                    self._offer(next(iterator, _END))
                elif self._is_open():
                    demand.wait()
        except BaseException as error:
            self._fail(error)
        try:
            getattr(iterator, "close", lambda: None)()
        except BaseException as error:
            self._settle(error)
        self._end(None)

    async def _produce_async(self, items: AsyncIterable[Any], demand: asyncio.Event) -> None:
        iterator: Any = None
        try:
            while self._is_open():
                demand.clear()
                if self._begin_item():
                    iterator = aiter(items) if iterator is None else iterator
                    self._offer(await anext(iterator, _END))
                elif self._is_open():
                    await demand.wait()
        except asyncio.CancelledError:
            self._fail(_lost())
        except (Exception, Suspended, SystemExit) as error:
            self._fail(error)
        try:
            if hasattr(iterator, "aclose"):
                await iterator.aclose()
        except Exception as error:
            self._settle(error)

    def _is_open(self) -> bool:
        return not (self._is_done or self._is_closing or self._error is not None)

    def _wants_more(self) -> bool:
        if (wanted := self._wanted) is None or not self._is_open():
            return False
        has_room = len(self._ready) < wanted["items"] and self._bytes < wanted["bytes"]
        return not self._ready or (has_room and time.monotonic() < self._deadline)

    def _begin_item(self) -> bool:
        with self._lock:
            self._is_busy = self._wants_more()
            if not self._is_busy:
                self._report()
            return self._is_busy

    def _offer(self, item: Any) -> None:
        text = None if item is _END else self._text_of(item)
        with self._lock:
            self._is_busy = False
            if text is None:
                self._is_done = True
            else:
                self._ready.append(text)
                self._bytes += len(text)

    def _fail(self, error: BaseException) -> None:
        with self._lock:
            self._is_busy = False
            if self._error is None and not self._is_done:
                self._error = error

    def _end(self, error: BaseException | None) -> None:
        if error is not None:
            self._fail(error)
        self._settle(None)
        self._report()

    def _report(self) -> None:
        with self._lock:
            if not self._full.done():
                self._full.set_result(None)

    def _settle(self, error: BaseException | None) -> None:
        with self._lock:
            if self._closed.done():
                return
            if error is None:
                self._closed.set_result(None)
            else:
                self._closed.set_exception(error)


def _lost() -> ScriptError:
    return ScriptError("ITERATOR_LOST", "it must start again")
