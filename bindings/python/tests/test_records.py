"""Holds every declaration of a record to the record's struct in include/runsdk.

A record is declared again in up to five places: the list from which it is shown, the list from
which the bridge reads it, a TypeScript type, a Python class or signature, and an OpenAPI schema.
Each must have exactly the fields of the struct, apart from the DIFFERENCES below.
"""

import dataclasses
import functools
import inspect
import json
import re
import subprocess
import typing
from pathlib import Path

import pytest
import runsdk
from runsdk import Runtime, _functions, _options, _worker

ROOT = Path(__file__).parents[3]
LISTS = {"shown": "src/base/model/shapes.cc", "read": "bindings/bridge/option_fields.h"}
OPENAPI = "src/server/openapi.json"
SAME = object()


def declared(name, lists, *, ts=SAME, py=SAME, api=None):
    """By default, TypeScript and Python export the record under the last part of its C++ name.

    `ts` is a type for declared-fields.js, and `api` a path of schemas and their properties.
    """
    short = name.rpartition("::")[2]
    ts, py = f"r.{short}" if ts is SAME else ts, getattr(runsdk, short) if py is SAME else py
    places = {**dict.fromkeys(lists.split(), name), "ts": ts, "py": py, "api": api}
    return name, {place: how for place, how in places.items() if how is not None}


RECORDS = dict(
    [
        declared("Outcome", "shown", ts="r.LatestOutcome", api="Outcome"),
        declared("Usage", "shown", ts="r.Outcome['usage']", api="Outcome.usage"),
        declared("Failure", "shown", api="Failure"),
        declared("LogLine", "shown", api="LogLine"),
        declared("CallRecord", "shown", api="Call"),
        declared("Event", "shown", ts="r.RunEvent", api="RunEvent"),
        declared("Progress", "shown", ts="Having<r.RunEvent, 'progress'>", api="RunEvent.progress"),
        declared("Request", "shown", api="Request"),
        declared("RequestInfo", "shown"),
        declared("Approvers", "shown", api="Request.approvers"),
        declared("LabelOrigin", "shown", api="Request.labels"),
        declared("Plan", "shown", ts="r.Request['plan']", api="Request.plan"),
        declared("PlanStep", "shown", api="Request.plan.steps"),
        declared("Decision", "shown read", api="Decision"),
        declared("GrantTerms", "shown read", api="Decision.grant"),
        declared("Grant", "shown", api="Grant"),
        declared("Revocation", "shown", api="Revocation"),
        declared("RevokeOptions", "read", py=Runtime.revoke, api="RevocationOptions"),
        declared("Receipt", "", py=None, api="Receipt"),
        declared("RunInfo", "shown", api="RunDetails"),
        declared("RunSummary", "shown", api="RunSummary"),
        declared("CheckReport", "shown", api="CheckReport"),
        declared("Problem", "shown", api="CheckReport.problems"),
        declared("Variable", "shown", api="Variable"),
        declared("SessionOutcome", "shown", api="SessionOutcome"),
        declared("SessionSummary", "shown", api="SessionSummary"),
        declared("SessionInfo", "shown", api="SessionInfo"),
        declared("SessionWrite", "shown", api="SessionInfo.writes"),
        declared("MappedValues", "shown"),
        declared("InputError", "shown"),
        declared("PausedInput", "shown"),
        declared("Stats", "shown"),
        declared("Latency", "shown"),
        declared("WorkReport", "shown"),
        declared("ResealReport", "shown"),
        declared("ErasureReport", "shown"),
        declared("PendingCount", "shown", ts="Awaited<ReturnType<r.Runtime['countPending']>>"),
        declared("PendingMark", "shown", ts="Awaited<ReturnType<r.Runtime['pendingMarks']>>[0]"),
        declared("SandboxReport", "shown"),
        declared("SandboxLayer", "shown", ts="r.SandboxReport['layers'][0]"),
        declared("AuditReport", "shown", api="Audit"),
        declared(
            "AuditReport::Problem",
            "shown",
            ts="r.AuditReport['problem']",
            py=runsdk.AuditProblem,
            api="Audit.problem",
        ),
        declared("ReplayReport", "shown"),
        declared("PolicyCall", "shown read"),
        declared("Explanation", "shown"),
        declared("Explanation::Item", "shown", ts="r.ExplanationItem", py=runsdk.ExplanationItem),
        declared("PolicyTest", "shown"),
        declared(
            "PolicyTest::Change", "shown", ts="r.PolicyTest['changes'][0]", py=runsdk.PolicyChange
        ),
        declared("PolicyCheck", "shown"),
        declared("McpStatus", "shown"),
        declared("McpLogin", "shown"),
        declared("Verdict", "read", ts="r.Ruling"),
        declared("RuntimeOptions", "read", py=_options.RuntimeOptions),
        declared("PoolOptions", "read"),
        declared("Limits", "read"),
        declared("SessionLimits", "read"),
        declared(
            "FunctionOptions", "read", ts="r.FunctionOptions<[]>", py=_functions.FunctionOptions
        ),
        declared("RunOptions", "read", py=_options.RunOptions, api="RunOptions"),
        declared("ResumeOptions", "read"),
        declared("CheckOptions", "read", py=_options.CheckOptions, api="CheckOptions"),
        declared("SessionOwner", "read", py=Runtime.describe_session),
        declared("SessionQuery", "read", py=Runtime.sessions),
        declared(
            "ScriptOptions",
            "read",
            ts="Omit<r.CompileOptions, Exclude<keyof r.RunOptions, 'limits' | 'globals'>>",
            py=Runtime.compile,
        ),
        declared("WorkOptions", "read", py=_worker.WorkOptions),
        declared("Selection", "read", py=_options.Selection),
        declared("SearchOptions", "read", py=Runtime.search),
        declared("Checkpoint", "read", py=None),
        declared("Access", "read", py=Runtime.get),
        declared("WatchOptions", "read", ts="r.EventOptions", py=Runtime.events),
        declared("PendingQuery", "read", ts="Argument<'pending', 0>", py=Runtime.pending),
        declared("RunQuery", "read", py=Runtime.runs),
        declared("ForkOptions", "read", py=Runtime.fork),
        declared("PruneOptions", "read", py=_options.PruneOptions),
        declared("Erasure", "read", py=_options.Erasure),
        declared("SecretOwner", "read", py=_options.SecretOwner),
        declared("CloseOptions", "read", ts="Argument<'close', 0>", py=Runtime.close),
        declared("GrantQuery", "read", ts="Argument<'grants', 0>", py=Runtime.grants),
        declared("Withdrawal", "read", ts="Argument<'restore', 1>", py=Runtime.restore),
        declared("ReceiptQuery", "read", py=Runtime.receipts),
        declared("AuditOptions", "read", py=Runtime.verify_audit),
        declared(
            "SuggestOptions", "read", ts="Argument<'suggestPolicy', 0>", py=Runtime.suggest_policy
        ),
        declared("McpOptions", "read", py=Runtime.connect_mcp),
        declared("McpServer", ""),
        declared("McpOauth", ""),
        declared("HttpOptions", "", py=runsdk.Http),
        declared("OpenApiOptions", "", py=runsdk.OpenApi),
        declared("Endpoint", ""),
        declared("Credential", ""),
        declared("FilesOptions", "", py=runsdk.Files),
        declared("Mount", ""),
        declared("KvOptions", "", py=runsdk.Kv),
        declared("DatabaseOptions", "", py=runsdk.Database),
        declared(
            "FileInfo", "read", ts="Exclude<Awaited<ReturnType<r.FileBackend['stat']>>, false>"
        ),
        declared("Token", "read", ts=None, py=None),
        declared("HostFunction", "read", ts=None, py=None),
    ]
)

