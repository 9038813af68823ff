"""The application's side of one operation that runs scripts: its checks, rules and functions."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import itertools
import logging
import traceback
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

from ._call import CURRENT, Call
from ._decimals import Decimals
from ._decode import decode
from ._encode import encode, encode_options
from ._errors import OutcomeUnknown, RunsdkError, ScriptError, Suspended
from ._functions import HostFunction
from ._inputs import Mismatch
from ._iterators import HostIterator
from ._message import Message
from ._options import ModuleLoader, PolicyFunction, Reviewer
from ._outcome import CallRecord, Event, Outcome, Request, build
from ._signature import Checked
from ._threads import Threads
from ._tracing import Attributes, traced
from ._unread_calls import visit_calls
from ._yields import is_stream

_Reply = tuple[str, str]
# Its run and its index, since one operation can have many runs.
_CallKey = tuple[str, int | None]

# How much text the checked arguments that one attempt keeps decoded may have. A call that is denied
# or waits would otherwise hold many times its text in memory.
_KEPT_CHARS = 2**20

_STEPS = {
    "check": "the check of {}",
    "approval": "the approval rule of {}",
    "policy": "the policy, for {},",
    "review": "the reviewer, for {},",
    "simulate": "the simulation of {}",
    "load": "load_module",
}

MAY_CALL: contextvars.ContextVar[asyncio.Event | None] = contextvars.ContextVar("runsdk.may_call")
"""While this is set and its event is clear, an attempt of this context begins no further call."""


def said(how: str, *texts: object) -> _Reply:
    clean = [str(text).encode(errors="replace").decode() for text in texts]
    return how, encode(clean if len(clean) > 1 else clean[0], how)


def _reply_of(error: ScriptError) -> _Reply:
    """Details that cannot cross are left out, since the code and the message must arrive."""
    how, text = said("scriptError", error.code, error.message)
    try:
        return how, f"{text[:-1]},{encode(getattr(error, 'details', None), 'details')}]"
    except Exception:
        return how, text


class _Undeliverable(Exception):
    """The function has done its work, and its result cannot cross. The cause says why."""


def reply_to_error(error: BaseException) -> _Reply:
    if isinstance(error, ScriptError):
        return _reply_of(error)
    return ("outcomeUnknown" if isinstance(error, OutcomeUnknown) else "hostError"), ""


class Replies(Protocol):
    """The part of the native Bridge that takes what steps say."""

    def reply(self, step: int, how: str, text: str, /) -> None: ...
    def ask(self, step: int, request: str, /) -> str | None: ...


@dataclass
class Hooks:
    """The runtime's. Its policy may change while an attempt goes on."""

    policy: PolicyFunction | None
    reviewer: Reviewer | None
    load_module: ModuleLoader | None
    decimals: Decimals


