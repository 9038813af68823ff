import json
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from ._blocking import blocking
from ._connection import Connection
from ._encode import encode
from ._errors import RunsdkError
from ._options import ScriptRunOptions, StartOptions
from ._outcome import Outcome
from ._values import UNDEFINED

if TYPE_CHECKING:
    from ._runtime import Runtime


class _NotLoaded(Exception):
    """A fork has given the runtime a new link, which does not know the script."""


def _text_or_problem(text_of: Callable[[object], str], value: object) -> object:
    try:
        return text_of(value)
    except RunsdkError as error:
        return {"code": error.code, "message": error.message.encode(errors="replace").decode()}
    except Exception:
        return {"code": "NOT_SERIALIZABLE", "message": "reading the input raised an exception"}


class Script:
    """A script from `Runtime.compile`, to run on many inputs. It works until its runtime closes."""

    def __init__(
        self, runtime: "Runtime", source: str, options: dict[str, bool], defaults: dict[str, Any]
    ) -> None:
        self._runtime = runtime
        self._source = encode(source, "source")
        loading = {name: defaults.get(name) for name in ("scope", "context")}
        self._options = {**options, **loading, "limits": defaults.pop("limits", None)}
        self._defaults = defaults
        self._numbers: weakref.WeakKeyDictionary[Connection, int] = weakref.WeakKeyDictionary()

    async def run(self, input: Any = UNDEFINED, **options: Unpack[ScriptRunOptions]) -> Outcome:
        """Runs the script like `Runtime.run`. With `reuse`, it acts as a `map` of one input."""
        text = self._encoder(options)(input)
        return (await self._call("runScript", text, options))[0]

    async def map(self, inputs: Iterable[Any], **options: Unpack[StartOptions]) -> list[Outcome]:
        """Returns an outcome for each input, in order.

        The inputs share a task, but each gets the full limits. An input that only computes is not
        recorded, and its `run_id` is empty. An input that calls a function, sets a timer or takes
        long becomes a run of its own, and several such runs proceed at once.
        """
        if isinstance(inputs, str | bytes | Mapping):
            raise RunsdkError("INVALID_OPTION", "map takes a list of inputs")
        text_of = self._encoder(options)
        texts = [_text_or_problem(text_of, value) for value in inputs]
        return await self._call("map", json.dumps(texts, separators=(",", ":")), options)

    run_sync = blocking(run)
    map_sync = blocking(map)

    def _encoder(self, options: Mapping[str, Any]) -> Callable[[object], str]:
        """Gives the text of an input for runs with these options."""
        zone = options.get("time_zone") or self._defaults.get("time_zone")
        run = {"time_zone": zone, "limits": options.get("limits") or self._options["limits"]}
        runtime = self._runtime
        return lambda input: encode(
            input, "input", decimals=runtime._decimals, view=runtime._crossing_for(run).view
        )

    async def _load(self) -> None:
        ended = await self._runtime._attempt("compile", lambda _: [self._source], {**self._options})
        self._numbers[ended.link] = ended.data
        weakref.finalize(self, ended.link.unused_scripts.append, ended.data)

    async def _call(self, method: str, text: str, options: Mapping[str, Any]) -> list[Outcome]:
        def texts(link: Connection) -> list[str]:
            if link not in self._numbers:
                raise _NotLoaded
            return [str(self._numbers[link]), text]

        # None leaves the default in force, which may be the scope or a narrowing.
        given = {name: value for name, value in options.items() if value is not None}
        while True:
            try:
                return await self._runtime._outcomes(method, texts, {**self._defaults, **given})
            except _NotLoaded:
                await self._load()
