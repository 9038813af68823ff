#!/bin/sh
# fuzz.sh SECONDS [TARGET...] runs each fuzzer for that long. What one finds goes to tests/fuzz/inputs,
# where the tests take it up.
set -eu
cd "$(dirname "$0")/.."

seconds=$1
shift
[ $# -gt 0 ] || set -- tests/fuzz/inputs/*
status=0
for name in "$@"; do
  name=$(basename "$name")
  mkdir -p "build/fuzz/corpus/$name"
  FUZZ_TARGET=$name build/fuzz/bin/runsdk_fuzz -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1500 \
    -artifact_prefix="tests/fuzz/inputs/$name/" "build/fuzz/corpus/$name" "tests/fuzz/inputs/$name" \
    >"build/fuzz/$name.log" 2>&1 || status=1
  echo "$name: $(tail -n 2 "build/fuzz/$name.log" | grep -v ^Base64 | tail -n 1 | cut -c 1-200)"
done
exit $status
