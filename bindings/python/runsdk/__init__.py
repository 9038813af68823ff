"""Run agent-written JavaScript and TypeScript in a sandbox, with pauses for approval."""

from . import _system  # noqa: F401  (first, to say why before a library fails to load)
from ._call import Call, Verdict, current_call
from ._errors import CompileError, OutcomeUnknown, RunsdkError, ScriptError, Suspended
from ._functions import Files, Functions, HostFunction
from ._options import Limits, PoolOptions
from ._outcome import (
    CallRecord,
    Decision,
    Event,
    Failure,
    LogLine,
    Outcome,
    Request,
    RunInfo,
    SandboxLayer,
    SandboxReport,
    Usage,
)
from ._runtime import Runtime
from ._script import Script
from ._values import UNDEFINED, JsError, RegExp, TypedArray

__all__ = [
    "UNDEFINED",
    "Call",
    "CallRecord",
    "CompileError",
    "Decision",
    "Event",
    "Failure",
    "Files",
    "Functions",
    "HostFunction",
    "JsError",
    "Limits",
    "LogLine",
    "Outcome",
    "OutcomeUnknown",
    "PoolOptions",
    "RegExp",
    "Request",
    "RunInfo",
    "RunsdkError",
    "Runtime",
    "SandboxLayer",
    "SandboxReport",
    "Script",
    "ScriptError",
    "Suspended",
    "TypedArray",
    "Usage",
    "Verdict",
    "current_call",
]
