import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

from ._attempt import Attempt
from ._blocking import blocking
from ._decimals import Decimals
from ._decode import decode
from ._encode import encode, encode_list, encode_options
from ._errors import RunsdkError
from ._events import EventStream, Observer
from ._fleet import Fleet
from ._functions import DECORATED, FunctionOptions, Functions, FunctionTable, HostFunction
from ._lifecycle import policy_spec
from ._mcp import McpLogin, McpServer, McpStatus
from ._options import (
    CheckOptions,
    Policy,
    ResumeOptions,
    RunOptions,
    SecretOwner,
    Selection,
    StartOptions,
)
from ._outcome import Decision, Outcome, Request, RequestInfo, RunInfo, SandboxReport, build
from ._oversight import Oversight
from ._reports import CheckReport
from ._script import Script
from ._sessions import Sessions

F = TypeVar("F", bound=Callable[..., Any])

_Decisions = Decision | Iterable[Decision]


def _decision_text(decision: object, name: str, decimals: Decimals) -> str:
    members = vars(decision) if isinstance(decision, Decision) else decision
    # The bounds of a grant are numbers, whatever a script gets.
    if isinstance(members, dict) and members.get("grant") is not None:
        decision = {**members, "grant": decode(encode(members["grant"], f"{name}.grant"))}
    return encode(decision, name, decimals=decimals)


def _decisions_text(decisions: _Decisions, decimals: Decimals) -> str:
    each = [decisions] if isinstance(decisions, Decision | dict) else decisions
    texts = (_decision_text(one, f"decisions[{i}]", decimals) for i, one in enumerate(each))
    return f"[{','.join(texts)}]"


def _selection_text(options: dict[str, Any], decimals: Decimals) -> str:
    table = FunctionTable(options.get("functions"), decimals)
    return encode_options({**options, "functions": table.specs})


