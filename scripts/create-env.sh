#!/bin/sh
# Creates the environment of environment.yml in the folder $1, and a second Python inside it.
set -eu

prefix=$1
file=$(dirname "$0")/../environment.yml
packages=$(sed -n 's/^  - \([^ ]*=[^ ]*\).*/\1/p' "$file")
from_pypi=$(sed -n 's/^      - \([^ ]*==[^ ]*\).*/\1/p' "$file")

# The three tools read an environment file differently, but agree on this.
create() {
  "$path" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

case $(uname -sm) in
"Linux x86_64") ;;
"Linux aarch64")
  # The name of a build is a hash that differs by architecture.
  packages=$(echo "$packages" | sed 's/_linux-64=/_linux-aarch64=/' | cut -d = -f 1,2)
  ;;
*)
  echo "runsdk builds on Linux, for x86-64 or arm64; this is $(uname -sm). See docs/containers.md." >&2
  exit 1
  ;;
esac

# A shell that was set up for one of these may have it only as a function, and its path in a variable.
for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
  path=$(command -v "$tool") || continue
  rm -rf "$prefix"
  echo "Creating the build environment in $prefix (about 3 GB)."
  # shellcheck disable=SC2086 # One word for each package.
  create "$prefix" $packages
  # shellcheck disable=SC2086
  "$prefix/bin/python" -m pip install --quiet --root-user-action=ignore $from_pypi
  # The oldest Python of the stable-ABI wheel, for its headers and its test.
  create "$prefix/envs/stable-abi" python=3.12
  exit
done

cat >&2 <<'MESSAGE'
runsdk gets its compiler and libraries through micromamba, mamba or conda, and found none of them.
micromamba is one file: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
Put it on the PATH, and run make again.
MESSAGE
exit 1
