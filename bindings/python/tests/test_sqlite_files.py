"""A SQLite store, while the application does things of its own with the store's files."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest
import runsdk

ENVIRONMENT = {"PYTHONPATH": str(Path(runsdk.__file__).parent.parent)}
SUFFIXES = ["", "-wal", "-shm"]
UNDER_GVISOR = "RUNSDK_TEST_GVISOR" in os.environ
shares_the_store = pytest.mark.skipif(
    UNDER_GVISOR, reason="under gVisor, another SQLite library cannot share a store"
)


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "runs.db")


def application(store, body):
    """The command of a process that has a runtime with a used store."""
    start = """
        import os, shutil, sqlite3, subprocess, sys, runsdk
        store = sys.argv[1]
        runtime = runsdk.Runtime(store=store)
        runtime.run_sync("return 1")
        """
    return [sys.executable, "-c", textwrap.dedent(start) + textwrap.dedent(body), store]


def is_locked(path):
    probe = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    ended = subprocess.run([sys.executable, "-c", probe, path], capture_output=True, text=True)
    return "BlockingIOError" in ended.stderr


def open_files(store):
    links = [Path("/proc/self/fd", name) for name in os.listdir("/proc/self/fd")]
    return [link for link in links if str(link.resolve()).startswith(store)]


@pytest.mark.parametrize(
    "meddling",
    [
        pytest.param(
            "db = sqlite3.connect(store); db.execute('SELECT * FROM runs').fetchall(); db.close()",
            marks=shares_the_store,
        ),
        "[shutil.copy(store + end, store + '.copy' + end) for end in ('', '-wal', '-shm')]",
        "runsdk.Runtime(store=store).close(); open(store).close(); open(store + '-shm').close()",
    ],
    ids=["reads", "copies", "has a second runtime"],
)
def test_a_refund_outlasts_a_crash_of_an_application_that_opens_the_files(store, meddling):
    body = f"""
        {meddling}
        pending = [sys.executable, "-m", "runsdk", "pending", "--store", store]
        subprocess.run(pending, check=True, capture_output=True)
        runtime.function("refund")(lambda: "first")
        print(runtime.run_sync("return refund()", idempotency_key="A-1").value, flush=True)
        os._exit(0)
        """
    assert subprocess.check_output(application(store, body), env=ENVIRONMENT) == b"first\n"
    with runsdk.Runtime(store=store) as runtime:
        runtime.function("refund")(lambda: "second")
        assert runtime.run_sync("return refund()", idempotency_key="A-1").value == "first"


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("replaced", [False, True], ids=["removed", "replaced"])
def test_nothing_is_committed_to_a_file_that_is_gone(store, suffix, replaced):
    refunds = []
    with runsdk.Runtime(store=store) as runtime:
        runtime.function("refund")(lambda: refunds.append(1))

        @runtime.function(effect="read")
        def lose():
            shutil.copy(store + suffix, store + ".copy")
            os.remove(store + suffix)
            if replaced:
                os.rename(store + ".copy", store + suffix)

        outcome = runtime.run_sync("await refund(); await lose(); await refund()")
        assert (outcome.error.code, refunds) == ("STORE_FAILED", [1])
        assert f"{store}{suffix} was removed, moved or replaced" in outcome.error.message
        with pytest.raises(runsdk.RunsdkError, match="was removed"):
            runtime.pending_sync()
    # The files at these paths are not this runtime's to delete.
    assert os.path.exists(store + suffix) == replaced


def test_what_a_removed_log_held_is_saved(store):
    body = """
        print(runtime.run_sync("return 7").run_id, end="", flush=True)
        os.remove(store + "-wal"), os.remove(store + "-shm")
        try:
            runtime.pending_sync()
        finally:
            os._exit(0)
        """
    run_id = subprocess.check_output(application(store, body), env=ENVIRONMENT, text=True)
    with runsdk.Runtime(store=store) as runtime:
        assert runtime.get_sync(run_id).value == 7


@shares_the_store
def test_two_runtimes_and_the_sqlite_module_take_turns_in_one_process(store):
    def write(runtime):
        values.extend(runtime.run_sync("return count()").value for _ in range(60))

    values, rows = [], 0
    with (
        runsdk.Runtime(store=store) as first,
        runsdk.Runtime(store=store) as second,
        contextlib.closing(sqlite3.connect(store, timeout=60, isolation_level=None)) as own,
    ):
        own.execute("CREATE TABLE notes (text)")
        threads = [threading.Thread(target=write, args=[one]) for one in (first, second)]
        for runtime, thread in zip((first, second), threads, strict=True):
            runtime.function("count")(lambda: 1)
            thread.start()
        while rows < 20_000 and any(thread.is_alive() for thread in threads):
            rows += own.execute("INSERT INTO notes VALUES ('note')").rowcount
            threads[0].join(0.001)
        for thread in threads:
            thread.join()
        assert values == [1] * 120
        assert own.execute("SELECT count(*) FROM notes").fetchone() == (rows,)
        assert own.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert len(first.runs_sync(state="completed", limit=1000)) == 120


@shares_the_store
def test_closing_a_runtime_leaves_the_application_its_own_locks(store):
    runsdk.Runtime(store=store).close()
    with contextlib.closing(sqlite3.connect(store)) as own:
        own.execute("SELECT * FROM runs").fetchall()
        counts = set()
        for _ in range(3):
            runsdk.Runtime(store=store).close()
            counts.add(len(open_files(store)))
        assert is_locked(store)
        assert is_locked(store + "-shm")
        assert len(counts) == 1
    runsdk.Runtime(store=store).close()
    assert open_files(store) == []
    assert not os.path.exists(store + "-wal")


@pytest.mark.skipif(not UNDER_GVISOR, reason="on Linux, the two libraries share the store")
def test_a_runtime_that_cannot_share_a_store_leaves_the_application_its_locks(store):
    runsdk.Runtime(store=store).close()
    with contextlib.closing(sqlite3.connect(store)) as own:
        own.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(runsdk.RunsdkError, match="lock"):
            runsdk.Runtime(store=store)
        assert is_locked(store)
        assert is_locked(store + "-shm")
    with runsdk.Runtime(store=store) as runtime:
        assert runtime.run_sync("return 1").value == 1


def test_a_forked_child_neither_takes_away_nor_keeps_the_locks_of_its_parent(store):
    body = """
        @runtime.function()
        def split():
            if os.fork() == 0:
                os._exit(0)
            os.wait()
            if os.fork() == 0:
                print("forked", flush=True)
                os.read(0, 1)
                os._exit(0)
            os.read(0, 1)
        runtime.run_sync("await split()")
        """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(application(store, body), env=ENVIRONMENT, **pipes) as parent:
        assert parent.stdout.readline() == b"forked\n"
        assert is_locked(store)
        assert is_locked(store + "-shm")
        parent.kill()
        parent.wait()
        for path in (store, store + "-shm"):
            with open(path, "r+") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@shares_the_store
def test_a_log_whose_index_has_several_regions_is_shared_and_recovered(store):
    with (
        runsdk.Runtime(store=store) as runtime,
        contextlib.closing(sqlite3.connect(store, isolation_level=None)) as own,
    ):
        own.execute("PRAGMA wal_autocheckpoint = 0")
        # One region of the index covers 4,096 pages.
        own.execute("CREATE TABLE filler AS SELECT zeroblob(20000000)")
        copy = "import shutil, sys; shutil.copy(sys.argv[1], sys.argv[2])"
        for suffix in SUFFIXES:
            subprocess.check_call([sys.executable, "-c", copy, store + suffix, f"{store}2{suffix}"])
        runtime.run_sync("return 1")
        assert own.execute("SELECT count(*) FROM runs").fetchone() == (1,)
    with runsdk.Runtime(store=store + "2") as runtime:
        assert runtime.run_sync("return 2").value == 2
    with contextlib.closing(sqlite3.connect(store + "2")) as own:
        assert own.execute("SELECT count(*) FROM filler").fetchone() == (1,)
        assert own.execute("PRAGMA integrity_check").fetchone() == ("ok",)
