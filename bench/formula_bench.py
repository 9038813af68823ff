"""The Python part of formula_bench.js, which passes it the cases."""

import functools
import json
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import runsdk

PLAN = json.loads(sys.argv[1])
ROWS = PLAN["ROWS"]


def rows_of(columns: int) -> list[dict[str, Any]]:
    rows = [{"qty": 1 + i % 20, "price": (100 + i % 9000) / 100} for i in range(ROWS)]
    if columns == 2:
        return rows
    return [
        {
            **row,
            "status": "paid" if i % 3 else "open",
            "Date": f"2025-03-{10 + i % 19}",
            "customer": f"Customer {i % 500}",
            "id": i,
        }
        for i, row in enumerate(rows)
    ]


def median_rate(work: Callable[[], object], rounds: int = PLAN["ROUNDS"]) -> str:
    seconds = timeit.repeat(work, "import gc; gc.enable()", number=1, repeat=rounds)
    return f"{ROWS / statistics.median(seconds):,.0f} rows/s"


def evaluate(script: runsdk.Script, rows: list[dict[str, Any]]) -> None:
    mapped = script.map_values_sync(rows)
    assert (len(mapped.values), mapped.errors) == (ROWS, [])


with runsdk.Runtime() as runtime:
    for case in PLAN["CASES"]:
        source, columns, options = case["source"], case["columns"], case["options"]
        script = runtime.compile_sync(
            source,
            fields=options.get("fields"),
            helpers=options.get("helpers"),
            input_as_globals=options.get("inputAsGlobals", False),
        )
        rate = median_rate(functools.partial(evaluate, script, rows_of(columns)))
        print(f"Python map_values, {columns} columns, {','.join(options)}: {source}: {rate}")
    product = runtime.compile_sync("qty * price", fields=["qty", "price"])
    rate = median_rate(functools.partial(product.map_sync, rows_of(2)), rounds=1)
    print(f"Python map, 2 columns: qty * price: {rate}")
