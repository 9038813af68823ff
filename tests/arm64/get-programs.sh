#!/bin/sh
# get-programs.sh FOLDER "PACKAGE..." PROGRAM... unpacks packages of Debian's forky for this machine, and
# puts starters for the programs in FOLDER/starters. They start each program with forky's own glibc,
# since it may need a newer one than the machine has.
set -eu

folder=$(realpath --canonicalize-missing "$1")
# shellcheck disable=SC2086 # One word for each package.
"$(dirname "$0")/../../scripts/unpack-debian.sh" forky "$(dpkg --print-architecture)" "$folder" $2
shift 2

libraries=$folder/usr/lib/$(uname -m)-linux-gnu
mkdir "$folder/starters"
for name in "$@"; do
  printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' \
    "$(echo "$libraries"/ld-linux-*)" "$libraries" "$folder/usr/bin/$name" >"$folder/starters/$name"
  chmod +x "$folder/starters/$name"
done
