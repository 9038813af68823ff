"""python host.py STORE (start SOURCE | resume CHECKPOINT REQUEST). See test_packages.py."""

import sys

import runsdk

store, command, first, *rest = sys.argv[1:]
functions = {"echo": lambda x: x, "gate": runsdk.HostFunction(lambda x: x, approval=True)}
with runsdk.Runtime(store=store, keys=["01" * 32], functions=functions) as runtime:
    if command == "start":
        outcome = runtime.run_sync(first)
    else:
        checkpoint = {"run_id" if store else "continuation": first}
        outcome = runtime.resume_sync(**checkpoint, decisions=runsdk.Decision(rest[0], "approve"))
if outcome.requests:
    print(outcome.continuation or outcome.run_id, outcome.requests[0].id)
else:
    print(outcome.value or outcome.error)
