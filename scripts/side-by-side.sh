#!/usr/bin/env bash
# side-by-side.sh FIRST SECOND: runs two shell commands at once, and fails if either does. The output
# of the second comes after that of the first.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT
bash -c "$2" >"$output" 2>&1 &
second=$!

status=0
bash -c "$1" || status=1
wait "$second" || status=1
cat "$output"
exit "$status"
