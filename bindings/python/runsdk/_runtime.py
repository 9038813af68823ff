import asyncio
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeVar, Unpack

from ._attempt import Attempt
from ._blocking import blocking
from ._decimals import Decimals
from ._decode import decode
from ._encode import encode, encode_list, encode_options
from ._errors import RunsdkError
from ._events import EventStream, Observer
from ._fleet import Fleet
from ._functions import FunctionOptions, Functions, FunctionTable, HostFunction
from ._lifecycle import policy_spec
from ._mcp import McpLogin, McpServer, McpStatus
from ._options import Policy, ResumeOptions, RunOptions, Selection, StartOptions
from ._outcome import Decision, Outcome, Request, RunInfo, SandboxReport, build
from ._oversight import Oversight
from ._script import Script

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


class Runtime(Oversight, Fleet):
    """Runs scripts, each in a sandboxed process of its own. Any thread and any loop may use it.

    Each coroutine has a twin that blocks, whose name ends in `_sync`.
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
            self.add({name or run.__name__: HostFunction(run, **options)})
            return run

        return register

    def add(self, functions: Functions) -> Self:
        """Adds functions for the attempts that start from now on."""
        table = FunctionTable(functions, self._decimals)
        with self._connection() as link:
            link.bridge.do("add", encode_list(table.specs, "functions"))
            self._table.by_name.update(table.by_name)
            self._table.hooks.update(table.hooks)
            self._table.specs += table.specs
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

        `config` is a runsdk.toml, or the JSON of an editor. Unless they are `required`, a server
        that is unavailable is no error, and its tools come when it does. One that takes longer
        than `wait_ms` to start counts as that.
        """
        given = {"servers": servers, "config": config and os.path.abspath(config)}
        status = await self._call(
            list[McpStatus], "connectMcp", **given, required=required, wait_ms=wait_ms
        )
        self._mcp.append(given)
        return status

    def mcp_status(self) -> list[McpStatus]:
        return build(list[McpStatus], self._do("mcpStatus", "null"))

    async def finish_mcp_login(self, redirected_to: str) -> McpLogin:
        """Takes the address at which a login ended. Its `auth` request is then to be decided."""
        return await self._call(McpLogin, "finishMcpLogin", encode(redirected_to, "redirected_to"))

    async def secret(self, name: str) -> Any:
        """A credential for host functions, sealed in the store for all that use that; or None."""
        return await self._call(object, "secret", encode(name, "name"))

    async def set_secret(self, name: str, value: Any) -> bool:
        """None removes it. Gives whether there was one before."""
        text = encode(value, "value", decimals=self._decimals)
        return await self._call(bool, "setSecret", encode(name, "name"), text)

    def set_policy(self, policy: Policy) -> None:
        """It holds from the next call of every run. If this raises, the old policy stays."""
        with self._connection() as link:
            if callable(policy):
                self._hooks.policy = policy
            link.bridge.do("setPolicy", encode(policy_spec(policy), "policy"))
            self._keep_policy(link, policy)

    def reload_policy(self) -> None:
        """Reads the file of the policy again. If this raises, the old policy stays."""
        if self._policy_file is None:
            problem = "the policy is not from a file, so it cannot be read again"
            raise RunsdkError("INVALID_OPTION", problem)
        self.set_policy(self._policy_file)

    def types(self, **selection: Unpack[Selection]) -> str:
        """TypeScript declarations of the functions."""
        return str(self._do("types", _selection_text({**selection}, self._decimals)))

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        max_chars: int | None = None,
        **selection: Unpack[Selection],
    ) -> str:
        """The declarations of the functions that fit the words of `query` best, the best first."""
        options = _selection_text(
            {**selection, "limit": limit, "max_chars": max_chars}, self._decimals
        )
        return str(self._do("search", f"[{encode(query, 'query')},{options}]"))

    def instructions(self, **selection: Unpack[Selection]) -> str:
        """A short prompt about what a script may be and use here, without the declarations."""
        return str(self._do("instructions", _selection_text({**selection}, self._decimals)))

    async def run(self, source: str, **options: Unpack[RunOptions]) -> Outcome:
        """`source` is JavaScript or TypeScript. Cancelling the task cancels the run."""
        text = encode(source, "source")
        return (await self._outcomes("run", lambda _: [text], {**options}))[0]

    async def compile(
        self,
        source: str,
        *,
        input_as_globals: bool = False,
        reuse: bool = False,
        **defaults: Unpack[StartOptions],
    ) -> Script:
        """Reads a source once, and runs none of it. Raises CompileError if it cannot be run.

        With `input_as_globals`, the members of each input are globals too. `reuse` keeps a task
        between calls of one scope, and a later input can then see what the script left on built-ins
        or in its modules. The other options are the defaults for each call of the script.
        """
        options = {"input_as_globals": input_as_globals, "reuse": reuse}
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
        """Goes on with a run, with any number of decisions."""
        checkpoint = encode_options({"run_id": run_id, "continuation": continuation})
        texts = [checkpoint, _decisions_text(decisions, self._decimals)]
        return (await self._outcomes("resume", lambda _: texts, {**options}))[0]

    def stream(self, source: str, **options: Unpack[RunOptions]) -> EventStream:
        """As `run`, with its events to loop over. To leave the loop does not stop the run."""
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
        """The same for `resume`."""
        also = options.pop("on_event", None)
        given: Any = {"run_id": run_id, "continuation": continuation, "decisions": decisions}
        return EventStream(lambda tell: self.resume(**given | options, on_event=tell), also=also)

    def events(
        self, run_id: str, *, after: int = 0, follow: bool = False, scope: str | None = None
    ) -> EventStream:
        """The events of a stored run, wherever it runs: those so far, then new ones while it runs.

        `after` is the number of the last one that is known. `follow` goes on through pauses.
        """

        async def watch(tell: Observer) -> Outcome:
            options = encode_options({"after": after, "follow": follow, "scope": scope})
            with self._connection() as link:
                listener = Attempt(link.bridge, link.threads, {}, self._hooks, None, tell)
                operation = link.start("watch", f"[{encode(run_id, 'run_id')},{options}]", listener)
            return build(Outcome, decode((await link.wait(operation))[1]))

        return EventStream(watch, only_watches=True)

    async def decide(self, decisions: _Decisions, *, scope: str | None = None) -> list[Request]:
        """Records all the decisions or none, without resuming, and gives their requests."""
        return await self._call(
            list[Request], "decide", _decisions_text(decisions, self._decimals), scope=scope
        )

    async def pending(
        self, *, scope: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[Request]:
        """The requests that wait, oldest first. `after` is the id of the last one seen."""
        return await self._call(list[Request], "pending", scope=scope, limit=limit, after=after)

    async def get(self, run_id: str, *, scope: str | None = None) -> Outcome:
        return await self._call(Outcome, "get", encode(run_id, "run_id"), scope=scope)

    async def describe(self, run_id: str, *, scope: str | None = None) -> RunInfo:
        return await self._call(RunInfo, "describe", encode(run_id, "run_id"), scope=scope)

    async def cancel(self, run_id: str, *, scope: str | None = None) -> Outcome:
        """Ends a stored run for good, in whichever process it runs."""
        return await self._call(Outcome, "cancel", encode(run_id, "run_id"), scope=scope)

    async def inspect_sandbox(self) -> SandboxReport:
        return await self._call(SandboxReport, "inspectSandbox")

    connect_mcp_sync = blocking(connect_mcp)
    finish_mcp_login_sync = blocking(finish_mcp_login)
    secret_sync = blocking(secret)
    set_secret_sync = blocking(set_secret)
    run_sync = blocking(run)
    compile_sync = blocking(compile)
    resume_sync = blocking(resume)
    decide_sync = blocking(decide)
    pending_sync = blocking(pending)
    get_sync = blocking(get)
    describe_sync = blocking(describe)
    cancel_sync = blocking(cancel)
    inspect_sandbox_sync = blocking(inspect_sandbox)

    def close(self, *, drain_ms: int = 0) -> None:
        """Ends the attempts in flight, resumably, and leaves no process, thread or descriptor.

        With `drain_ms`, it drains first. It blocks: with attempts in flight on this thread's loop,
        use `aclose`. There, as in a signal handler under `work_sync`, a drain only begins.
        """
        if drain_ms and (link := self._link) is not None:
            if link.serves(asyncio._get_running_loop()):
                return threading.Thread(target=self.close, kwargs={"drain_ms": drain_ms}).start()
            try:
                self.drain_sync(drain_ms)
            except RunsdkError as error:
                if error.code != "RUNTIME_CLOSED":
                    raise
        self._close(abandon=False)

    async def aclose(self, *, drain_ms: int = 0) -> None:
        await asyncio.to_thread(self.close, drain_ms=drain_ms)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
