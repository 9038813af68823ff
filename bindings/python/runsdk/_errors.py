from collections.abc import Mapping
from typing import Any


class _CodedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class RunsdkError(_CodedError):
    """The application used the runtime wrongly. A script's failure is an outcome instead."""


class CompileError(RunsdkError):
    """A source cannot be compiled because of its syntax, a missing import or a limit."""

    def __init__(
        self, code: str, message: str, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(code, message)
        self.line = line
        self.column = column


class ScriptError(_CodedError):
    """Raise it from a host function to send a code and a message to the script.

    The script never sees the message of any other exception. Each item of `details` becomes a
    property of the script's error, as in `error.status`.
    """

    def __init__(self, code: str, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(code, message)
        self.details = details


class OutcomeUnknown(Exception):
    """Raise it when a host function cannot tell whether its effect happened, as on a time-out."""


class Unconvertible(Exception):
    """A part of a value cannot cross. The message is a sentence that lacks only its subject."""


class Suspended(BaseException):
    """Raised by `require_auth` and `ask` to leave the host function.

    The run pauses even if it is caught. Like KeyboardInterrupt, `except Exception` does not catch
    it.
    """
