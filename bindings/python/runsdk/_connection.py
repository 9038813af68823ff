"""One process's link to the core: a bridge, and the thread that hands out its messages."""

import asyncio
import collections
import contextlib
import itertools
import logging
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Protocol

from ._attempt import reply_to_error
from ._decode import decode
from ._errors import CompileError, RunsdkError
from ._iterators import HostIterator
from ._message import Message
from ._system import native
from ._threads import Threads

_CLOSING_SECONDS = 1


class Receiver(Protocol):
    """Takes the steps and the events of an operation, on its loop."""

    loop: asyncio.AbstractEventLoop
    watched: bool

    def receive(self, kind: str, step: int, message: Message) -> None: ...


@dataclass(frozen=True)
class Operation:
    number: int
    result: Future[Message]
    receiver: Receiver | None


class Connection:
    """Its runtime sees to it that no operation starts once it is closing."""

    def __init__(self, options: str, max_threads: int) -> None:
        self.bridge = native().Bridge(options)
        self.threads = Threads(max_threads)
        # A finalizer can run at any point, even in a forked child, so it only leaves a number here.
        self.unused_scripts: collections.deque[int] = collections.deque()
        self.iterators: dict[int, HostIterator] = {}
        """The open iterators, by number. They outlive an attempt that pauses."""
        self.may_have_sessions = False
        self._numbers = itertools.count(1)
        self._operations: dict[int, Operation] = {}
        self._reader = threading.Thread(target=self._read, name="runsdk", daemon=True)
        self._reader.start()

    def start(self, method: str, arguments: str, receiver: Receiver | None = None) -> Operation:
        while self.unused_scripts:
            self.bridge.do("forget", str(self.unused_scripts.pop()))
        operation = Operation(next(self._numbers), Future(), receiver)
        # From now on nothing that waits for it can cancel the future itself.
        operation.result.set_running_or_notify_cancel()
        watched = receiver is not None and receiver.watched
        self._operations[operation.number] = operation
        self.bridge.start(operation.number, method, arguments, watched)
        return operation

    @property
    def idle(self) -> bool:
        return not self._operations

    def serves(self, loop: asyncio.AbstractEventLoop | None) -> bool:
        """Whether an operation needs that loop in order to end."""
        return any(o.receiver and o.receiver.loop is loop for o in list(self._operations.values()))

    def close(self, *, abandon: bool) -> None:
        """With `abandon`, functions that still run are not given their time to end."""
        if abandon:
            self.bridge.abandon()
        self.bridge.begin_close()
        self._reader.join()
        self.threads.close(wait=not abandon)
        closing = [iterator.close() for iterator in list(self.iterators.values())]
        # This thread may be the one whose loop an async generator needs.
        wait(closing, timeout=0 if abandon or asyncio._get_running_loop() else _CLOSING_SECONDS)

    def _read(self) -> None:
        while (message := self.bridge.receive())[0] != "closed":
            self._hand_out(*message[:3], Message(*message[3:]))
            # It may hold a large value, or the last reference to a context.
            del message

    def _hand_out(self, kind: str, number: int, step: int, message: Message) -> None:
        if kind == "result":
            self._operations.pop(number).result.set_result(message)
        elif kind == "error":
            fields = message.data()
            error = CompileError if fields.pop("uncompiled", False) else RunsdkError
            self._operations.pop(number).result.set_exception(error(**fields))
        elif kind == "warning":
            logging.getLogger("runsdk").warning("%s", decode(message.body))
        elif kind == "closeIterator":
            self._close_iterator(step, int(message.body))
        else:
            operation = self._operations.get(number)
            try:
                if operation is None or operation.receiver is None:
                    raise RuntimeError("its attempt has ended")
                receiver = operation.receiver
                receiver.loop.call_soon_threadsafe(receiver.receive, kind, step, message)
            except RuntimeError:
                # Or the loop of its caller has, and nobody is left to serve the run.
                self.bridge.abort(number)
                self.bridge.reply(step, "hostError", "")

    def _close_iterator(self, step: int, number: int) -> None:
        def reply(closed: Future[None]) -> None:
            error = closed.exception()
            self.bridge.reply(
                step, *(("value", "null") if error is None else reply_to_error(error))
            )

        if (iterator := self.iterators.pop(number, None)) is None:
            self.bridge.reply(step, "value", "null")
        else:
            iterator.close().add_done_callback(reply)

    async def wait(self, operation: Operation) -> Message:
        """If the waiting task is cancelled, the operation is stopped, and seen to its end."""
        result = asyncio.wrap_future(operation.result)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            self.bridge.abort(operation.number)
            with contextlib.suppress(RunsdkError):
                await asyncio.shield(result)
            raise
