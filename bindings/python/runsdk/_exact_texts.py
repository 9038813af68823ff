"""Keeps the core's own text of the values that `to_model_text` must hand back unchanged.

Decoding loses some differences, as between null and undefined, which the model should see.
"""

import contextlib
import json
from typing import Any

from ._parse import parse

EXACT = "_exact"
"""The key of the texts, by field, in a record's data and then among its attributes."""


def is_write_to_show(status: object, effect: object) -> bool:
    """Whether the text of a failed outcome shows the arguments and result of such a call."""
    return effect != "read" and status in ("succeeded", "unknown")


def _outcomes_in(data: Any) -> list[Any]:
    records = (one for one in (data if isinstance(data, list) else [data]) if isinstance(one, dict))
    return [one for one in (r.get("outcome", r) for r in records) if "usage" in one]


def keep_for_outcomes(data: Any, text: str) -> None:
    """Adds the texts to the outcomes in `data`, which was decoded from `text`."""
    plain: list[Any] = []
    for place, outcome in enumerate(_outcomes_in(data)):
        if outcome.get("value", 0) is None and "value" not in outcome.get("held", ()):
            outcome[EXACT] = {"value": "null"}
        if outcome["status"] == "failed" and outcome["calls"]:
            plain = plain or _outcomes_in(parse(text))
            keep_for_calls(outcome["calls"], plain[place]["calls"])


def keep_for_calls(calls: list[Any], plain: list[Any]) -> None:
    """Adds the texts to the calls of a failed outcome. `plain` has the calls as plain JSON."""
    for call, raw in zip(calls, plain, strict=True):
        if not is_write_to_show(call["status"], call.get("effect")):
            continue
        # A value that is too deep for this is encoded again when it is needed.
        with contextlib.suppress(RecursionError):
            texts = {
                name: json.dumps(raw[name], separators=(",", ":"), ensure_ascii=False)
                for name in ("args", "result")
                if name in raw
            }
            call[EXACT] = texts | call.get("held", {})
