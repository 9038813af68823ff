"""Run agent-written JavaScript and TypeScript in a sandbox, with pauses for approval."""

from . import _system  # noqa: F401  (first, to say why before a library fails to load)
from ._call import Call, Verdict, current_call
from ._errors import CompileError, OutcomeUnknown, RunsdkError, ScriptError, Suspended
from ._events import EventStream
from ._fleet import Latency, ResealReport, RunSummary, Stats, WorkReport
from ._functions import Files, Functions, HostFunction
from ._mcp import McpLogin, McpOauth, McpServer, McpStatus
from ._options import Limits, PoolOptions, ResumeOptions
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
    Progress,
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
    "EventStream",
    "Explanation",
    "ExplanationItem",
    "Failure",
    "Files",
    "Functions",
    "Grant",
    "GrantTerms",
    "HostFunction",
    "JsError",
    "Latency",
    "Limits",
    "LogLine",
    "McpLogin",
    "McpOauth",
    "McpServer",
    "McpStatus",
    "Outcome",
    "OutcomeUnknown",
    "Plan",
    "PlanStep",
    "PolicyCall",
    "PolicyChange",
    "PolicyCheck",
    "PolicyTest",
    "PoolOptions",
    "Progress",
    "RegExp",
    "ReplayReport",
    "Request",
    "ResealReport",
    "ResumeOptions",
    "Revocation",
    "RunInfo",
    "RunSummary",
    "RunsdkError",
    "Runtime",
    "SandboxLayer",
    "SandboxReport",
    "Script",
    "ScriptError",
    "Stats",
    "Suspended",
    "TypedArray",
    "Usage",
    "Verdict",
    "WorkReport",
    "current_call",
]
