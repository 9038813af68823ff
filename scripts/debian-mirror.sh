#!/bin/sh
# Prints the address of the Debian mirror that this machine uses.
set -eu

# shellcheck disable=SC2016 # These are apt's variables.
apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' || {
  echo "This machine uses no mirror of Debian. Name one in DEBIAN_MIRROR." >&2
  exit 1
}
