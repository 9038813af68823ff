import contextvars
import json
import re
import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

from ._blocking import blocking
from ._call import CURRENT, Call
from ._encode import encode, encode_options
from ._options import StartOptions
from ._outcome import ContentBlock, Decision, Outcome, Request, build
from ._runtime import Runtime, _decisions_text, _selection_text


class ConversationOptions(StartOptions, total=False):
    """The options of every run of one conversation."""

    conversation: str
    """An id, unique in its scope. It names the conversation's session, and a store also keeps the
    conversation's labels under it.
    """
    max_files: int
    """The most images and PDFs in a result; by default, 10. Give 0 for a text-only model."""


class CodeToolOptions(ConversationOptions, total=False):
    """The options of every run, and those of the tool."""

    input: Any
    name: str
    """By default, "run_code"."""
    max_type_chars: int
    """If the declarations are longer than this, 8,000, the model is told to search for them."""
    history: Sequence[str]
    """The texts of this tool's earlier results, which name the conversation's session and labels.
    An empty list begins a conversation.
    """
    new_session: str
    """Text that nobody can guess, after which a new session is named if `history` names none. By
    default, each tool that is given `history` draws its own.
    """
    earlier_runs: Sequence[str]
    """The ids of earlier runs whose result texts are lost. Their labels are read from the store."""


@dataclass(frozen=True)
class ChatAnswer:
    """A person's plain yes or no to a pause. It must never come from the model."""

    approved: bool
    by: str | None = None
    """Who answered. By default, the principal."""
    reason: str = ""
    """The script sees the reason of a no."""
    cancel: bool = False
    """With a no: cancels the run, instead of letting the script handle the denial."""


@dataclass
class CodeResult:
    text: str
    """All that the model should read."""
    status: Literal["running", "paused", "completed", "failed"]
    """The status of the run. A search is "completed", and a mistake is "failed"."""
    labels: list[str]
    """The labels of the conversation so far."""
    pause: int
    """The pause that the tool call stands for: the one in its ticket, or 1 for `code`."""
    awaits_answer: bool
    """True if the run is in that pause, and an `answer` would settle one of its requests."""
    attachments: list[ContentBlock] = field(default_factory=list)
    """The images and PDFs of the script's result, which `text` refers to. Send them after it."""
    mistake: str | None = None
    """If the model's input was wrong, the error code."""
    run_id: str | None = None
    requests: list[Request] = field(default_factory=list)
    """The requests that wait for a decision."""
    resume: str | None = None
    """If the run can go on, its ticket: `tool.call({"resume": ticket})`."""
    outcome: Outcome | None = None
    prompt: str | None = None
    """With `show`: what an `answer` would settle, one line for each request, safe to print."""
    requests_json: str | None = None
    """With `show`: the requests as a plain JSON list, for a chat that stores or sends them."""


_TOOL_OPTIONS = (
    "name",
    "max_type_chars",
    "max_files",
    "conversation",
    "history",
    "new_session",
    "earlier_runs",
)

_CALLERS: contextvars.ContextVar[tuple[object, ...]] = contextvars.ContextVar("runsdk.callers")
"""The sessions of the tool calls that led to the code that is running."""


def _session_key(runtime: Runtime, run: Mapping[str, Any], own: Mapping[str, Any]) -> object:
    """A value that is equal for two tools of one session, or None if there is no session."""
    lines = (re.search(r"Session: (chat_\w+)", str(text)) for text in own["history"] or ())
    name = run.get("session") or own["conversation"]
    name = name or next((line[1] for line in lines if line), own["new_session"])
    return (runtime, run.get("scope") or "", run.get("principal") or "", name) if name else None


