class _CodedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class RunsdkError(_CodedError):
    """Misuse by the application. A script's failure is an outcome instead."""


class CompileError(RunsdkError):
    """Why a source cannot be compiled: its syntax, an import that is not there, or a limit."""

    def __init__(
        self, code: str, message: str, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(code, message)
        self.line = line
        self.column = column


class ScriptError(_CodedError):
    """The one exception of a host function whose code and message reach the script."""


class OutcomeUnknown(Exception):
    """Raise it when a function cannot tell whether its effect happened, after a time-out, say."""


class Suspended(BaseException):
    """Raised by `require_auth` and `ask` to leave the function.

    The pause stands even if it is caught. Like KeyboardInterrupt, it passes `except Exception`.
    """