class Runtime(Oversight, Fleet, Sessions):
    """Runs scripts, each in a sandboxed process of its own.

    Any thread and any event loop may use a runtime. Each coroutine method has a blocking version,
    whose name ends in `_sync`.
    """

    def function(
        self, name: str | None = None, **options: Unpack[FunctionOptions]
    ) -> Callable[[F], F]:
        """A decorator that adds a host function, by default under its own name.

        A coroutine function runs on the caller's loop, and any other on a thread.
        """
        if callable(name):
            raise RunsdkError("INVALID_OPTION", "write @runtime.function(), with parentheses")

        def register(run: F) -> F:
            given = name or run.__name__
            self.add({given: HostFunction(run, **options)})
            # A bound method takes no attribute.
            with contextlib.suppress(AttributeError):
                setattr(run, DECORATED, (given, options))
            return run

        return register

    def add(self, functions: Functions) -> Self:
        """Adds host functions. Attempts that start after this call can use them.

        A function replaces an earlier one of the same name. What was approved for the earlier one
        then counts only if both have the same `version`.
        """
        table = FunctionTable(functions, self._decimals)
        with self._connection() as link:
            text = encode_list(self._table.revised(table), "functions")
            link.bridge.do("add", text)
            self._table.extend(table)
            self._added.append(text)
        return self

    async def connect_mcp(
        self,
        servers: Mapping[str, McpServer] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        required: bool = True,
        wait_ms: int | None = None,
    ) -> list[McpStatus]:
        """Adds the tools of MCP servers, and keeps them up to date until the runtime closes.

        `config` is the path of a runsdk.toml, or of an editor's JSON file of MCP servers. With
        `required=False`, an unavailable server is not an error, and its tools are added when it
        comes up. A server that takes longer than `wait_ms` to start counts as unavailable.
        """
        given = {"servers": servers, "config": config and os.path.abspath(config)}
        status = await self._call(
            list[McpStatus], "connectMcp", **given, required=required, wait_ms=wait_ms
        )
        self._mcp.append(given)
        return status

    def mcp_status(self) -> list[McpStatus]:
        """Returns the current state of each server that `connect_mcp` added."""
        return build(list[McpStatus], self._do("mcpStatus", "null"))

    async def finish_mcp_login(self, redirected_to: str) -> McpLogin:
        """Completes a login to an MCP server, given the URL that the browser was redirected to.

        Decide the run's `auth` request afterwards.
        """
        return await self._call(McpLogin, "finishMcpLogin", encode(redirected_to, "redirected_to"))

    async def secret(self, name: str) -> Any:
        """Reads a credential for host functions, or returns None if there is none.

        Secrets are sealed in the store, and every runtime on the store shares them.
        """
        return await self._call(object, "secret", encode(name, "name"))

    async def set_secret(self, name: str, value: Any, **owner: Unpack[SecretOwner]) -> bool:
        """Stores a secret, or removes it if `value` is None. Returns whether it existed before.

        `scope` and `principal` name its owner, so that `erase` can find it. Without them, the
        secret keeps the owner that it had.
        """
        text = encode(value, "value", decimals=self._decimals)
        return await self._call(bool, "setSecret", encode(name, "name"), text, **owner)

    def set_policy(self, policy: Policy) -> None:
        """Replaces the policy, from the next call of every run.

        If this raises, the old policy stays.
        """
        with self._connection() as link:
            if callable(policy):
                self._hooks.policy = policy
            link.bridge.do("setPolicy", encode(policy_spec(policy), "policy"))
            self._keep_policy(link, policy)

    def reload_policy(self) -> None:
        """Reads the policy's file again. If this raises, the old policy stays."""
        if self._policy_file is None:
            problem = "the policy is not from a file, so it cannot be read again"
            raise RunsdkError("INVALID_OPTION", problem)
        self.set_policy(self._policy_file)

    def types(self, **selection: Unpack[Selection]) -> str:
        """Returns TypeScript declarations of the host functions, to show to a model."""
        return str(self._do("types", _selection_text({**selection}, self._decimals)))

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        max_chars: int | None = None,
        **selection: Unpack[Selection],
    ) -> str:
        """Returns the declarations of the functions that best match `query`, best first."""
        options = _selection_text(
            {**selection, "limit": limit, "max_chars": max_chars}, self._decimals
        )
        return str(self._do("search", f"[{encode(query, 'query')},{options}]"))

    def instructions(self, **selection: Unpack[Selection]) -> str:
        """Returns a short prompt that tells a model how to write a script for this runtime.

        The declarations are not included; see `types`.
        """
        return str(self._do("instructions", _selection_text({**selection}, self._decimals)))

    async def run(self, source: str, **options: Unpack[RunOptions]) -> Outcome:
        """Runs JavaScript or TypeScript until it completes, fails or pauses.

        Cancelling the asyncio task cancels the run.
        """
        text = encode(source, "source")
        return (await self._outcomes("run", lambda _: [text], {**options}))[0]

    async def check(self, source: str, **options: Unpack[CheckOptions]) -> CheckReport:
        """Finds a script's mistakes, such as a wrong argument, without running any of it."""
        text = encode(source, "source")
        return build(
            CheckReport, (await self._untraced("check", lambda _: [text], {**options})).data
        )

    async def compile(
        self,
        source: str,
        *,
        input_as_globals: bool = False,
        reuse: bool = False,
        quick: Sequence[str] | None = None,
        fields: Iterable[str] | None = None,
        helpers: str | None = None,
        **defaults: Unpack[StartOptions],
    ) -> Script:
        """Compiles a script without running it. Raises CompileError if it cannot be run.

        With `input_as_globals`, the members of each input are also globals. `reuse` keeps the
        script's task between runs of one scope, so a later input can see whatever the script left
        on built-ins or in its modules. `fields` are the names that a formula may use: each input's
        members of these names are its variables, and an unknown name or another likely mistake is
        a CompileError. `helpers` is JavaScript or TypeScript whose top-level declarations the
        script can use. With `quick`, each run takes over the task of an earlier one, and is not
        stored if it only reads through the functions that match these patterns. The other options
        are the defaults for each run of the script.
        """
        options = {
            "input_as_globals": input_as_globals,
            "reuse": reuse,
            "quick": quick,
            # The core refuses a lone string, which must not be taken for its letters.
            "fields": fields if fields is None or isinstance(fields, str) else list(fields),
            "helpers": helpers,
        }
        script = Script(self, source, options, {**defaults})
        await script._load()
        return script

    async def resume(
        self,
        *,
        run_id: str | None = None,
        continuation: str | None = None,
        decisions: _Decisions = (),
        **options: Unpack[ResumeOptions],
    ) -> Outcome:
        """Records the decisions, if any, and continues the run."""
        checkpoint = encode_options({"run_id": run_id, "continuation": continuation})
        texts = [checkpoint, _decisions_text(decisions, self._decimals)]
        return (await self._outcomes("resume", lambda _: texts, {**options}))[0]

    def stream(self, source: str, **options: Unpack[RunOptions]) -> EventStream:
        """Like `run`, but returns a stream of events. Leaving the loop does not stop the run."""
        also = options.pop("on_event", None)
        return EventStream(lambda tell: self.run(source, **options | {"on_event": tell}), also=also)

    def stream_resume(
        self,
        *,
        run_id: str | None = None,
        continuation: str | None = None,
        decisions: _Decisions = (),
        **options: Unpack[ResumeOptions],
    ) -> EventStream:
        """Like `resume`, but returns a stream of events."""
        also = options.pop("on_event", None)
        given: Any = {"run_id": run_id, "continuation": continuation, "decisions": decisions}
        return EventStream(lambda tell: self.resume(**given | options, on_event=tell), also=also)

    def events(
        self, run_id: str, *, after: int = 0, follow: bool = False, scope: str | None = None
    ) -> EventStream:
        """Streams the past and new events of a stored run, whichever process runs it.

        `after` skips the events up to and including that number. With `follow`, the stream
        continues through pauses.
        """

        async def watch(tell: Observer) -> Outcome:
            options = encode_options({"after": after, "follow": follow, "scope": scope})
            with self._connection() as link:
                listener = Attempt(
                    link.bridge, link.threads, link.iterators, {}, self._hooks, None, tell
                )
                operation = link.start("watch", f"[{encode(run_id, 'run_id')},{options}]", listener)
            return build(Outcome, (await link.wait(operation)).data())

        return EventStream(watch, only_watches=True)

    async def decide(self, decisions: _Decisions, *, scope: str | None = None) -> list[Request]:
        """Records all the decisions or none, and returns their requests. It resumes nothing."""
        return await self._call(
            list[Request], "decide", _decisions_text(decisions, self._decimals), scope=scope
        )

    async def pending(
        self,
        *,
        scope: str | None = None,
        ids: Sequence[str] | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[Request]:
        """Lists the requests that wait for a decision, oldest first.

        For the next page, set `after` to the id of the last request.
        """
        return await self._call(
            list[Request], "pending", scope=scope, ids=ids, limit=limit, after=after
        )

    async def describe_request(self, request_id: str, *, scope: str | None = None) -> RequestInfo:
        """Returns a stored request, whether it is pending or closed, and what became of it."""
        return await self._call(
            RequestInfo, "describeRequest", encode(request_id, "request_id"), scope=scope
        )

    async def preview_grant(self, decision: Decision, *, scope: str | None = None) -> list[Request]:
        """Returns the other waiting requests that the grant would approve. It records nothing."""
        text = _decision_text(decision, "decision", self._decimals)
        return await self._call(list[Request], "previewGrant", text, scope=scope)

    async def get(self, run_id: str, *, scope: str | None = None) -> Outcome:
        """Returns the latest outcome of a stored run. Its status can be "running"."""
        return await self._call(Outcome, "get", encode(run_id, "run_id"), scope=scope)

    async def describe(self, run_id: str, *, scope: str | None = None) -> RunInfo:
        """Returns how a stored run was started, with its latest outcome."""
        return await self._call(RunInfo, "describe", encode(run_id, "run_id"), scope=scope)

    async def cancel(self, run_id: str, *, scope: str | None = None) -> Outcome:
        """Ends a stored run permanently, whichever process runs it."""
        return await self._call(Outcome, "cancel", encode(run_id, "run_id"), scope=scope)

    async def inspect_sandbox(self) -> SandboxReport:
        """Reports which layers of the sandbox are active on this machine."""
        return await self._call(SandboxReport, "inspectSandbox")

    connect_mcp_sync = blocking(connect_mcp)
    finish_mcp_login_sync = blocking(finish_mcp_login)
    secret_sync = blocking(secret)
    set_secret_sync = blocking(set_secret)
    run_sync = blocking(run)
    check_sync = blocking(check)
    compile_sync = blocking(compile)
    resume_sync = blocking(resume)
    decide_sync = blocking(decide)
    pending_sync = blocking(pending)
    describe_request_sync = blocking(describe_request)
    preview_grant_sync = blocking(preview_grant)
    get_sync = blocking(get)
    describe_sync = blocking(describe)
    cancel_sync = blocking(cancel)
    inspect_sandbox_sync = blocking(inspect_sandbox)

    def close(self, *, drain_ms: int = 0) -> None:
        """Interrupts the attempts in progress, and releases every process, thread and descriptor.

        The interrupted runs can be resumed later. With `drain_ms`, it calls `drain` first.

        This method blocks, so use `aclose` if attempts are in progress on this thread's event loop.
        If it is called there with `drain_ms` anyway, as from a signal handler during `work_sync`,
        it starts the drain on another thread and returns at once.
        """
        if drain_ms and (link := self._link) is not None:
            if link.serves(asyncio._get_running_loop()):
                return threading.Thread(target=self.close, kwargs={"drain_ms": drain_ms}).start()
            blocking(Runtime._drain_if_open)(self, drain_ms)
        self._close(abandon=False)

    async def aclose(self, *, drain_ms: int = 0) -> None:
        """Like `close`, but does not block the event loop."""
        if drain_ms and self._link is not None:
            await self._drain_if_open(drain_ms)
        try:
            closed = asyncio.get_running_loop().run_in_executor(None, self.close)
        except RuntimeError:
            # The system allows no more threads. This way of closing does not need the loop.
            return self._close(abandon=True)
        await closed

    async def _drain_if_open(self, timeout_ms: int) -> None:
        try:
            await self.drain(timeout_ms)
        except RunsdkError as error:
            if error.code != "RUNTIME_CLOSED":
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
