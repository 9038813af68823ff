import asyncio
import json
import uuid
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, Unpack, cast

from ._blocking import blocking
from ._connection import Connection
from ._encode import View, encode
from ._errors import RunsdkError
from ._libraries import is_data_frame
from ._mapped_values import InputError, MappedValues, PausedInput
from ._operations import Ended, Texts
from ._options import ScriptRunOptions, StartOptions
from ._outcome import Failure, Outcome, build
from ._script_inputs import InputEncoder
from ._values import UNDEFINED

if TYPE_CHECKING:
    from ._runtime import Runtime

T = TypeVar("T")

# So many inputs are encoded between two turns of the event loop.
_STEP = 1000
# While the core evaluates one slice of the inputs, the next is encoded.
_MAX_SLICE_INPUTS = 10_000
_MAX_SLICE_CHARS = 2**20
_FOR_FRAMES = {"value_bytes": 2**40}


class _NotLoaded(Exception):
    """A fork has given the runtime a new link, which does not know the script."""


class _Slice(NamedTuple):
    start: int
    end: int
    text: str
    has_more: bool


async def _encode_slice(encoder: InputEncoder, inputs: list[Any], start: int) -> _Slice:
    texts: list[str] = []
    end, last, chars = start, min(len(inputs), start + _MAX_SLICE_INPUTS), 0
    while end < last and chars < _MAX_SLICE_CHARS:
        await asyncio.sleep(0)
        step = inputs[end : min(end + _STEP, last)]
        texts.append(encoder.pieces_of(step))
        end, chars = end + len(step), chars + len(texts[-1])
    return _Slice(start, end, f"[{','.join(texts)}]", end < len(inputs))


def _add_slice(mapped: MappedValues, start: int, ended: Ended) -> None:
    """See `Shape` in bindings/bridge/shapes.h."""
    *records, last = ended.data
    built = map(ended.attempt.attach_causes, build(list[Outcome], records), ended.failed_by)
    outcomes = dict(zip(last["runs"], built, strict=True))
    mapped.values += last["mapped"]["values"]
    for failed in last["mapped"]["errors"]:
        outcome = outcomes.pop(failed["index"], None)
        # The outcome's own error has the `cause`.
        error = (outcome and outcome.error) or build(Failure, failed["error"])
        mapped.errors.append(InputError(start + failed["index"], error, outcome))
    mapped.paused += [PausedInput(start + index, paused) for index, paused in outcomes.items()]
    mapped.skipped += [start + index for index in last["mapped"]["skipped"]]


