"""The ways in which the methods of a runtime call the core."""

import collections
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ._attempt import Attempt
from ._connection import Connection
from ._decode import decode
from ._encode import encode_options
from ._errors import RunsdkError
from ._functions import FunctionTable
from ._lifecycle import Lifecycle
from ._message import Message
from ._outcome import Outcome, build
from ._tracing import traced

T = TypeVar("T")

# Gives the arguments of a method, before its options, for the link that it will be called on.
Texts = Callable[[Connection], list[str]]


class Ended(NamedTuple):
    """An operation that ran scripts, and its result."""

    link: Connection
    attempt: Attempt
    failed_by: Any
    data: Any
    message: Message


class Operations(Lifecycle):
    async def _call(self, shape: type[T], method: str, /, *texts: str, **options: object) -> T:
        with self._connection() as link:
            operation = link.start(method, f"[{','.join([*texts, encode_options(options)])}]")
        message = await link.wait(operation)
        # The application's own value is no record, whatever keys it has.
        return build(shape, decode(message.body) if shape is object else message.data())

    def _do(self, method: str, argument: str) -> Any:
        with self._connection() as link:
            return decode(link.bridge.do(method, argument))

    async def _attempt(self, method: str, texts: Texts, options: dict[str, Any]) -> Ended:
        """Calls a method that runs scripts, inside a span unless it only compiles."""
        if method == "compile":
            return await self._untraced(method, texts, options)
        name = "runsdk.map" if method.startswith("map") else "runsdk.attempt"
        with traced(name, {}) as attributes:
            try:
                ended = await self._untraced(method, texts, options)
            except RunsdkError as error:
                attributes["error.type"] = error.code
                raise
            if isinstance(outcome := ended.data, dict):
                attributes["runsdk.run_id"] = outcome["runId"]
                attributes["runsdk.status"] = outcome["status"]
                if "error" in outcome:
                    attributes["error.type"] = outcome["error"]["code"]
            return ended

    async def _untraced(self, method: str, texts: Texts, options: dict[str, Any]) -> Ended:
        table = FunctionTable(options.pop("functions", None), self._decimals)
        functions = collections.ChainMap(table.by_name, self._table.by_name)
        context, on_event = options.pop("context", None), options.pop("on_event", None)
        crossing = functools.partial(self._crossing_for, options)
        last = encode_options({**options, "functions": table.specs}, self._decimals, crossing)
        with self._connection() as link:
            if options.get("session") or method == "callCodeTool":
                link.may_have_sessions = True
            attempt = Attempt(
                link.bridge, link.threads, link.iterators, functions, self._hooks, context, on_event
            )
            attempt.parts = collections.ChainMap(table.hooks, self._table.hooks)
            operation = link.start(method, f"[{','.join([*texts(link), last])}]", attempt)
        message = await link.wait(operation)
        return Ended(link, attempt, decode(message.head), message.data(), message)

    async def _outcomes(self, method: str, texts: Texts, options: dict[str, Any]) -> list[Outcome]:
        ended = await self._attempt(method, texts, options)
        data = ended.data if isinstance(ended.data, list) else [ended.data]
        return list(map(ended.attempt.attach_causes, build(list[Outcome], data), ended.failed_by))