BY_NAME = "It needs more than a conversion, so the bridge takes it by name."
IN_BINDING = "The binding keeps it, and the bridge sets the C++ field to reach the binding."
CPP_ONLY = "Only the C++ API offers it."
SIGNAL = "Node takes an AbortSignal in place of a stop token, and Python cancels the task."
COMPAT = "Only runsdk/compat sets it."

# Each row is: records, places, fields that a place lacks (-) or adds (+), and the reason.
DIFFERENCES = [
    ("Outcome", "ts", "+to_j_s_o_n", "It is a method."),
    ("Outcome", "ts", "+to_model_text +to_model_content", "They are methods."),
    ("Outcome", "api", "-continuation", "The server always has a store."),
    ("Failure", "shown py api", "-cause", "It may hold secrets, so it is never serialized."),
    ("Failure", "shown ts py api", "-call", "Bindings use it only to find the cause."),
    ("LogLine", "shown ts py api", "-line", "It is not stored. The log of an app keeps it."),
    (
        "MappedValues",
        "shown ts py",
        "-bytes_left",
        "The bindings cut a list into parts themselves.",
    ),
    ("Decision", "shown", "-value", "An answer is for the function alone."),
    ("RunSummary", "api", "+app", "Only the server has apps."),
    ("Revocation", "shown ts py api", "-force", "It is only an option of revoke."),
    ("RevokeOptions", "read ts py api", "-id -created_at -runs", "The store sets them."),
    ("RevokeOptions", "api", "+strict", "Only the server knows the names of its users."),
    ("RevokeOptions", "api", "-by", "The server takes it from the access token."),
    ("AuditReport", "shown ts py api", "+ok", "It is a method in C++."),
    ("ReplayReport", "shown ts py", "+matches", "It is a method in C++."),
    ("Verdict", "read", "-kind -approvers", BY_NAME),
    ("Verdict", "ts py", "-kind +verdict", "The bindings name the kind `verdict`."),
    ("RuntimeOptions", "read", "-functions -load_module -keys -policy -reviewer", BY_NAME),
    ("RuntimeOptions", "read", "-limits -session_limits -pool", BY_NAME),
    ("RuntimeOptions", "read", "-clock", BY_NAME),
    ("RuntimeOptions", "read ts py", "-external_loop", CPP_ONLY),
    ("RuntimeOptions McpOptions", "ts py", "+config", "C++ calls LoadConfig instead."),
    ("RuntimeOptions", "py", "+decimals", "Only Python has a Decimal type."),
    ("PoolOptions", "read ts py", "-guest_profile", COMPAT),
    ("FunctionOptions", "read", "-approval -simulate", BY_NAME),
    ("FunctionOptions", "read ts py", "-execution -group_per_run", CPP_ONLY),
    ("FunctionOptions", "read ts py", "-transactional -asks_without_policy", CPP_ONLY),
    ("FunctionOptions", "ts py", "+max_values", "It bounds the binding's own argument check."),
    ("FunctionOptions", "ts", "+iterates", "C++ and Python read it from the result's type."),
    ("FunctionOptions", "ts", "+run", "C++ and Python take the function apart from them."),
    ("FunctionOptions", "ts py", "+output_schema", "C++ has the schemas in HostFunction."),
    ("FunctionOptions", "py", "+input_schema", "Node has it in the signature of hostFunction."),
    ("FunctionOptions", "py", "-parameters", "Python reads them from the signature."),
    ("HostFunction", "read", "-options -check -run", BY_NAME),
    ("HostFunction", "read", "-effect_of -standard_fetch -concludes", CPP_ONLY),
    ("HostFunction", "read", "-former_names -possible_labels", CPP_ONLY),
    ("HostFunction", "read", "-check_reads_state -keeps_hyphens", CPP_ONLY),
    ("HostFunction", "read", "-returns_json_text -returns_content -namespace_notes", CPP_ONLY),
    ("RunOptions ResumeOptions CheckOptions Selection", "read", "-functions", BY_NAME),
    ("RunOptions ScriptOptions", "read", "-limits", BY_NAME),
    ("RunOptions ResumeOptions", "read", "-context -on_event", IN_BINDING),
    ("RunOptions ResumeOptions WorkOptions WatchOptions", "read ts py", "-stop", SIGNAL),
    ("RunOptions ResumeOptions WorkOptions WatchOptions", "ts", "+signal", SIGNAL),
    ("RunOptions", "api", "+source +wait", "The body of the request has them too."),
    ("RunOptions", "api", "-principal -roles", "The server takes them from the access token."),
    ("RunOptions", "api", "-functions -context -on_event -stop -on_stop", "They are not data."),
    ("RunOptions", "api", "-globals -limits", "The server does not let a client set them."),
    ("RunOptions", "api", "-retry_of", "The server sets it, for a webhook that is sent again."),
    ("RunOptions", "read ts py api", "-expects_repeats -reset_session", "A CodeTool sets them."),
    ("CheckOptions", "api", "+source", "The body of the request has it too."),
    ("CheckOptions", "api", "-principal", "The server takes it from the access token."),
    ("CheckOptions", "api", "-functions -globals", "The server does not let a client set them."),
    (
        "ScriptOptions",
        "py",
        "-limits -globals",
        "They are among the defaults, which are StartOptions.",
    ),
    ("WorkOptions", "read", "-prepare -resume -on_outcome -on_error", BY_NAME),
    ("WorkOptions", "read", "-on_request -on_request_closed", BY_NAME),
    ("WorkOptions", "read ts py", "-describe_runs -on_attempt_end", "The bridge sets them."),
    ("SearchOptions", "read ts py", "-among", "The bindings take its fields directly."),
    ("SearchOptions", "ts", "+functions +allow", "They are the fields of `among`."),
    ("WatchOptions", "read ts py", "-on_event", "The bindings return a stream of events."),
    ("ForkOptions", "py", "+run_id +continuation", "They are the Checkpoint."),
    ("RunQuery", "read ts py", "-stop", CPP_ONLY),
    ("McpOptions", "read", "-servers", BY_NAME),
    ("McpOptions", "py", "-servers", "It is the positional argument."),
    ("McpOptions", "read ts py", "-stop", "Closing the runtime stops the servers."),
    ("McpServer Mount OpenApiOptions", "ts py", "-name", "It is the key in the table of them."),
    ("McpServer", "ts py", "-exclude_if_present -problem", "The reader of config files sets them."),
    ("HttpOptions", "ts py", "-resolve", CPP_ONLY),
    ("FilesOptions", "ts py", "-apply_approval", "`approval` sets both."),
    ("FileInfo", "read ts py", "-permissions", CPP_ONLY),
]


