"""MCP servers as host functions. See docs/mcp.md."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict


class McpOauth(TypedDict, total=False):
    client_id: str
    client_secret: str
    client_metadata_url: str
    scopes: Sequence[str]
    redirect_url: str
    """Where the browser is redirected after the login. Pass the whole URL that it arrives at to
    `finish_mcp_login`.
    """


class McpServer(TypedDict, total=False):
    """An MCP server. Set either `command` or `url`."""

    command: str | os.PathLike[str]
    args: Sequence[str | os.PathLike[str]]
    env: Mapping[str, str]
    """The server's whole environment, apart from what `inherit_env` copies from this process."""
    inherit_env: Sequence[str]
    cwd: str | os.PathLike[str]
    url: str
    headers: Mapping[str, str]
    oauth: McpOauth
    trusted: bool
    """Whether to believe the server when it says that a tool is read-only or idempotent."""
    handshake: bool
    """Uses a protocol revision that has a handshake, even if the server offers a later one."""
    exclude: Sequence[str]
    include: Sequence[str]
    """If given, the only tools that scripts get."""
    unknown_keys: Literal["refuse", "drop"]
    raw_text: bool
    """Gives scripts a tool's text as a string even if the text is JSON."""
    labels: Sequence[str]
    timeout_ms: int
    start_timeout_ms: int


@dataclass(frozen=True)
class McpStatus:
    name: str
    state: Literal["ready", "needs_login", "unavailable"]
    protocol: str
    tools: int
    problems: list[str]


@dataclass(frozen=True)
class McpLogin:
    """Says who logged in, and to which provider."""

    provider: str
    scope: str
    principal: str
