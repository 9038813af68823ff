"""The methods of a runtime that look after sessions. See docs/sessions.md."""

from ._blocking import blocking
from ._encode import encode
from ._operations import Operations
from ._session_records import SessionInfo, SessionSummary


class Sessions(Operations):
    async def sessions(
        self,
        *,
        name: str | None = None,
        scope: str | None = None,
        principal: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[SessionSummary]:
        """Lists this application's sessions. A runtime without a store has only its own.

        For the next page, set `after` to the id of the last session.
        """
        query = {"scope": scope, "principal": principal, "limit": limit, "after": after}
        return await self._call(list[SessionSummary], "sessions", name=name, **query)

    async def describe_session(
        self, name: str, *, scope: str = "", principal: str = ""
    ) -> SessionInfo:
        """Describes a session and its variables, without their values, or raises UNKNOWN_SESSION.

        It replays the session's scripts, and calls no host function.
        """
        text = encode(name, "name")
        return await self._call(
            SessionInfo, "describeSession", text, scope=scope, principal=principal
        )

    async def reset_session(self, name: str, *, scope: str = "", principal: str = "") -> bool:
        """Drops a session's variables, and returns whether the session existed.

        The session keeps its labels and the writes that it remembers.
        """
        text = encode(name, "name")
        return await self._call(bool, "resetSession", text, scope=scope, principal=principal)

    async def remove_session(self, name: str, *, scope: str = "", principal: str = "") -> bool:
        """Drops all of a session except its runs, and returns whether the session existed."""
        text = encode(name, "name")
        return await self._call(bool, "removeSession", text, scope=scope, principal=principal)

    sessions_sync = blocking(sessions)
    describe_session_sync = blocking(describe_session)
    reset_session_sync = blocking(reset_session)
    remove_session_sync = blocking(remove_session)
