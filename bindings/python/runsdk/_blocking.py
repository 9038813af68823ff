"""Blocking twins of coroutines."""

import asyncio
import contextlib
import contextvars
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def _run(work: Coroutine[Any, Any, T]) -> T:
    # With a factory, the thread's own event loop setting is left as it is.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(work)


def _run_on_another_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        started.set_result(task := asyncio.ensure_future(work))
        return await task

    with ThreadPoolExecutor(1) as other:
        result = other.submit(contextvars.copy_context().run, _run, main())
        try:
            return result.result()
        except KeyboardInterrupt:
            # A RuntimeError says that its loop has closed.
            with contextlib.suppress(RuntimeError):
                started.result().get_loop().call_soon_threadsafe(started.result().cancel)
            raise


def _block_on(work: Coroutine[Any, Any, T]) -> T:
    """Runs it on a loop of its own, and cancels it on Ctrl-C."""
    # In a notebook, this thread has a running loop already.
    return (_run if asyncio._get_running_loop() is None else _run_on_another_thread)(work)


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(method)
    def twin(*args: P.args, **keywords: P.kwargs) -> T:
        return _block_on(method(*args, **keywords))

    return twin
