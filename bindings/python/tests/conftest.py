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