@functools.cache
def code_of(file):
    return re.sub(r"(?m)(^| +)//.*", "", (ROOT / file).read_text())


def search_headers(pattern):
    for path in sorted((ROOT / "include/runsdk").glob("*.h")):
        file = str(path.relative_to(ROOT))
        if found := re.search(pattern, code_of(file), re.M | re.S):
            return file, found
    raise AssertionError(f"no public header has {pattern}")


def struct_fields(name):
    """Reads a struct by its indentation, which clang-format keeps regular."""
    if name == "Receipt":
        file = "src/approval/chain_check.cc"
        signed = re.findall(r'"(\w+)"', re.search(r"kSigned\{(.*?)\}", code_of(file), re.S)[1])
        return file, [*signed, "signature", "details"]
    name = {"Limits": "BasicLimits", "RevokeOptions": "Revocation", "SecretOwner": "Owner"}.get(
        name, name
    )
    *outer, inner = name.split("::")
    indent = "  " * len(outer)
    openings = [
        rf"^{'  ' * i}struct (?:RUNSDK_EXPORT )?{n} (?:: (?P<base{i}>\w+) )?\{{"
        for i, n in enumerate([*outer, inner])
    ]
    file, found = search_headers(rf"{'.*?'.join(openings)}(?P<body>.*?)^{indent}\}};")
    base = found[f"base{len(outer)}"]
    without_parameters = re.sub(r"\([^()]*\)", "()", found["body"])
    statements = re.sub(r"(?<=[^;{}\n])\n +", " ", without_parameters)
    member = rf"^{indent}  (?!using |static |enum )\w[^=;{{\n]*[^)=] (\w+)(?:\{{.*\}}| = .*)?;$"
    own = [f for f in re.findall(member, statements, re.M) if f not in ("const", "noexcept")]
    return file, [*(struct_fields(base)[1] if base else ()), *own]


