"""Threads for plain host functions.

ThreadPoolExecutor will not do: the interpreter waits for its threads before a runtime has had the
chance to tell their functions to stop, and once the main thread has ended it takes no more work.
"""

import asyncio
import collections
import contextlib
import contextvars
import functools
import inspect
import queue
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any, NamedTuple


class _Job(NamedTuple):
    scope: str
    function: Callable[[], Any]
    future: Future[Any]

    def run(self) -> None:
        if not self.future.set_running_or_notify_cancel():
            return
        try:
            self.future.set_result(self.function())
        except StopIteration as error:
            # An asyncio future cannot hold this one, and would never be done.
            wrapped = RuntimeError("the function raised StopIteration")
            wrapped.__cause__ = error
            self.future.set_exception(wrapped)
        except BaseException as error:
            self.future.set_exception(error)


class Threads:
    """Scopes share the threads by the rules of src/base/os/fair_queue.h."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        # The number of jobs that each scope runs, and their sum. No scope is listed with zero.
        self._running: collections.Counter[str] = collections.Counter()
        self._total = 0
        # The jobs that may not start yet. The scope that has waited longest comes first.
        self._waiting: dict[str, collections.deque[_Job]] = {}
        # The jobs that count as running, until a thread takes them. None ends a thread.
        self._admitted: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        # Tasks may have used up the system's limit on processes by the time of the first job.
        self._add_thread()

    async def call(
        self,
        scope: str,
        function: Callable[..., Any],
        *args: Any,
        on_thread: Callable[[bool], object] = lambda _: None,
    ) -> Any:
        """Calls a coroutine function on this loop, and any other function on a thread.

        `on_thread` is called with True before a thread is used, and with False afterwards.
        """
        if inspect.iscoroutinefunction(function):
            return await function(*args)
        on_thread(True)
        try:
            job = functools.partial(contextvars.copy_context().run, function, *args)
            result = await asyncio.wrap_future(self._submit(_Job(scope, job, Future())))
        finally:
            on_thread(False)
        return await result if inspect.isawaitable(result) else result

    @contextlib.asynccontextmanager
    async def place(self, scope: str, *, is_needed: bool) -> AsyncIterator[None]:
        """Counts as one of the scope's threads, for work that another thread does."""
        entered: Future[None] = Future()
        left = threading.Event()

        def hold() -> None:
            if entered.set_running_or_notify_cancel():
                entered.set_result(None)
                left.wait()

        try:
            if is_needed:
                self._submit(_Job(scope, hold, Future()))
                await asyncio.wrap_future(entered)
            yield
        finally:
            left.set()

    def close(self, *, wait: bool) -> None:
        for _ in self._threads:
            self._admitted.put(None)
        for thread in self._threads:
            if wait and thread is not threading.current_thread():
                thread.join()

    def _submit(self, job: _Job) -> Future[Any]:
        with self._lock:
            if not self._may_start(job.scope):
                self._waiting.setdefault(job.scope, collections.deque()).append(job)
                return job.future
            if len(self._threads) <= self._total:
                # If the system allows no more threads, the job waits for one that exists.
                with contextlib.suppress(RuntimeError):
                    self._add_thread()
            self._count(job.scope, 1)
            self._admitted.put(job)
        return job.future

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._work, name="runsdk-function", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _may_start(self, scope: str) -> bool:
        is_crowded_out = scope not in self._running and self._total >= 2 * len(self._running)
        return self._total < (2 * self._most if is_crowded_out else self._most)

    def _count(self, scope: str, change: int) -> None:
        self._total += change
        self._running[scope] += change
        if self._running[scope] == 0:
            del self._running[scope]

    def _work(self) -> None:
        while (job := self._admitted.get()) is not None:
            while job is not None:
                job.run()
                job = self._next_after(job.scope)

    def _next_after(self, ended: str) -> _Job | None:
        """Ends a job of the scope `ended`. Returns the job that may start in its place, if any."""
        with self._lock:
            self._count(ended, -1)
            scope = min(self._waiting, key=self._running.__getitem__, default=None)
            if scope is None or not self._may_start(scope):
                return None
            line = self._waiting.pop(scope)
            job = line.popleft()
            if line:
                self._waiting[scope] = line
            self._count(scope, 1)
            return job
