"""Blocking twins of coroutines."""

import asyncio
import contextvars
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def _block_on(work: Coroutine[Any, Any, T]) -> T:
    """Runs it on a loop of its own, which cancels it on Ctrl-C."""

    def run() -> T:
        # With a factory, the thread's own event loop setting is left as it is.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            return runner.run(work)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # As in a notebook, where this thread has a running loop already.
        with ThreadPoolExecutor(1) as other:
            return other.submit(contextvars.copy_context().run, run).result()
    return run()


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(method)
    def twin(*args: P.args, **keywords: P.kwargs) -> T:
        return _block_on(method(*args, **keywords))

    return twin