def listed_fields(place, name):
    pattern = rf"RUNSDK_STRUCT\({name},(.*?)\)"
    file, found = LISTS[place], re.search(pattern, code_of(LISTS[place]), re.S)
    if found is None:
        file, found = search_headers(pattern)
    return file, re.findall(r"\w+", found[1])


@functools.cache
def typescript_types():
    types = [places["ts"] for places in RECORDS.values() if "ts" in places]
    command = ["node", ROOT / "bindings/node/test/declared-fields.js", *types]
    return json.loads(subprocess.check_output(command))


def python_fields(shape):
    file = f"bindings/python/{shape.__module__.replace('.', '/')}.py"
    if dataclasses.is_dataclass(shape):
        return file, [field.name for field in dataclasses.fields(shape)]
    if typing.is_typeddict(shape):
        return file, list(shape.__annotations__)
    parameters = inspect.signature(shape).parameters.values()
    return file, [one.name for one in parameters if one.kind is one.KEYWORD_ONLY]


def openapi_fields(path):
    properties = json.loads((ROOT / OPENAPI).read_text())["components"]["schemas"]
    for step in path.split("."):
        properties = properties[step].get("items", properties[step])["properties"]
    return OPENAPI, list(properties)


def fields_in(place, how):
    if place in LISTS:
        return listed_fields(place, how)
    if place == "ts":
        return typescript_types()[how]["file"], typescript_types()[how]["fields"]
    return python_fields(how) if place == "py" else openapi_fields(how)


def snake_case(names):
    return {re.sub("[A-Z]", lambda upper: "_" + upper[0].lower(), name) for name in names}


@pytest.mark.parametrize("record", RECORDS)
def test_each_declaration_has_the_fields_of_the_struct(record):
    header, fields = struct_fields(record)
    assert fields, f"{record} has no fields in {header}"
    wanted, problems = snake_case(fields), []
    for place, how in RECORDS[record].items():
        file, names = fields_in(place, how)
        has = snake_case(names)
        found = {f"-{name}" for name in wanted - has} | {f"+{name}" for name in has - wanted}
        deliberate = {
            field
            for records, places, differences, _reason in DIFFERENCES
            if record in records.split() and place in places.split()
            for field in differences.split()
        }
        for field in sorted(found - deliberate):
            present, absent = (header, file) if field[0] == "-" else (file, header)
            problems.append(f"{record}.{field[1:]} is in {present}, but not in {absent}")
        for field in sorted(deliberate - found):
            problems.append(f"DIFFERENCES has {field} for {record} in {file}, which is not so")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.mark.parametrize("place", LISTS)
def test_each_record_that_is_converted_is_checked(place):
    listed = set(re.findall(r"RUNSDK_STRUCT\(([\w:]+),", code_of(LISTS[place])))
    assert listed - {name for name, places in RECORDS.items() if place in places} == set()