def apart_from(call: Call, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for scripts that a host function starts, which give them a session of their own.

    In the session of the calling script, they would wait for that script while it waits for them.
    """
    labels = sorted({*(options.get("labels") or ()), *call.labels})
    return {"session": f"call_{call.idempotency_key}", "labels": labels}


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()


class CodeTool:
    """One tool through which a model runs scripts.

    Each run starts with the labels of the runs before it. Variables persist only if `conversation`,
    `history` or `session` identifies a conversation, since the tool might otherwise serve several
    people. A paused run can go on only if the runtime has a store.
    """

    def __init__(self, runtime: Runtime, **options: Unpack[CodeToolOptions]) -> None:
        self._runtime = runtime
        self._run: dict[str, Any] = {**options}
        own = {name: self._run.pop(name, None) for name in _TOOL_OPTIONS}
        if own["history"] is not None and own["new_session"] is None:
            own["new_session"] = secrets.token_hex()
        if own["history"] is not None and not isinstance(own["history"], str):
            own["history"] = [
                _well_formed(one) if isinstance(one, str) else one for one in own["history"]
            ]
        self._tool_text = encode_options(own)
        self._session_key = _session_key(runtime, self._run, own)
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        return str(self._define()["name"])

    @property
    def description(self) -> str:
        """Describes the functions that the runtime has now."""
        return str(self._define()["description"])

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the input, which has one of `code`, `search` and `resume`.

        With `code`, it may have `onRepeat`, `check` and `reset`. It may also have `reset` alone.
        """
        return dict(self._define()["inputSchema"])

    async def call(
        self,
        input: object,
        *,
        idempotency_key: str | None = None,
        answer: ChatAnswer | None = None,
        decisions: Iterable[Decision] | None = None,
        show: bool = False,
    ) -> CodeResult:
        """Handles a tool call. `input` is the model's arguments, as a dict or as JSON text.

        Nothing in `input` can decide a request. A mistake of the model's is a result, and does not
        raise. `code` with the same `idempotency_key` finds the run that it started before. `answer`
        and `decisions` count only if the run is in the pause that the tool call stands for. `show`
        adds `prompt` and `requests_json` to the result.
        """
        call = encode_options({"idempotency_key": idempotency_key, "answer": answer, "show": show})
        if decisions is not None:
            call = (
                f'{call[:-1]},"decisions":{_decisions_text(decisions, self._runtime._decimals)}}}'
            )
        return await self._start(self._runtime._attempt, input, call)

    async def inspect(self, input: object, *, idempotency_key: str | None = None) -> CodeResult:
        """Reports where the run of a tool call stands, as with `show`, and changes nothing."""
        call = encode_options({"idempotency_key": idempotency_key, "inspect": True, "show": True})
        return await self._start(self._runtime._untraced, input, call)

    call_sync = blocking(call)
    inspect_sync = blocking(inspect)

    def _define(self) -> Any:
        selection = {name: self._run.get(name) for name in ("functions", "allow")}
        selection["in_session"] = bool(self._run.get("session"))
        text = _selection_text(selection, self._runtime._decimals)
        return self._runtime._do("describeCodeTool", f"[{self._tool_text},{text}]")

    async def _start(self, attempt: Any, input: object, call: str) -> CodeResult:
        # The core parses the model's JSON, so that whatever is wrong with it comes back as text.
        given = (
            input
            if isinstance(input, str)
            else json.dumps({**input} if isinstance(input, Mapping) else input)
        )
        texts = [encode(_well_formed(given), "input"), self._tool_text, call]
        options, callers = {**self._run}, _CALLERS.get(())
        if self._session_key and self._session_key in callers and (caller := CURRENT.get(None)):
            options |= apart_from(caller, options)
        token = _CALLERS.set((*callers, self._session_key))
        try:
            ended = await attempt("callCodeTool", lambda _: texts, options)
        finally:
            _CALLERS.reset(token)
        result = build(CodeResult, ended.data.pop("tool"))
        with self._lock:
            self._run["labels"] = sorted({*(self._run.get("labels") or ()), *result.labels})
        if result.run_id is not None:
            result.outcome = ended.attempt.attach_causes(
                build(Outcome, ended.data), *ended.failed_by
            )
            result.requests = result.outcome.requests
        return result
