"""Scopes share the threads that run plain functions."""

import asyncio
import threading

import runsdk

BLOCKS = "await Promise.all(Array.from({ length: input }, () => block()))"


class Blockage:
    """`block` holds its thread until its scope is released."""

    def __init__(self, runtime, scopes):
        self.started = []
        self.released = {scope: threading.Event() for scope in scopes}
        self._changed = threading.Condition()

        @runtime.function()
        def block(call: runsdk.Call) -> None:
            with self._changed:
                self.started.append(call.scope)
                self._changed.notify_all()
            assert self.released[call.scope].wait(30)

        @runtime.function()
        def started() -> str:
            return "".join(self.started)

        @runtime.function()
        async def after() -> None: ...

    async def has_started(self, count):
        def wait():
            with self._changed:
                assert self._changed.wait_for(lambda: len(self.started) >= count, 30)

        await asyncio.to_thread(wait)

    def release(self):
        for event in self.released.values():
            event.set()


def test_a_function_runs_while_another_scope_blocks_every_thread():
    async def main(runtime):
        blockage = Blockage(runtime, "a")
        greedy = asyncio.create_task(runtime.run(BLOCKS, input=20, scope="a"))
        await blockage.has_started(4)
        other = await runtime.run("return [await started(), await started()]", scope="b")
        blockage.release()
        assert other.value == ["aaaa", "aaaa"]
        assert (await greedy).status == "completed"

    with runsdk.Runtime(max_threads=4) as runtime:
        asyncio.run(main(runtime))


def test_one_thread_serves_scopes_in_turn_and_one_call_at_a_time():
    # Calls start in order, so every `block` waits for the thread by the time that `after` returns.
    source = """const blocks = Array.from({ length: input }, () => block());
        await after(); console.log('queued'); await Promise.all(blocks)"""

    async def main(runtime):
        blockage = Blockage(runtime, "ab")
        queued = asyncio.Semaphore(0)

        def on_event(event):
            if event.kind == "log":
                queued.release()

        runs = []
        for scope, count in (("a", 5), ("b", 2)):
            run = runtime.run(source, input=count, scope=scope, on_event=on_event)
            runs.append(asyncio.create_task(run))
            await queued.acquire()
        await blockage.has_started(1)
        assert blockage.started == ["a"]
        blockage.release()
        assert [one.status for one in await asyncio.gather(*runs)] == ["completed"] * 2
        assert "".join(blockage.started) == "aababaa"

    with runsdk.Runtime(max_threads=1) as runtime:
        asyncio.run(main(runtime))
