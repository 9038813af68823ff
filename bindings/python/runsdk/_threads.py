"""Threads for plain host functions.

ThreadPoolExecutor will not do: the interpreter waits for its threads before a runtime has had the
chance to tell their functions to stop, and once the main thread has ended it takes no more work.
"""

import asyncio
import contextvars
import functools
import inspect
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Threads:
    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads: list[threading.Thread] = []

    async def call(
        self,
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
            result = await asyncio.wrap_future(self._submit(job))
        finally:
            on_thread(False)
        return await result if inspect.isawaitable(result) else result

    def _submit(self, job: Callable[[], Any]) -> Future[Any]:
        if not self._idle.acquire(blocking=False) and len(self._threads) < self._most:
            thread = threading.Thread(target=self._work, name="runsdk-function", daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future[Any] = Future()
        self._jobs.put((job, future))
        return future

    def close(self, *, wait: bool) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            if wait and thread is not threading.current_thread():
                thread.join()

    def _work(self) -> None:
        while self._take_one():
            self._idle.release()

    def _take_one(self) -> bool:
        taken = self._jobs.get()
        if taken is None:
            return False
        job, future = taken
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except StopIteration as error:
                # An asyncio future cannot hold this one, and would never be done.
                wrapped = RuntimeError("the function raised StopIteration")
                wrapped.__cause__ = error
                future.set_exception(wrapped)
            except BaseException as error:
                future.set_exception(error)
        return True
