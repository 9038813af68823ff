import subprocess
import sys
from pathlib import Path

import pytest
import runsdk


@pytest.fixture
def runtime():
    with runsdk.Runtime(keys=[b"\1" * 32]) as opened:
        yield opened


@pytest.fixture
def value_of(runtime):
    def run(source, **options):
        outcome = runtime.run_sync(source, **options)
        assert outcome.status == "completed", outcome.error
        return outcome.value

    return run


@pytest.fixture(scope="session")
def new_database():
    """Gives the URL of an empty database in a real PostgreSQL server."""
    script = Path(__file__).parents[3] / "tests/support/postgres.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as server:

        def make():
            print("database", file=server.stdin, flush=True)
            url = server.stdout.readline().strip()
            assert url, "PostgreSQL did not start"
            return url

        yield make
