"""The functions that the core provides. See docs/config.md."""

import dataclasses
import datetime as dt
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, TypeAlias, TypedDict, TypeVar

from ._errors import RunsdkError

_T = TypeVar("_T")
_Eventually: TypeAlias = _T | Awaitable[_T]
_Path = str | os.PathLike[str]
_Verdict = Literal["allow", "ask", "deny"]
Hooks = dict[str, Callable[..., Any]]


class Credential(TypedDict, total=False):
    """A credential to add to requests. Set exactly one of `env`, `secret` and `callback`."""

    env: str
    secret: str
    """The name of a secret in the store. {principal} and {scope} are replaced by the run's."""
    callback: Callable[[str | None], _Eventually[str | Mapping[str, str] | None]]
    """Returns the token for the principal of `current_call()`. Its argument is a token that has
    just received a 401, or None. If it returns None or {"login_url": ...}, a person is asked to log
    in.
    """
    header: str
    """The header that carries the token. The default is "Authorization: Bearer TOKEN"."""
    prefix: str
    query: str
    basic_user: str
    login_url: str


class Endpoint(TypedDict, total=False):
    url: str
    """The prefix of the URLs that the endpoint covers. The host may be "*.example.com" or "*"."""
    methods: Sequence[str]
    reads: _Verdict
    writes: _Verdict
    """The verdict for requests that write. The default is "ask" if `methods` names a method that
    writes, and otherwise "deny".
    """
    graphql: bool
    addresses: Sequence[str]
    """The private addresses or networks that the host may resolve to."""
    labels: Sequence[str]
    credential: Credential


class FileInfo(TypedDict, total=False):
    type: Literal["file", "folder"]
    size: int
    modified: dt.datetime


class FileBackend(Protocol):
    """Stores the files of a mount. Paths are relative and normalized.

    The methods can use `current_call()`. The backend of a writable mount also needs `write(path,
    data)` and `remove(path)`.
    """

    def stat(self, path: str, /) -> _Eventually[FileInfo | None]: ...

    def list(self, folder: str, /) -> _Eventually[Sequence[str]]:
        """Returns the names in a folder. The name of a folder ends in a slash."""

    def read(self, path: str, offset: int, length: int, /) -> _Eventually[bytes]:
        """Returns `length` bytes, or fewer only at the end of the file."""


class Mount(TypedDict, total=False):
    """A folder that scripts can reach. Set either `path` or `backend`."""

    path: _Path
    backend: FileBackend
    writable: bool
    staged: bool
    """Makes the mount writable, but applies a script's changes together when the script ends."""
    read_roles: Sequence[str]
    write_roles: Sequence[str]
    hide: Sequence[str]
    labels: Sequence[str]
    max_bytes: int
    max_files: int


@dataclass(frozen=True)
class Capability:
    # The one that it must have among the functions, or empty if any will do.
    _name: ClassVar[str]

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        """For the core. What that must call back is put in `hooks`."""
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in dataclasses.fields(self)}


def _without(key: str, table: Any) -> tuple[Any, Any]:
    if not isinstance(table, Mapping):
        return None, table
    return table.get(key), {name: value for name, value in table.items() if name != key}


@dataclass(frozen=True, kw_only=True)
class Http(Capability):
    """Gives scripts the standard `fetch`, limited to the endpoints.

    For example: `functions={"fetch": Http(endpoints=[{"url": url}])}`.
    """

    _name = "fetch"

    endpoints: Sequence[Endpoint]
    timeout_ms: int | None = None
    max_bytes: int | None = None
    ca_file: _Path | None = None
    proxy: str | None = None

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        endpoints: list[Any] = list(self.endpoints)
        places = []
        for place, endpoint in enumerate(endpoints):
            callback, credential = _without("callback", _without("credential", endpoint)[0])
            if callable(callback):
                hooks[f"fetch {place}"] = callback
                places.append(place)
                endpoints[place] = {**endpoint, "credential": credential}
        return {"http": self._options() | {"endpoints": endpoints}, "hooks": places}


@dataclass(frozen=True, kw_only=True)
class Files(Capability):
    """The `files` functions, confined to folders: `functions={"files": Files(read="data")}`."""

    _name = "files"

    read: _Path | None = None
    write: _Path | None = None
    staged: bool = False
    mounts: Mapping[str, Mount] = field(default_factory=dict)
    approval: bool = True
    hide: Sequence[str] = ()
    """Files to hide, as .gitignore patterns. ".env", ".env.*" and ".git" are hidden as well."""
    hidden: Sequence[_Path] = ()
    """Files of this machine that no script may reach by any name."""

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        mounts, names = {}, []
        for name, mount in self.mounts.items():
            backend, mounts[name] = _without("backend", mount)
            if backend is None:
                continue
            names.append(name)
            changes = ["write", "remove"] if mount.get("writable") or mount.get("staged") else []
            for method in ["stat", "list", "read", *changes]:
                if not callable(getattr(backend, method, None)):
                    problem = f'the backend of the mount "{name}" needs {method}()'
                    raise RunsdkError("INVALID_OPTION", problem)
                hooks[f"files {name} {method}"] = getattr(backend, method)
        return {"files": self._options() | {"mounts": mounts}, "hooks": names}


@dataclass(frozen=True, kw_only=True)
class Kv(Capability):
    """Key-value storage for each scope, in the run's store: `functions={"kv": Kv()}`."""

    _name = "kv"

    name: str = ""
    """Within a scope, all runs that use the same name and store see the same keys."""
    max_keys: int | None = None
    max_bytes: int | None = None
    labels: Sequence[str] = ()
    detect_conflicts: bool = False
    """Keeps a run from overwriting a key that another run has changed since this run read it."""

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        return {"kv": self._options()}


@dataclass(frozen=True, kw_only=True)
class Database(Capability):
    """An SQLite database in the run's store: `functions={"db": Database()}`."""

    _name = "db"

    name: str = ""
    """Selects a separate database."""
    shared: bool = False
    """Gives all the principals of a scope one database. By default each has its own."""
    max_bytes: int | None = None
    timeout_ms: int | None = None
    memory_bytes: int | None = None
    labels: Sequence[str] = ()
    detect_conflicts: bool = False
    """Fails a run with RUN_OUTDATED at its first write, if the database changed since it read."""

    def _spec(self, hooks: Hooks) -> dict[str, Any]:
        return {"database": self._options()}
