#!/usr/bin/env bash
# side-by-side.sh COMMAND...: runs shell commands at once, and fails if any of them does. Their
# outputs come one after another.
set -uo pipefail

outputs=$(mktemp -d)
trap 'rm -rf "$outputs"' EXIT
others=()
for command in "${@:2}"; do
  bash -c "$command" >"$outputs/${#others[@]}" 2>&1 &
  others+=($!)
done

status=0
bash -c "$1" || status=1
for index in "${!others[@]}"; do
  wait "${others[index]}" || status=1
  cat "$outputs/$index"
done
exit "$status"
