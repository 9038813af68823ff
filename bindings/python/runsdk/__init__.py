"""Run agent-written JavaScript and TypeScript in a sandbox, with pauses for approval."""

from . import _system  # noqa: F401  (first, to say why before a library fails to load)
from ._call import Call, Verdict, current_call
from ._errors import CompileError, OutcomeUnknown, RunsdkError, ScriptError, Suspended
from ._functions import Files, Functions, HostFunction
from ._options import Limits, PoolOptions
from ._outcome import (
    Approvers,
    CallRecord,
    Decision,
    Event,
    Failure,
    GrantTerms,
    LogLine,
    Outcome,
    Plan,
    PlanStep,
    Request,
    RunInfo,
    SandboxLayer,
    SandboxReport,
    Usage,
)
from ._reports import (
    AuditProblem,
    AuditReport,
    Explanation,
    ExplanationItem,
    Grant,
    PolicyCall,
    PolicyChange,
    PolicyCheck,
    PolicyTest,
    ReplayReport,
    Revocation,
)
from ._runtime import Runtime
from ._script import Script
from ._values import UNDEFINED, JsError, RegExp, TypedArray

__all__ = [
    "UNDEFINED",
    "Approvers",
    "AuditProblem",
    "AuditReport",
    "Call",
    "CallRecord",
    "CompileError",
    "Decision",
    "Event",
    "Explanation",
    "ExplanationItem",
    "Failure",
    "Files",
    "Functions",
    "Grant",
    "GrantTerms",
    "HostFunction",
    "JsError",
    "Limits",
    "LogLine",
    "Outcome",
    "OutcomeUnknown",
    "Plan",
    "PlanStep",
    "PolicyCall",
    "PolicyChange",
    "PolicyCheck",
    "PolicyTest",
    "PoolOptions",
    "RegExp",
    "ReplayReport",
    "Request",
    "Revocation",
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