class Script:
    """A script from `Runtime.compile`, to run on many inputs. It works until its runtime closes."""

    def __init__(
        self, runtime: "Runtime", source: str, options: dict[str, Any], defaults: dict[str, Any]
    ) -> None:
        self._runtime = runtime
        self._source = encode(source, "source")
        # Only with `fields` does compiling ask which names there are.
        names = () if options["fields"] is None else ("functions", "allow", "globals", "time_zone")
        loading = {name: defaults.get(name) for name in ("scope", "context", *names)}
        loading = {name: value for name, value in loading.items() if value is not None}
        self.fields: list[str] | None = None
        """Those of the option `fields` that the formula uses, in the same order. It has all of them
        if the formula uses `input` as a whole, and is None without that option.
        """
        self._options = {**options, **loading, "limits": defaults.pop("limits", None)}
        self._defaults = defaults
        self._numbers: weakref.WeakKeyDictionary[Connection, int] = weakref.WeakKeyDictionary()

    async def run(self, input: Any = UNDEFINED, **options: Unpack[ScriptRunOptions]) -> Outcome:
        """Runs the script like `Runtime.run`. With `reuse`, it acts as a `map` of one input."""
        text = self._encoder(options).text_of(input)
        return (await self._call(self._runtime._outcomes, "runScript", [text], options))[0]

    async def map(self, inputs: Iterable[Any], **options: Unpack[StartOptions]) -> list[Outcome]:
        """Returns an outcome for each input, in order.

        The inputs share a task, but each gets the full limits. An input that only computes is not
        recorded, and its `run_id` is empty. An input that calls a function, sets a timer or takes
        long becomes a run of its own, and several such runs proceed at once.
        """
        encoder = self._encoder(options)
        text = encoder.pieces_of(encoder.draw_all(self._rows_of(inputs, "map", options)))
        return await self._call(self._runtime._outcomes, "map", [f"[{text}]"], options)

    async def map_values(
        self,
        inputs: Iterable[Any],
        *,
        max_failures: int | None = None,
        **options: Unpack[StartOptions],
    ) -> MappedValues:
        """Like `map`, but gives plain values and errors instead of outcomes, which is much faster.

        Once `max_failures` inputs have failed, no further input is started.
        """
        if max_failures is not None and (type(max_failures) is not int or max_failures < 1):
            raise RunsdkError("INVALID_OPTION", "max_failures must be a whole number, at least 1")
        encoder, mapped, series = self._encoder(options), MappedValues(), uuid.uuid4().hex
        listed = encoder.draw_all(self._rows_of(inputs, "map_values", options))
        most = min(max_failures or len(listed), len(listed)) or 1
        room: int | None = None
        part = await _encode_slice(encoder, listed, 0)
        while True:
            following = asyncio.ensure_future(_encode_slice(encoder, listed, part.end))
            try:
                room = await self._evaluate(mapped, part, series, most, room, options)
                if not part.has_more or len(mapped.errors) >= most or (room or 0) < 0:
                    break
                part = await following
            finally:
                following.cancel()
        mapped.skipped += range(len(mapped.values), len(listed))
        mapped.values += [None] * (len(listed) - len(mapped.values))
        mapped.stopped = bool(mapped.skipped)
        return mapped

    run_sync = blocking(run)
    map_sync = blocking(map)
    map_values_sync = blocking(map_values)

    async def _evaluate(
        self,
        mapped: MappedValues,
        part: _Slice,
        series: str,
        most: int,
        room: int | None,
        options: Mapping[str, Any],
    ) -> int | None:
        """Adds the results of a slice, and gives what they leave of `room`, which is in bytes.

        No more than `most` inputs may fail in all.
        """
        left = most - len(mapped.errors)
        terms = json.dumps([left, series, part.has_more, room])
        try:
            ended = await self._call(
                self._runtime._attempt, "mapValues", [part.text, terms], options
            )
        except RunsdkError as error:
            # Earlier inputs may have had their effects, so their results must not be lost.
            if part.start == 0:
                raise
            data = {"code": error.code, "message": error.message, "resumable": False}
            failed = range(part.start, min(part.end, part.start + left))
            mapped.errors += [InputError(index, build(Failure, data)) for index in failed]
            mapped.values += [None] * len(failed)
            return room
        _add_slice(mapped, part.start, ended)
        return int(ended.data[-1]["bytesLeft"])

    def _rows_of(self, inputs: Any, method: str, options: Mapping[str, Any]) -> Iterable[Any]:
        if isinstance(inputs, str | bytes | Mapping):
            raise RunsdkError("INVALID_OPTION", f"{method} takes a list of inputs")
        if not is_data_frame(inputs):
            return cast("Iterable[Any]", inputs)
        # The limit on a value is for each row, not for all of them.
        return cast("list[Any]", self._view_for({**options, "limits": _FOR_FRAMES})(inputs))

    def _view_for(self, options: Mapping[str, Any]) -> View:
        zone = options.get("time_zone") or self._defaults.get("time_zone")
        run = {"time_zone": zone, "limits": options.get("limits") or self._options["limits"]}
        return self._runtime._crossing_for(run).view

    def _encoder(self, options: Mapping[str, Any]) -> InputEncoder:
        fields = self._options["fields"]
        return InputEncoder(self._runtime._decimals, lambda: self._view_for(options), fields)

    async def _load(self) -> None:
        ended = await self._runtime._attempt("compile", lambda _: [self._source], {**self._options})
        self._numbers[ended.link] = ended.data
        weakref.finalize(self, ended.link.unused_scripts.append, ended.data)
        if self._options["fields"] is not None:
            self.fields = self._runtime._do("scriptFields", str(ended.data))

    async def _call(
        self,
        operate: Callable[[str, Texts, dict[str, Any]], Awaitable[T]],
        method: str,
        arguments: list[str],
        options: Mapping[str, Any],
    ) -> T:
        def texts(link: Connection) -> list[str]:
            if link not in self._numbers:
                raise _NotLoaded
            return [str(self._numbers[link]), *arguments]

        # None leaves the default in force, which may be the scope or a narrowing.
        given = {name: value for name, value in options.items() if value is not None}
        while True:
            try:
                return await operate(method, texts, {**self._defaults, **given})
            except _NotLoaded:
                await self._load()
