"""What a runtime does to the process around it."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import runsdk


def python(body, *args, first="import runsdk"):
    source = (
        f"import asyncio, gc, json, os, signal, sys, threading\n{first}\n{textwrap.dedent(body)}"
    )
    environment = {"PYTHONPATH": str(Path(runsdk.__file__).parent.parent)}
    return subprocess.run(
        [sys.executable, "-c", source, *args],
        env=environment,
        capture_output=True,
        text=True,
        timeout=150,
    )


@pytest.mark.parametrize("where", ["plain", "in a running loop"])
def test_ctrl_c_cancels_the_run(tmp_path, where):
    result = python(
        """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        runtime = runsdk.Runtime(store=sys.argv[1])
        ids = []
        def interrupt(event):
            ids.append(event.run_id)
            os.kill(os.getpid(), signal.SIGINT)
        def block():
            try:
                runtime.run_sync("console.log(); for (;;) {}", on_event=interrupt)
            except KeyboardInterrupt:
                print(runtime.get_sync(ids[0]).error.code)
        async def cell():
            block()
        loop = asyncio.new_event_loop()
        block() if sys.argv[2] == "plain" else loop.run_until_complete(cell())
        """,
        tmp_path / "runs.db",
        where,
    )
    assert (result.stdout, result.stderr) == ("CANCELLED\n", "")


def test_a_signal_handler_can_drain_a_blocking_worker(tmp_path):
    result = python(
        """
        runtime = runsdk.Runtime(store=sys.argv[1])
        @runtime.function(approval=True)
        async def pay():
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.sleep(0.3)
        runtime.decide_sync(runtime.run_sync("await pay()").requests[0].approve())
        signal.signal(signal.SIGTERM, lambda *_: runtime.close(drain_ms=20_000))
        print(runtime.work_sync())
        """,
        tmp_path / "runs.db",
    )
    assert (result.stdout, result.stderr) == (
        "WorkReport(resumed=1, told=0, pruned=0, errors=0)\n",
        "",
    )


def test_a_runtime_from_before_a_fork_works_on_both_sides(tmp_path):
    result = python(
        """
        runtime = runsdk.Runtime(store=sys.argv[1])
        runtime.function("gate", approval=True)(lambda: os.getpid())
        paused = [runtime.run_sync("return gate()") for _ in range(3)]
        def finish(one):
            return runtime.resume_sync(run_id=one.run_id, decisions=one.requests[0].approve()).value
        for one in paused[:2]:
            if os.fork() == 0:
                sys.exit(0 if finish(one) == os.getpid() else 1)
        statuses = [os.wait()[1] for _ in range(2)]
        print(statuses, finish(paused[2]) == os.getpid(), runtime.pending_sync())
        """,
        tmp_path / "runs.db",
    )
    assert (result.stdout, result.stderr) == ("[0, 0] True []\n", "")


def test_a_fork_during_a_run_leaves_the_store_to_the_parent(tmp_path):
    result = python(
        """
        runtime = runsdk.Runtime(store=sys.argv[1])
        @runtime.function()
        def split():
            child = os.fork()
            if child == 0:
                try:
                    runtime.types()
                except runsdk.RunsdkError as error:
                    os._exit(7 if "forked" in error.message else 1)
                os._exit(1)
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(runtime.run_sync("return split()").value)
        """,
        tmp_path / "runs.db",
    )
    assert result.stdout == "7\n", result.stderr


def test_exiting_with_runs_in_flight_neither_hangs_nor_crashes():
    result = python(
        """
        runtime = runsdk.Runtime(grace_ms=600_000)
        started = threading.Semaphore(0)
        @runtime.function()
        async def hang():
            started.release()
            await asyncio.sleep(600)
        @runtime.function()
        def block(call: runsdk.Call):
            started.release()
            call.cancelled.wait(600)
        for source in ("await hang()", "await block()", "for (;;) {}"):
            threading.Thread(target=runtime.run_sync, args=[source], daemon=True).start()
        started.acquire(), started.acquire()
        sys.exit(9)
        """
    )
    assert (result.returncode, result.stderr) == (9, "")


def test_10000_runs_and_200_runtimes_leave_the_process_as_it_was():
    result = python(
        """
        import time
        def measure():
            gc.collect()
            time.sleep(0.05)
            threads = os.listdir("/proc/self/task")
            children = "".join(open(f"/proc/self/task/{t}/children").read() for t in threads)
            descriptors = os.listdir("/proc/self/fd")
            return {"threads": len(threads), "descriptors": len(descriptors), "children": children}
        def memory():
            measure()
            pages = int(open("/proc/self/statm").read().split()[1])
            return pages * os.sysconf("SC_PAGESIZE") / 2**20
        async def echo(value):
            return value
        async def runs(runtime, count):
            for i in range(count):
                outcome = await runtime.run("return (await echo(input)).length", input=f"{i:4096}")
                assert outcome.value == 4096
        async def both(runtime, count):
            await asyncio.gather(runs(runtime, count), runs(runtime, count))
        def runtimes(count):
            for i in range(count):
                with runsdk.Runtime(functions={"one": lambda: 1}) as runtime:
                    assert i % 4 or runtime.run_sync("return one()").value == 1
        runtimes(10)
        before = measure()
        with runsdk.Runtime(functions={"echo": echo}) as runtime:
            asyncio.run(both(runtime, 1000))
            warm = memory()
            asyncio.run(both(runtime, 4000))
        runtimes(200)
        print(json.dumps([before, measure(), memory() - warm]))
        """
    )
    assert result.stderr == ""
    before, after, grown_mib = json.loads(result.stdout)
    assert after == {**before, "children": ""}
    # To keep the input of each run would take 32 MiB.
    assert grown_mib < 16


def test_on_another_system_only_making_a_runtime_fails_and_it_says_why():
    first = "import platform; platform.system = lambda: 'Darwin'; import runsdk"
    result = python(
        "print(runsdk.call_function_sync(lambda: 7).value); runsdk.Runtime()", first=first
    )
    assert result.stdout == "7\n"
    assert "UNSUPPORTED_SYSTEM: a runtime needs Linux on x86-64 or arm64" in result.stderr
    assert "this is Darwin" in result.stderr


def test_the_import_needs_no_fork():
    first = "import random, logging, concurrent.futures.thread; del os.fork, os.register_at_fork"
    assert python("import runsdk", first=first).stderr == ""


def test_nothing_native_is_loaded_until_a_runtime_is_made():
    result = python(
        """
        def is_loaded():
            return "librunsdk" in open("/proc/self/maps").read()

        runsdk.call_function_sync(runsdk.HostFunction(lambda: 7))
        runsdk.ManualClock().advance_sync(5)
        print(is_loaded())
        runsdk.Runtime().close()
        print(is_loaded())
        """
    )
    assert (result.stdout, result.stderr) == ("False\nTrue\n", "")


def test_a_forked_child_may_collect_a_runtime_that_its_parent_had_closed():
    result = python(
        """
        runtime = runsdk.Runtime()
        garbage = [runtime._link.bridge]
        garbage.append(garbage)
        runtime.close()
        gc.disable()
        del runtime, garbage
        if os.fork() == 0:
            # The child's threads take over the records of the parent's.
            runsdk.Runtime().close()
            gc.collect()
            os._exit(0)
        print(os.wait()[1])
        """
    )
    assert (result.stdout, result.stderr) == ("0\n", "")


def test_functions_wait_and_the_runtime_closes_when_no_thread_can_start():
    result = python(
        """
        async def main():
            runtime = runsdk.Runtime(functions={"double": lambda n: 2 * n})
            await runtime.run("return 1")
            # No thread of Python can get such a stack.
            threading.stack_size(1 << 50)
            source = "await double(0); return Promise.all([1, 2, 3].map(n => double(n)))"
            print((await runtime.run(source)).value)
            await runtime.aclose(drain_ms=1000)
            try:
                await runtime.run("return 1")
            except runsdk.RunsdkError as error:
                print(error.code)

        asyncio.run(main())
        """
    )
    assert result.stdout == "[2, 4, 6]\nRUNTIME_CLOSED\n", result.stderr
