"""Calls a host function for a test.

The steps are those of a run, and go through the same Attempt, but this module asks for them in
place of the core, so it works on any system.
"""

import asyncio
import dataclasses
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from ._attempt import Attempt, Hooks, reply_to_error
from ._blocking import blocking
from ._crossing import DEFAULT_VALUE_BYTES, Crossing
from ._decimals import Decimals
from ._decode import decode
from ._encode import encode, encode_options
from ._errors import RunsdkError
from ._functions import DECORATED, HostFunction
from ._inputs import path_of
from ._iterators import HostIterator
from ._message import Message
from ._outcome import Failure, Progress
from ._threads import Threads
from ._unlisted_keys import unlisted_keys
from ._values import UNDEFINED

_Reply = tuple[str, str]
_TIMED_OUT = ("timedOut", "")
# As a runtime's default for `grace_ms`.
_GRACE_SECONDS = 2


class CallOptions(TypedDict, total=False):
    """A key that is an attribute of Call too is what the function reads there."""

    run_id: str
    index: int
    function: str
    principal: str
    roles: Sequence[str]
    labels: Sequence[str]
    scope: str
    metadata: Any
    time_zone: str
    idempotency_key: str
    context: Any
    approved: bool
    """A person approves the call if the function's `approval` asks. A denial still stands."""
    answers: Sequence[Any]
    """The answers to the function's `ask` and `require_auth`, in order. A login takes any value.
    As in a run, the function starts again after each answer.
    """
    authorization: str
    """What `authorization()` returns. Without this it raises, as it does without a store."""
    max_items: int
    """Leaves the loop over an iterator after this many items, which closes the iterator."""
    decimals: Decimals
    """As the option of a runtime."""


@dataclass(frozen=True)
class CallRequest:
    """What a call would ask a person. The fields are those of Request."""

    kind: Literal["approval", "auth", "question", "unknown_outcome"]
    reason: str
    details: Any = None


@dataclass(frozen=True)
class CallResult:
    status: Literal["completed", "paused", "failed"]
    value: Any
    """What the script would get. For an iterator it is the list of the items, up to any error."""
    error: Failure | None
    request: CallRequest | None
    labels: list[str]
    """The labels that the result or the error would add to the run, sorted."""
    progress: list[Progress]


def _invalid(message: str) -> RunsdkError:
    return RunsdkError("INVALID_OPTION", message)


def _checked_label(label: str) -> str:
    if re.fullmatch(r"[a-z0-9_.:-]{1,64}", label):
        return label
    raise _invalid(f'a label has 1 to 64 small letters, digits and _ - . : unlike "{label}"')


def _question_of(asked: dict[str, Any]) -> CallRequest:
    if "question" in asked:
        return CallRequest("question", asked["question"], asked.get("details"))
    reason = asked["reason"] or f"Log in to {asked['provider']}"
    return CallRequest("auth", reason, {"provider": asked["provider"], "url": asked["url"]})


def _identity_of(question: CallRequest) -> object:
    """A login's address often differs each time, so only the provider counts."""
    return question.details["provider"] if question.kind == "auth" else question


def _verdict_of(said: Any) -> tuple[str, str]:
    """Anything else, such as the None of a forgotten `return`, denies."""
    if isinstance(said, bool):
        return "ask" if said else "allow", ""
    if isinstance(said, dict) and said.get("verdict") in ("allow", "ask", "deny"):
        return said["verdict"], said.get("reason") or ""
    return "deny", "a rule of the application's gave no verdict"


