"""A datetime without a time zone is one in the run's zone, in both directions."""

import datetime as dt

import pydantic
import pytest
import runsdk

BERLIN = {"time_zone": "Europe/Berlin"}
WINTER, SUMMER = dt.datetime(2027, 1, 1, 12), dt.datetime(2027, 7, 1, 12)


@pytest.fixture(scope="module")
def runtime():
    with runsdk.Runtime(keys=[b"\1" * 32]) as opened:
        yield opened


def test_inputs_globals_and_results_keep_their_wall_time(runtime, value_of):
    source = "return [input, at, await f()].map((one) => [one.getHours(), one.getUTCHours()])"
    given = {"input": WINTER, "globals": {"at": SUMMER}, "functions": {"f": lambda: SUMMER}}
    assert value_of(source, **given, **BERLIN) == [[12, 11], [12, 10], [12, 10]]
    assert value_of(source, **given) == [[12, 12]] * 3
    script = runtime.compile_sync("input.getUTCHours()", **BERLIN)
    assert [one.value for one in script.map_sync([WINTER, SUMMER])] == [11, 10]
    assert script.run_sync(WINTER, time_zone="Asia/Tokyo").value == 3


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (dt.datetime, "'2027-07-01T12:00'", "2027-07-01 12:00:00+02:00"),
        (dt.datetime, "'2027-01-01'", "2027-01-01 00:00:00+01:00"),
        (dt.datetime, "'2027-07-01T12:00-05:00'", "2027-07-01 12:00:00-05:00"),
        (dt.datetime, "new Date(2027, 6, 1, 12)", "2027-07-01 10:00:00+00:00"),
        (pydantic.AwareDatetime, "'2027-07-01 12:00'", "2027-07-01 12:00:00+02:00"),
        (pydantic.NaiveDatetime, "'2027-07-01T12:00'", "2027-07-01 12:00:00"),
        (pydantic.NaiveDatetime, "new Date(2027, 6, 1, 12)", "2027-07-01 12:00:00"),
        (dt.date | dt.datetime, "'2027-07-01'", "2027-07-01"),
    ],
)
def test_an_argument_is_read_in_the_runs_zone(runtime, annotation, given, expected):
    def book(at: annotation):
        return str(at)

    functions = {"book": runsdk.HostFunction(book, approval=True)}
    paused = runtime.run_sync(f"return book({given})", functions=functions, **BERLIN)
    yes = paused.requests[0].approve()
    done = runtime.resume_sync(continuation=paused.continuation, decisions=yes, functions=functions)
    assert done.value == expected


def test_a_run_inside_a_function_has_its_own_zone(runtime, value_of):
    async def inner(call: runsdk.Call):
        return [call.time_zone, (await runtime.run("input.getUTCHours()", input=WINTER)).value]

    assert value_of("return inner()", functions={"inner": inner}, **BERLIN) == ["Europe/Berlin", 12]


def test_a_value_that_belongs_to_no_run_needs_its_zone(runtime):
    with pytest.raises(runsdk.RunsdkError, match="value is a datetime without a time zone"):
        runtime.set_secret_sync("until", WINTER)
    with pytest.raises(runsdk.RunsdkError, match="time zone Mars/Olympus"):
        runtime.run_sync("", input=WINTER, time_zone="Mars/Olympus")
