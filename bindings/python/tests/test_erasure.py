import os
import subprocess
import sys

import pytest
import runsdk

ADA = {"scope": "acme", "principal": "ada"}


@pytest.fixture
def stored(tmp_path):
    options = {"store_connections": 2, "receipt_retention_ms": None, "totals_retention_ms": 1}
    with runsdk.Runtime(store=tmp_path / "runs.db", **options) as runtime:
        runtime.add({"send": runsdk.HostFunction(lambda to: to, approval=True)})
        yield runtime


def test_erasing_a_principal_leaves_the_rest_of_the_scope(stored):
    ada = stored.run_sync("await send('ada@example.com')", **ADA)
    bob = stored.run_sync("await send('bob@example.com')", scope="acme", principal="bob")
    stored.set_secret_sync("of ada", "a", **ADA)
    assert [run.run_id for run in stored.runs_sync(principal="ada")] == [ada.run_id]

    report = stored.erase_sync(**ADA, by="dpo")
    assert (report.runs, report.requests, report.secrets, report.shared_items) == (1, 1, 1, 0)
    assert [run.run_id for run in stored.runs_sync()] == [bob.run_id]
    assert stored.receipts_sync()[0]["details"] == {}
    assert stored.receipts_sync()[-1]["subject"] == report.subject

    assert stored.prune_sync(receipts_older_than_ms=0, scope="acme", principal="bob") == 0
    assert "example.com" not in stored.export_receipts_sync()
    audit = stored.verify_audit_sync()
    assert (audit.ok, audit.waiting) == (True, 0)


@pytest.mark.parametrize("nothing", [None, "", runsdk.UNDEFINED])
def test_a_filter_that_has_no_value_is_refused(stored, nothing):
    stored.run_sync("1", **ADA)
    for slip in (
        lambda: stored.erase_sync(scope="acme", principal=nothing, by="dpo"),
        lambda: stored.erase_sync(scope="acme", run_id=nothing, by="dpo"),
        lambda: stored.erase_sync(scope=None, by="dpo"),
        lambda: stored.prune_sync(older_than_ms=0, principal=nothing),
        lambda: stored.prune_sync(older_than_ms=0, application=nothing),
        lambda: stored.prune_sync(older_than_ms=0, scope=None),
        lambda: stored.set_secret_sync("a", "b", scope="acme", principal=nothing),
    ):
        with pytest.raises(runsdk.RunsdkError) as raised:
            slip()
        assert raised.value.code == "INVALID_OPTION"
    assert len(stored.runs_sync()) == 1


def test_a_backup_has_the_requests_and_verifies_with_a_retired_key(stored, tmp_path):
    paused = stored.run_sync("await send('a')")
    old_key = stored.public_key_sync()
    assert stored.rotate_signing_key_sync() == stored.public_key_sync() != old_key
    copy = tmp_path / "copy.db"
    assert stored.backup_sync(copy) == copy.stat().st_size
    with runsdk.Runtime(store=copy) as restored:
        assert restored.pending_sync()[0].id == paused.requests[0].id
        assert restored.verify_audit_sync(key=old_key).ok


FORKING = """
import os, runsdk
runtime = runsdk.Runtime(store=":memory:")
run_id = runtime.run_sync("7").run_id
if os.fork() == 0:
    try:
        runtime.runs_sync()
    except runsdk.RunsdkError as error:
        print(error.code, flush=True)
    os._exit(0)
os.wait()
print(runtime.get_sync(run_id).value)
"""


def test_a_store_in_memory_makes_no_file_and_stays_with_the_parent_of_a_fork(tmp_path):
    package_folder = os.path.dirname(os.path.dirname(runsdk.__file__))
    environment = {**os.environ, "PYTHONPATH": package_folder}
    command = [sys.executable, "-c", FORKING]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed == "RUNTIME_CLOSED\n7\n"
    assert list(tmp_path.iterdir()) == []
