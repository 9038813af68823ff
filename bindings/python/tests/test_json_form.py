import json

import runsdk


def test_any_outcome_can_be_sent_as_json() -> None:
    def fail(amount: int) -> None:
        raise ValueError("password hunter2")

    with runsdk.Runtime(functions={"fail": fail}) as runtime:
        outcome = runtime.run_sync("""
            await fail(2n ** 64n).catch(() => {});
            const shared = { n: 1 }, loop = {};
            loop.self = loop;
            return { map: new Map([[1, new Set(['a'])]]), bytes: Uint8Array.of(1, 2), nan: NaN,
              at: new Date(0), error: new RangeError('far'), twice: [shared, shared], loop };""")
    text = json.dumps(outcome.to_json(), allow_nan=False)
    assert json.loads(text)["value"] == {
        "map": [[1, ["a"]]],
        "bytes": "AQI=",
        "nan": None,
        "at": "1970-01-01T00:00:00.000Z",
        "error": {"name": "RangeError", "message": "far"},
        "twice": [{"n": 1}, {"n": 1}],
        "loop": {"self": {"$ref": "#/loop"}},
    }
    assert json.loads(text)["calls"][0]["args"] == ["18446744073709551616"]
    assert "hunter2" not in text
