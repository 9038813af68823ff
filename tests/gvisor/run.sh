#!/bin/bash
# run.sh RUNSC runs the demo and the suites that lean on the kernel under gVisor. Each gets a sandbox
# of its own, with no network but loopback, and with its writes kept from this machine's files.
set -euo pipefail
runsc=$(realpath "$1")
cd "$(dirname "$0")/../.."

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
options=(--network=none --ignore-cgroups --root="$state")
if [ "$(id -u)" != 0 ]; then options+=(--rootless); fi
export RUNSDK_TEST_GVISOR=1

failed=()
under_gvisor() {
  echo "== $*"
  # The shell stays as process 1, to reap orphans. If the output were a file, runsc would write
  # from its start.
  "$runsc" "${options[@]}" "do" /bin/sh -c '"$@"; exit' sh "$@" </dev/null 2>&1 | cat || failed+=("$*")
}

"$runsc" --version
under_gvisor build/bin/runsdk doctor
under_gvisor examples/refunds/demo.sh build/bin/refund_desk
for suites in \
  'Sandbox TakenOverTask TakenOverReplay Meters Features Zygote ChildProcess' \
  'Limits Pool MemoryBudget ValueBudget' \
  'Replay Continuation Script Frozen' \
  'Files FilesIn Mounts Staged Mcp' \
  'Store SqliteStore SqliteFiles Backup KeyValue StoredSessions' \
  'Packages CompiledScript'; do
  under_gvisor build/bin/runsdk_tests --gtest_brief=1 --gtest_filter="${suites// /.*:}.*"
done
under_gvisor node --test --test-concurrency=1 --test-reporter=dot \
  bindings/node/test/{runtime,replay,capabilities,mcp-stdio,sqlite-files}.test.js
under_gvisor pytest bindings/python/tests/test_{runtime,capabilities,mcp,sqlite_files}.py

if [ ${#failed[@]} != 0 ]; then
  printf 'Failed under gVisor: %s\n' "${failed[@]}" >&2
  exit 1
fi
echo "All passed under gVisor."
