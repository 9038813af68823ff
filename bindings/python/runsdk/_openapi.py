"""The operations of a REST API as functions. See docs/openapi.md."""

import functools
import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ._capabilities import Capability, Credential, Hooks, _Path, _Verdict, _without


@dataclass(frozen=True, kw_only=True)
class OpenApi(Capability):
    """Gives scripts a function for each operation of an API, in the namespace that you choose.

    For example: `functions={"pets": OpenApi(spec="petstore.yaml", url=url)}`.
    """

    _name = ""

    spec: _Path | Mapping[str, Any]
    """A Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 description: its file, its text, or its data."""
    url: str = ""
    """Required. The operations' paths are appended to it, in place of the description's server."""
    servers: Mapping[str, str] = field(default_factory=dict)
    """For operations that name a server of their own: the URL to use for each such server."""
    credential: Credential | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    include: Sequence[str] | None = None
    """Patterns for an operation's id or name, for "METHOD /path", or for "tag:NAME"."""
    exclude: Sequence[str] = ()
    reads: _Verdict = "allow"
    writes: _Verdict | None = None
    """By default, writes ask unless the runtime has a policy."""
    unknown_keys: Literal["refuse", "drop"] = "refuse"
    addresses: Sequence[str] = ()
    labels: Sequence[str] = ()
    timeout_ms: int | None = None
    max_bytes: int | None = None
    ca_file: _Path | None = None
    proxy: str | None = None

    @functools.cached_property
    def _described(self) -> dict[str, Any]:
        options = self._options()
        if isinstance(self.spec, Mapping):
            # A YAML loader gives dates for some examples.
            options["spec"] = json.dumps(dict(self.spec), default=str)
        return {"openapi": options, "id": uuid.uuid4().hex}

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        described = self._described
        callback, credential = _without("callback", self.credential)
        if not callable(callback):
            return described
        hook = f"openapi {described['id']}"
        hooks[hook] = callback
        options = described["openapi"] | {"credential": credential}
        return described | {"openapi": options, "hook": hook}
