"""The result of `Script.map_values`."""

from dataclasses import dataclass, field
from typing import Any

from ._outcome import Failure, Outcome


@dataclass
class InputError:
    """An input that failed."""

    index: int
    error: Failure
    outcome: Outcome | None = None
    """Set if the input became a run. It shows which calls took effect, and may be resumable."""


@dataclass
class PausedInput:
    """An input that became a run and paused. Resuming the run gives its value."""

    index: int
    outcome: Outcome


@dataclass
class MappedValues:
    """An input either has a value or is in one of the three lists, which are sorted by index."""

    values: list[Any] = field(default_factory=list)
    """One for each input, in order. It is None for an input that is in one of the lists."""
    errors: list[InputError] = field(default_factory=list)
    paused: list[PausedInput] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    """The inputs that were not evaluated, because of `max_failures`. They had no effect."""
    stopped: bool = False
    """Whether any input was skipped."""