class _LoneCall:
    def __init__(self, hosted: HostFunction, options: CallOptions) -> None:
        self._hosted, self._options = hosted, options
        self._name = options.get("function") or str(getattr(hosted.run, "__name__", "tool"))
        self._decimals = options.get("decimals", "number")
        self._spec = hosted.spec(self._name, self._decimals)
        self._info: dict[str, Any] = {
            "runId": options.get("run_id") or f"run_{uuid.uuid4().hex}",
            "index": options.get("index", 0),
            "function": self._name,
            "effect": hosted.options.get("effect", "write"),
            "principal": options.get("principal", ""),
            "roles": options.get("roles", []),
            "labels": sorted(set(map(_checked_label, options.get("labels", ())))),
            "scope": options.get("scope", ""),
            "metadata": options.get("metadata"),
            "timeZone": options.get("time_zone", "UTC"),
            "idempotencyKey": options.get("idempotency_key") or uuid.uuid4().hex,
            "valueBytes": DEFAULT_VALUE_BYTES,
        }
        self._timeout_ms = hosted.options.get("timeout_ms", 600_000)
        self._threads = Threads(256)
        self._iterators: dict[int, HostIterator] = {}
        hooks = Hooks(None, None, None, self._decimals)
        functions, context = {self._name: [hosted]}, options.get("context")
        self._attempt = Attempt(
            self, self._threads, self._iterators, functions, hooks, context, None
        )
        self._replies: list[asyncio.Future[_Reply]] = []
        self._is_running = False
        self._labels: set[str] = set()
        self._progress: list[Progress] = []
        # The questions that have had an answer, in the order of `answers`, and those of them that
        # the function has not asked yet since it last started.
        self._answered: list[object] = []
        self._unused: list[object] = []
        self._waits_for: CallRequest | None = None
        self._value: Any = None

    async def make(self, args: Sequence[Any] | Mapping[str, Any]) -> CallResult:
        try:
            while True:
                ending = await self._try(args)
                answers = self._options.get("answers", ())
                if self._waits_for is None or len(self._answered) == len(answers):
                    break
                self._answered.append(_identity_of(self._waits_for))
                self._unused, self._waits_for, self._value = list(self._answered), None, None
        finally:
            self._threads.close(wait=False)
        result = CallResult(
            "completed", self._value, None, None, sorted(self._labels), self._progress
        )
        if isinstance(ending, Failure):
            return dataclasses.replace(result, status="failed", error=ending)
        return dataclasses.replace(result, status="paused", request=ending) if ending else result

    def reply(self, step: int, how: str, text: str, /) -> None:
        self._replies[step].set_result((how, text))

    def ask(self, step: int, request: str, /) -> str | None:
        asked, answer = decode(request), None
        if "progress" in asked:
            if self._is_running:
                self._progress.append(Progress(**asked["progress"]))
        elif not self._is_running:
            raise _invalid(
                "only a function that is running can ask, add a label, or have its authorization"
            )
        elif "label" in asked:
            self._labels.add(_checked_label(asked["label"]))
        elif "authorization" in asked:
            if (answer := self._options.get("authorization")) is None:
                raise _invalid("give call_function the option `authorization`")
        else:
            question = _question_of(asked)
            if self._waits_for is not None or _identity_of(question) not in self._unused:
                self._waits_for = self._waits_for or question
                return None
            at = self._unused.index(_identity_of(question))
            self._unused[at], answer = None, self._options["answers"][at]
        return self._text_of(answer, "answer")

    def _text_of(self, value: object, name: str) -> str:
        view = Crossing(self._options.get("time_zone", "UTC")).view
        return encode(value, name, decimals=self._decimals, view=view)

    async def _try(self, args: Sequence[Any] | Mapping[str, Any]) -> Failure | CallRequest | None:
        how, text = await self._check(args)
        if how != "value":
            return self._failure(how, text)
        return await self._judge(text) or await self._run(text)

    async def _check(self, args: Sequence[Any] | Mapping[str, Any]) -> _Reply:
        drops = self._hosted.options.get("unknown_keys") == "drop"
        if isinstance(args, Mapping) and self._spec.get("anonymous_parameters"):
            args = [args]
        elif isinstance(args, Mapping):
            names = self._spec.get("parameters", [])
            if (stray := [key for key in args if key not in names]) and not drops:
                return "mismatch", encode(f"{stray[0]}: no such parameter", "problem")
            if lacking := [name for name in self._hosted.signature.required if name not in args]:
                return "mismatch", encode(f"{lacking[0]}: it is missing", "problem")
            args = [args.get(name, UNDEFINED) for name in names]
        texts = [self._text_of(arg, f"args[{i}]") for i, arg in enumerate(args)]
        # Pydantic finds the unknown keys of an annotated parameter in the step itself.
        if texts and self._spec.get("anonymous_parameters"):
            value = decode(texts[0], undefined_members=False)
            for owner, path in unlisted_keys(
                value, self._spec["parameters_schema"]["prefixItems"][0]
            ):
                if not drops:
                    return "mismatch", encode(f"{path_of('input', path)}: no such field", "problem")
                del owner[str(path[-1])]
                texts[0] = self._text_of(value, "args[0]")
        return await self._begin("check", f"[{','.join(texts)}]")

    async def _judge(self, args: str) -> Failure | CallRequest | None:
        """Returns None if the function may run."""
        said: Any = self._hosted.options.get("approval") or False
        if callable(said):
            how, text = await self._begin("approval", args)
            if how != "value":
                problem = f"{self._name} was denied, since a rule for it failed"
                return self._with_cause(Failure("POLICY_DENIED", problem))
            said = decode(text)
        verdict, reason = _verdict_of(said)
        if verdict == "deny":
            problem = f"{self._name} was denied by policy{reason and ': '}{reason}"
            return Failure("POLICY_DENIED", problem)
        if verdict == "allow" or self._options.get("approved"):
            return None
        return CallRequest("approval", reason or f"{self._name} needs approval")

    async def _run(self, args: str) -> Failure | CallRequest | None:
        self._labels.update(map(_checked_label, self._hosted.options.get("labels", ())))
        how, text = await self._take_timed("run", args)
        if how == "iterator":
            how, text = await self._read_items(len(self._replies) - 1)
        elif how == "value" and self._waits_for is None:
            self._value = decode(text)
        may_write = self._info["effect"] != "read"
        if self._waits_for is not None and may_write and self._value:
            self._waits_for = None
            problem = "needs a person, but may write, so it can ask only before its first item"
            return Failure("ITERATOR_LOST", f"{self._name} {problem}")
        if self._waits_for is not None or how == "value":
            return self._waits_for
        if may_write and how in ("timedOut", "outcomeUnknown"):
            return CallRequest("unknown_outcome", "its effect may have happened")
        return self._failure(how, text)

    async def _read_items(self, iterator: int) -> _Reply:
        """Returns the reply to the last pull, or the failure to close the iterator."""
        self._value = []
        wanted = {"iterator": iterator, "items": 1, "bytes": 0, "ms": 0, "mayWorkAhead": False}
        items = self._iterators[iterator]
        try:
            while True:
                how, text = await self._take_timed("pull", encode_options(wanted))
                if how != "value" or self._waits_for is not None:
                    break
                self._value += decode(text)[1]
                if items.is_over or len(self._value) == self._options.get("max_items"):
                    break
        finally:
            closed = items.close()
        try:
            await asyncio.wrap_future(closed)
        except Exception as error:
            if how == "value":
                return reply_to_error(error)
        return how, text

    def _begin(self, kind: str, body: str) -> asyncio.Future[_Reply]:
        self._replies.append(reply := self._attempt.loop.create_future())
        head = encode_options(self._info, self._decimals)
        self._attempt.receive(kind, len(self._replies) - 1, Message(head, body, None))
        return asyncio.shield(reply)

    async def _take_timed(self, kind: str, body: str) -> _Reply:
        """For a step of the function itself, which is signalled if it is no longer waited for."""
        self._is_running = True
        reply = self._begin(kind, body)
        try:
            await asyncio.wait([reply], timeout=self._timeout_ms / 1000)
            return reply.result() if reply.done() else _TIMED_OUT
        finally:
            if not reply.done():
                self._attempt.receive("signal", len(self._replies) - 1, Message("", "", None))
                await asyncio.wait([reply], timeout=_GRACE_SECONDS)
            self._is_running = False

    def _failure(self, how: str, text: str) -> Failure:
        if how == "timedOut":
            return Failure("CALL_TIMEOUT", f"{self._name} did not end within {self._timeout_ms} ms")
        if how == "scriptError":
            code, message, *details = decode(text)
            failure = Failure(code or "HOST_ERROR", message, details=next(iter(details), None))
        elif how in ("mismatch", "undeliverable"):
            code = "INVALID_ARGUMENTS" if how == "mismatch" else "NOT_SERIALIZABLE"
            failure = Failure(code, f"{self._name}: {decode(text)}")
        else:
            problem = "failed in the host; the application has the details"
            failure = Failure("HOST_ERROR", f"{self._name} {problem}")
        return self._with_cause(failure)

    def _with_cause(self, failure: Failure) -> Failure:
        failure.cause = self._attempt.cause_of(self._info["runId"], self._info["index"])
        return failure


async def call_function(
    function: HostFunction | Callable[..., Any],
    args: Sequence[Any] | Mapping[str, Any] = (),
    /,
    **options: Unpack[CallOptions],
) -> CallResult:
    """Calls a host function as a script would. It needs no runtime, and works on any system.

    It checks the arguments, asks the function's `approval`, runs the function, and checks its
    result. `args` is a list of the arguments, or a dict of them by name. Cancelling the task
    signals the function.
    """
    if not (isinstance(function, HostFunction) or callable(function)):
        raise _invalid("call_function takes a function or a HostFunction")
    if not isinstance(args, list | tuple | Mapping):
        raise _invalid("the arguments must be a list or a dict")
    if unknown := options.keys() - CallOptions.__annotations__.keys():
        raise _invalid(f"call_function has no option {min(unknown)}")
    if options.get("max_items", 1) < 1:
        raise _invalid("max_items must be at least 1")
    if not isinstance(function, HostFunction):
        name, declared = getattr(function, DECORATED, ("", {}))
        options.setdefault("function", name)
        function = HostFunction(function, **declared)
    return await _LoneCall(function, options).make(args)


call_function_sync = blocking(call_function)