class Attempt:
    """Lives on the loop of whoever started it, and runs the application's code in their context."""

    def __init__(
        self,
        bridge: Replies,
        threads: Threads,
        iterators: dict[int, HostIterator],
        functions: Mapping[str, Sequence[HostFunction]],
        hooks: Hooks,
        context: Any,
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.on_event = on_event
        self.watched = on_event is not None
        self.parts: Mapping[str, Callable[..., Any]] = {}
        """What capabilities call back."""
        self._bridge = bridge
        self._threads = threads
        self._iterators = iterators
        self._functions = functions
        self._hooks = hooks
        self._context = context
        self._variables = contextvars.copy_context()
        self._may_call = MAY_CALL.get(None)
        # A run that one of the functions starts is part of a call that has begun.
        self._variables.run(MAY_CALL.set, None)
        # The function that was last checked under each name, which a policy's step does not say.
        self._in_use: dict[str, HostFunction] = {}
        # What the script gave for each call, and as far as there is room, the output of its check.
        self._checked: dict[_CallKey, tuple[str, Checked | None]] = {}
        self._kept_chars = 0
        self._causes: dict[_CallKey, BaseException] = {}
        self._steps: dict[int, tuple[Call, asyncio.Task[_Reply]]] = {}
        self._on_thread: set[Call] = set()
        self._observers: set[asyncio.Task[None]] = set()

    def receive(self, kind: str, step: int, message: Message) -> None:
        head, body = message.head, message.body
        if kind == "event":
            observer = self.loop.create_task(self._tell(body), context=self._variables.copy())
            self._observers.add(observer)
            observer.add_done_callback(self._observers.discard)
        elif kind == "signal":
            self._signal(step)
        else:
            self._steps[step] = _, task = self._begin(kind, step, head, body)
            task.add_done_callback(functools.partial(self._reply, step))

    async def answer(self, kind: str, head: str, body: str) -> _Reply:
        """For a step that the core does not wait for."""
        return await self._begin(kind, 0, head, body)[1]

    def _begin(
        self, kind: str, step: int, head: str, body: str
    ) -> tuple[Call, asyncio.Task[_Reply]]:
        def ask(request: dict[str, Any]) -> Any:
            return self._ask(
                step, encode_options(request, self._decimals_for(call), call._crossing)
            )

        call = Call(decode(head), self._context, ask)
        call._step = step
        variables = self._variables.copy()
        variables.run(CURRENT.set, call)
        return call, self.loop.create_task(self._answer(kind, call, body), context=variables)

    def cause_of(self, run_id: str, index: int) -> BaseException | None:
        """What the last step of that call raised."""
        return self._causes.get((run_id, index))

    def attach_causes(self, outcome: Outcome, failed_by: int | None) -> Outcome:
        """`failed_by` is the index of the call that failed the run."""
        causes, run_id = self._causes, outcome.run_id

        def attach(call: CallRecord) -> None:
            if call.error is not None:
                call.error.cause = causes.get((run_id, call.index))

        if causes:
            visit_calls(outcome, attach)
        if outcome.error is not None:
            outcome.error.cause = causes.get((run_id, failed_by))
        return outcome

    async def _tell(self, body: str) -> None:
        # An observer must not change the run.
        with contextlib.suppress(Exception):
            told = self.on_event and self.on_event(build(Event, decode(body)))
            if inspect.isawaitable(told):
                await told

    def _signal(self, step: int) -> None:
        if step not in self._steps:
            return
        call, task = self._steps[step]
        call.cancelled.set()
        # A thread cannot be stopped, so its result is still worth waiting for.
        if call not in self._on_thread:
            task.cancel()

    def _decimals_for(self, call: Call) -> Decimals:
        """A run of journal format 1 has had each Decimal as a string, and must go on so."""
        return "string" if call._journal_format == 1 else self._hooks.decimals

    def _ask(self, step: int, request: str) -> Any:
        answer = self._bridge.ask(step, request)
        if answer is None:
            raise Suspended
        return decode(answer)

    def _reply(self, step: int, task: asyncio.Task[_Reply]) -> None:
        del self._steps[step]
        # Cancelled half way, a write may or may not have happened.
        cut_off = task.cancelled() or task.exception() is not None
        self._bridge.reply(step, *(("outcomeUnknown", "") if cut_off else task.result()))

    async def _answer(self, kind: str, call: Call, body: str) -> _Reply:
        try:
            if kind in ("run", "pull"):
                return await self._run(kind, call, body)
            return await self._take(kind, call, body)
        except Mismatch as mismatch:
            return said("mismatch", mismatch)
        except _Undeliverable as failure:
            self._causes[call.run_id, call.index] = cause = failure.__cause__ or failure
            why = cause.message if isinstance(cause, RunsdkError) else "its result does not fit"
            # A validator's exception quotes the result.
            what = f"the result of {call.function} cannot cross: {why}"
            self._log(call, what, cause, is_private=True)
            return said("undeliverable", why)
        except (Exception, Suspended, SystemExit) as error:
            self._causes[call.run_id, call.index] = error
            if not isinstance(error, ScriptError | Suspended | OutcomeUnknown):
                self._log(call, _STEPS.get(kind, "{}").format(call.function) + " raised", error)
            return reply_to_error(error)

    def _log(
        self, call: Call, what: str, error: BaseException, *, is_private: bool = False
    ) -> None:
        """For an exception that the script is not shown, so that the application learns of it."""
        log = functools.partial(logging.getLogger("runsdk").error, "%s: %s%s", call.run_id, what)
        # The message may quote a secret, even one that another function gave to the script.
        functions = itertools.chain.from_iterable(self._functions.values())
        if not is_private and not any(hosted.has_secrets for hosted in functions):
            return log("", exc_info=error)
        stack = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        log(f" ({type(error).__name__}; its text is left out, since it may hold a secret)\n{stack}")

    async def _run(self, kind: str, call: Call, body: str) -> _Reply:
        attributes: Attributes = {
            "runsdk.run_id": call.run_id,
            "runsdk.call.index": call.index,
            "runsdk.call.function": call.function,
            "runsdk.call.effect": call.effect,
        }
        with traced(f"runsdk.call {call.function}", attributes):
            try:
                return await self._take(kind, call, body)
            except _Undeliverable:
                attributes["error.type"] = "NOT_SERIALIZABLE"
                raise
            except Suspended:
                attributes["runsdk.status"] = "paused"
                raise
            except (OutcomeUnknown, asyncio.CancelledError):
                attributes["error.type"] = "OUTCOME_UNKNOWN"
                raise
            except BaseException as error:
                is_own = isinstance(error, ScriptError)
                attributes["error.type"] = getattr(error, "code", "") if is_own else "HOST_ERROR"
                raise

    async def _take(self, kind: str, call: Call, body: str) -> _Reply:
        hooks = self._hooks
        if kind == "pull":
            return await self._pull(call, decode(body))
        if kind == "hook":
            name, given = decode(body)
            result = await self._invoke(call, self.parts[name], *given)
            # What a client of an object store returns for a write need not be a value.
            result = None if name.endswith((" write", " remove")) else result
            return "value", encode(
                result, "result", decimals=self._decimals_for(call), view=call._crossing().view
            )
        if kind == "load" and hooks.load_module is not None:
            source = await self._invoke(call, hooks.load_module, *decode(body))
            return "value", encode(source, "source")
        if kind == "review" and hooks.reviewer is not None:
            verdict = await self._invoke(call, hooks.reviewer, call, build(Request, decode(body)))
            return "value", encode(verdict, "verdict")
        if kind == "check" and call.function in self._functions:
            self._in_use[call.function] = self._functions[call.function][call._revision]
        hosted = self._in_use.get(call.function)
        if kind == "check" and hosted is not None:
            if self._may_call is not None:
                await self._may_call.wait()
            checked = self._check(hosted, body, is_exempt=call._checked_before)
            self._keep(call, body, checked)
            return "value", checked.text
        if hosted is None:
            args = decode(body)
        else:
            given, kept = self._checked[call.run_id, call.index]
            checked = kept or self._check(hosted, given, is_exempt=True)
            args = hosted.signature.approved(checked, body)
        if kind == "policy" and hooks.policy is not None:
            return "value", encode(await self._invoke(call, hooks.policy, call, args), "verdict")
        if hosted is None:
            raise LookupError(call.function)
        if kind == "approval" and callable(rule := hosted.options.get("approval")):
            return "value", encode(await self._invoke(call, rule, *args), "verdict")
        if kind == "simulate":
            return await self._simulate(call, hosted, args)
        self._forget(call)
        return await self._perform(call, hosted, hosted.run, *hosted.signature.bind(args, call))

    def _keep(self, call: Call, body: str, checked: Checked) -> None:
        self._forget(call)
        fits = self._kept_chars + len(checked.text) <= _KEPT_CHARS
        self._checked[call.run_id, call.index] = body, (checked if fits else None)
        self._kept_chars += len(checked.text) if fits else 0

    def _forget(self, call: Call) -> None:
        _, kept = self._checked.pop((call.run_id, call.index), ("", None))
        self._kept_chars -= len(kept.text) if kept else 0

    def _check(self, hosted: HostFunction, body: str, *, is_exempt: bool) -> Checked:
        check = functools.partial(hosted.signature.check, body, self._hooks.decimals)
        refuses = hosted.options.get("unknown_keys") != "drop"
        # Refusing comes first even for a call that is exempt, since it decides a union's branch.
        try:
            return check(refuse_unknown_keys=refuses)
        except Mismatch:
            if refuses and is_exempt:
                return check(refuse_unknown_keys=False)
            raise

    async def _perform(
        self,
        call: Call,
        hosted: HostFunction,
        function: Callable[..., Any],
        args: list[Any],
        keywords: dict[str, Any],
    ) -> _Reply:
        text_of = functools.partial(self._text_of, call, hosted)

        def deliver(result: Any) -> _Reply | Awaitable[_Reply]:
            if hosted.signature.iterates or is_stream(result):
                return self._iterate(call, hosted, result)
            return "value", text_of(result)

        async def deliver_later(result: Awaitable[Any]) -> _Reply:
            reply = deliver(await result)
            return await reply if inspect.isawaitable(reply) else reply

        def on_thread() -> _Reply | Awaitable[_Reply]:
            # An ORM's row may load its attributes when they are read, on the thread of its session.
            result = function(*args, **keywords)
            return deliver_later(result) if inspect.isawaitable(result) else deliver(result)

        if hosted.signature.iterates == "sync" and call._journal_format == 1:
            # Such a run was told that it gets an array.
            def joined() -> str:
                items = call._crossing().plain(iter(function(*args, **keywords)))
                return ",".join(map(text_of, cast("list[Any]", items)))

            return "value", f"[{await self._invoke(call, joined)}]"
        if hosted.signature.iterates == "sync":
            # The function itself runs on the iterator's thread, where it may open a cursor.
            self._open(call, hosted).start_thread(lambda: function(*args, **keywords))
            return "iterator", ""
        if inspect.iscoroutinefunction(function):
            return await deliver_later(function(*args, **keywords))
        reply: _Reply = await self._invoke(call, on_thread)
        return reply

    async def _simulate(self, call: Call, hosted: HostFunction, args: list[Any]) -> _Reply:
        simulate = hosted.options["simulate"]
        if not hosted.signature.iterates:
            return await self._perform(call, hosted, simulate, args, {})
        items = await self._invoke(call, simulate, *args) or ()
        if isinstance(items, AsyncIterable):
            items = [item async for item in items]
        return "value", f"[{','.join(self._text_of(call, hosted, item) for item in items)}]"

    def _text_of(self, call: Call, hosted: HostFunction, result: Any) -> str:
        # The function has done its work, so from here on nothing may look like its failure.
        try:
            return hosted.signature.result.text(result, self._decimals_for(call))
        except Exception as error:
            raise _Undeliverable from error

    def _open(self, call: Call, hosted: HostFunction) -> HostIterator:
        text_of = functools.partial(self._text_of, call, hosted)
        self._iterators[call._step] = iterator = HostIterator(call, text_of)
        return iterator

    async def _iterate(self, call: Call, hosted: HostFunction, items: Any) -> _Reply:
        if isinstance(items, AsyncIterable):
            self._open(call, hosted).start_task(items)
        else:
            self._open(call, hosted).start_thread(lambda: items)
        return "iterator", ""

    async def _pull(self, call: Call, wanted: dict[str, Any]) -> _Reply:
        iterator = self._iterators[wanted["iterator"]]
        # A signal for this step must reach the generator.
        call.cancelled = iterator.call.cancelled
        if iterator.on_thread:
            self._on_thread.add(call)
        try:
            async with self._threads.place(call.scope, is_needed=iterator.on_thread):
                return "value", await iterator.pull(wanted, call)
        finally:
            self._on_thread.discard(call)
            if iterator.is_over:
                self._iterators.pop(wanted["iterator"], None)

    async def _invoke(self, call: Call, function: Callable[..., Any], /, *args: Any) -> Any:
        def mark(on_thread: bool) -> None:
            (self._on_thread.add if on_thread else self._on_thread.discard)(call)

        return await self._threads.call(call.scope, function, *args, on_thread=mark)
